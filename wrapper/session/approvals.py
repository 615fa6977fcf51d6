"""Permission requests, questions and plans that wait for an answer. Silence is never a yes."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import anyio

from wrapper.claude import hooks
from wrapper.feed.live import Feed
from wrapper.protocol.events import ApprovalRequest, ApprovalResult
from wrapper.protocol.states import Decider, Decision
from wrapper.session.refusal import BadInput, Conflict, Unknown
from wrapper.session.turns import new_id
from wrapper.transcript import tools

MAX_OPEN = 100
REMEMBERED = 1000


@dataclass
class Approval:
    id: str
    turn_id: str
    agent_id: str
    tool: str
    input: dict[str, Any]
    answer: bytes = b""
    person_typed: bool = False  # while it was open
    closed: anyio.Event = field(default_factory=anyio.Event)


class Approvals:
    def __init__(self, feed: Feed, seconds: float, on_change: Callable[[], None]) -> None:
        self.open: dict[str, Approval] = {}
        self._closed: deque[str] = deque(maxlen=REMEMBERED)
        self._feed = feed
        self._seconds = seconds
        self._on_change = on_change

    async def ask(self, turn_id: str, agent_id: str, tool: str, tool_input: dict[str, Any]) -> bytes:
        """Returns the hook's answer. Cancel it when claude stops asking."""
        if len(self.open) >= MAX_OPEN:
            return hooks.deny("Too many requests are waiting for approval.")
        approval = Approval(new_id(), turn_id, agent_id, tool, tool_input)
        self.open[approval.id] = approval
        kind, summary = tools.approval_kind(tool), tools.summary(tool_input)
        request = ApprovalRequest(
            approval_id=approval.id, turn_id=turn_id, tool=tool, kind=kind, input=tool_input, summary=summary
        )
        self._feed.emit([request])
        self._on_change()
        try:
            with anyio.move_on_after(self._seconds):
                await approval.closed.wait()
            self._close(approval, "deny", "timeout", hooks.deny("Nobody approved this in time."))
        finally:
            self._close(approval, "withdrawn", "claude")
        return approval.answer

    def decide(self, approval_id: str, *, allow: bool, message: str, answers: dict[str, str]) -> None:
        approval = self.open.get(approval_id)
        if not approval:
            raise Conflict("already decided") if approval_id in self._closed else Unknown("no such approval")
        if not allow:
            return self._close(approval, "deny", "api", hooks.deny(message or "The operator denied this."))
        # The caller saw each question masked, and claude knows it unmasked.
        mask = self._feed.renderer.redactor.mask
        given = {
            q: answers.get(q) or answers.get(mask(q), "")
            for q in hooks.questions(approval.tool, approval.input)
        }
        if not all(given.values()):
            raise BadInput("answers needs an entry for each question, keyed by the question's text")
        return self._close(approval, "allow", "api", hooks.allow(approval.tool, approval.input, given))

    def note_keys(self) -> None:
        for approval in self.open.values():
            approval.person_typed = True

    def dialog_closed(self) -> None:
        """claude goes on waiting for the hook after a person has answered on the screen."""
        for approval in [approval for approval in self.open.values() if approval.person_typed]:
            self._close(approval, "withdrawn", "claude")

    def tool_ended(self, agent_id: str, tool: str, tool_input: object) -> None:
        """It also goes on waiting when a hook of the user's has allowed the tool."""
        call = (agent_id, tool, tool_input)
        if ran := next((a for a in self.open.values() if (a.agent_id, a.tool, a.input) == call), None):
            self._close(ran, "withdrawn", "claude")

    def withdraw_all(self) -> None:
        for approval in list(self.open.values()):
            self._close(approval, "withdrawn", "claude", hooks.deny("The turn has ended."))

    def _close(self, approval: Approval, decision: Decision, by: Decider, answer: bytes = b"") -> None:
        if not self.open.pop(approval.id, None):
            return
        self._closed.append(approval.id)
        approval.answer = answer
        approval.closed.set()
        result = ApprovalResult(
            approval_id=approval.id,
            turn_id=approval.turn_id,
            tool=approval.tool,
            kind=tools.approval_kind(approval.tool),
            decision=decision,
            decided_by=by,
        )
        self._feed.emit([result])
        self._on_change()
