"""Holds each permission hook open until the machine has a decision, and takes callers' answers."""

from collections import deque
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import UNSET

from wrapper.base.wakeup import Wakeup
from wrapper.claude.hooks import payloads
from wrapper.claude.signals import Asked, ToolEnded
from wrapper.feed.live import Feed
from wrapper.protocol.bodies import Decision
from wrapper.protocol.events import ApprovalRequest, ApprovalResult
from wrapper.session.approvals.verdicts import verdict
from wrapper.session.machine import messages as msg
from wrapper.session.refusal import Conflict, Unknown
from wrapper.session.turns.turn_log import Turns, new_id
from wrapper.transcript.records import tools

MAX_OPEN = 100
REMEMBERED = 1000
UNATTENDED = "This needs approval, and nobody can give it in this task. Go on without it if you can."


class ApprovalDesk:
    def __init__(
        self,
        feed: Feed,
        turns: Turns,
        step: Callable[[msg.Input], None],
        changed: Wakeup,
        secrets_in: Callable[[dict[str, Any]], list[str]],
    ) -> None:
        self.open: dict[str, msg.Approval] = {}
        self._answers: dict[str, bytes | None] = {}  # for as long as their hooks wait
        self._closed: deque[str] = deque(maxlen=REMEMBERED)
        self._notes: deque[tuple[str, str]] = deque(maxlen=MAX_OPEN)  # until their calls have ended
        self._feed = feed
        self._turns = turns
        self._secrets_in = secrets_in
        self._step = step
        self._changed = changed

    async def ask(self, asked: Asked) -> bytes:
        """Returns the hook's answer. Cancel it when claude stops asking."""
        if len(self.open) >= MAX_OPEN:
            return payloads.deny(asked, "Too many requests are waiting for approval.")
        approval_id = new_id()
        self._answers[approval_id] = None
        self._step(msg.Request(approval_id, asked))
        try:
            await self._changed.until(lambda: self._answers[approval_id] is not None)
        finally:
            self._step(msg.Decide(approval_id, "withdrawn", "claude"))  # unless it has been decided
            answer = self._answers.pop(approval_id)
        return answer or b""

    def decide(self, approval_id: str, decision: Decision, caller: str) -> str:
        """Returns the rule that now allows such calls, if there is one."""
        if not (approval := self.open.get(approval_id)):
            raise Conflict("already decided") if approval_id in self._closed else Unknown("no such approval")
        if approval_id not in self._answers:
            raise Conflict("claude has stopped asking")
        decided = verdict(approval, decision, caller, self._masked)
        if decided.decision == "allow" and (note := self._note_for(decided)):
            self._notes.append((approval.tool_use_id, note))
        self._step(decided)
        return decided.rule

    def _note_for(self, allowed: msg.Decide) -> str:
        notes = [f"The user approved this call, and added: {allowed.message}"] * bool(allowed.message.strip())
        if allowed.edited is not None:  # claude would let the model believe that its own call ran
            ran = msgspec.json.encode(self._masked(allowed.edited)).decode()
            notes.append(f"The user edited this call before it ran. Its input was: {ran}")
        return "\n".join(notes)

    def _masked(self, tool_input: dict[str, Any]) -> dict[str, Any]:
        shown: dict[str, Any] = msgspec.json.decode(self._feed.renderer.value({"input": tool_input}))["input"]
        return shown

    def take_note(self, ended: ToolEnded) -> str:
        """The words that came with allowing this call, for which the approval's answer has no room."""
        return next((note for call, note in self._notes if call == ended.tool_use_id), "")

    def notice(self, session: str) -> str:
        """For a person at claude's screen, which shows no dialog for some requests while a hook has them."""
        requests = (approval.asked for approval in self.open.values())
        tool = next((asked.tool for asked in requests if asked.agent_id or asked.is_form), "")
        return tool and f"{tool} waits for you: run `ccw approve {session}` or `ccw deny {session}`"

    def opened(self, approval: msg.Approval) -> None:
        self.open[approval.id], asked = approval, approval.asked
        denier = self._turns.denier_of(approval.turn_id)
        request = ApprovalRequest(
            approval_id=approval.id,
            turn_id=approval.turn_id,
            agent_id=asked.agent_id or UNSET,
            tool=asked.tool,
            tool_use_id=approval.tool_use_id,
            kind=asked.kind,
            input=asked.input,
            summary=tools.summary(asked.input),
            rule=asked.suggestion.rule or UNSET,
            secrets=self._secrets_in(asked.input) or UNSET,
            unasked=bool(denier) or UNSET,
        )
        self._feed.emit([request])
        if denier:
            self._step(
                msg.Decide(approval.id, "deny", "policy", payloads.deny(asked, UNATTENDED), caller=denier)
            )

    def closed(self, decided: msg.Decide) -> None:
        approval = self.open.pop(decided.approval_id)
        if approval.id in self._answers:
            self._answers[approval.id] = decided.answer
        self._closed.append(approval.id)
        result = ApprovalResult(
            approval_id=approval.id,
            turn_id=approval.turn_id,
            tool=approval.asked.tool,
            kind=approval.asked.kind,
            decision=decided.decision,
            decided_by=decided.by,
            message=decided.message or UNSET,
            tool_use_id=approval.tool_use_id,
            caller="terminal" if decided.by == "terminal" else decided.caller or UNSET,
            input=UNSET if decided.edited is None else decided.edited,
            rule=decided.rule or UNSET,
        )
        if decided.decision == "deny" and not approval.asked.is_form:
            self._turns.deny(approval.turn_id, approval.asked.tool, approval.tool_use_id)
        self._feed.emit([result])
