"""Holds each permission hook open until the machine has a decision, and takes callers' answers."""

from collections import deque
from collections.abc import Callable

from msgspec import UNSET

from wrapper.base.wakeup import Wakeup
from wrapper.claude import hooks
from wrapper.claude.signals import Asked, ToolEnded
from wrapper.feed.live import Feed
from wrapper.protocol.events import ApprovalRequest, ApprovalResult
from wrapper.session import messages as msg
from wrapper.session.refusal import BadInput, Conflict, Unknown
from wrapper.session.turns import new_id
from wrapper.transcript import tools

MAX_OPEN = 100
REMEMBERED = 1000


class ApprovalDesk:
    def __init__(self, feed: Feed, step: Callable[[msg.Input], None], changed: Wakeup) -> None:
        self.open: dict[str, msg.Approval] = {}
        self._answers: dict[str, bytes] = {}  # until their hooks have taken them
        self._closed: deque[str] = deque(maxlen=REMEMBERED)
        self._notes: deque[tuple[str, str]] = deque(maxlen=MAX_OPEN)  # until their calls have ended
        self._feed = feed
        self._step = step
        self._changed = changed

    async def ask(self, asked: Asked) -> bytes:
        """Returns the hook's answer. Cancel it when claude stops asking."""
        if len(self.open) >= MAX_OPEN:
            return hooks.deny("Too many requests are waiting for approval.")
        approval_id = new_id()
        self._step(msg.Request(approval_id, asked))
        try:
            await self._changed.until(lambda: approval_id in self._answers)
        finally:
            self._step(msg.Decide(approval_id, "withdrawn", "claude"))  # unless it has been decided
            answer = self._answers.pop(approval_id)
        return answer

    def decide(self, approval_id: str, *, allow: bool, message: str, answers: dict[str, str]) -> None:
        if approval_id not in self.open:
            raise Conflict("already decided") if approval_id in self._closed else Unknown("no such approval")
        answer = hooks.deny(message or "The operator denied this.")
        if allow:
            asked = self.open[approval_id].asked
            # The caller saw each question masked, and claude knows it unmasked.
            mask = self._feed.renderer.redactor.mask
            questions = hooks.questions(asked.tool, asked.input)
            given = {q: answers.get(q) or answers.get(mask(q), "") for q in questions}
            if not all(given.values()):
                raise BadInput("answers needs an entry for each question, keyed by the question's text")
            answer = hooks.allow(asked.tool, asked.input, given)
            if message.strip():
                self._notes.append((self.open[approval_id].tool_use_id, message))
        self._step(msg.Decide(approval_id, "allow" if allow else "deny", "api", answer, message))

    def take_note(self, ended: ToolEnded) -> str:
        """The words that came with allowing this call, for which the approval's answer has no room."""
        return next((note for call, note in self._notes if call == ended.tool_use_id), "")

    def opened(self, approval: msg.Approval) -> None:
        self.open[approval.id], asked = approval, approval.asked
        request = ApprovalRequest(
            approval_id=approval.id,
            turn_id=approval.turn_id,
            agent_id=asked.agent_id or UNSET,
            tool=asked.tool,
            tool_use_id=approval.tool_use_id,
            kind=tools.approval_kind(asked.tool),
            input=asked.input,
            summary=tools.summary(asked.input),
        )
        self._feed.emit([request])

    def closed(self, decided: msg.Decide) -> None:
        approval = self.open.pop(decided.approval_id)
        self._answers[approval.id] = decided.answer
        self._closed.append(approval.id)
        result = ApprovalResult(
            approval_id=approval.id,
            turn_id=approval.turn_id,
            tool=approval.asked.tool,
            kind=tools.approval_kind(approval.asked.tool),
            decision=decided.decision,
            decided_by=decided.by,
            message=decided.message or UNSET,
        )
        self._feed.emit([result])
