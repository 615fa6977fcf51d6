"""Holds each permission hook open until the machine has a decision, and takes callers' answers.

A request is announced only once the reasons for it are in the log. That can take a moment after claude has
asked, and until then no caller knows of it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from msgspec import UNSET

from wrapper.base.recent import Recent
from wrapper.base.wakeup import Wakeup
from wrapper.claude.hooks import payloads
from wrapper.claude.signals import Asked, ToolEnded
from wrapper.feed.live import Feed
from wrapper.feed.masking import off_loop_if_large
from wrapper.protocol.bodies import Decided, Decision
from wrapper.protocol.events import ApprovalRequest, ApprovalResult
from wrapper.session.approvals.reasons import Reasons
from wrapper.session.approvals.verdicts import accepted_by, verdict
from wrapper.session.machine import messages as msg
from wrapper.session.refusal import BadInput, Conflict, Unknown
from wrapper.session.turns.turn_log import Turns, new_id
from wrapper.transcript.records import tools

MAX_OPEN = 100
# A late answer to one of these is told that it is late, and not that there is no such request.
REMEMBERED_CLOSED = 1000
OUTCOMES = {"allow": "allowed", "deny": "denied", "withdrawn": "withdrawn"}
UNATTENDED = "This needs approval, and nobody can give it in this task. Go on without it if you can."


class ApprovalDesk:
    def __init__(
        self,
        feed: Feed,
        turns: Turns,
        reasons: Reasons,
        step: Callable[[msg.Input], None],
        changed: Wakeup,
        secrets_in: Callable[[dict[str, Any]], list[str]],
        why_not_saved: Callable[[], str],
    ) -> None:
        self.open: dict[str, msg.Approval] = {}
        self.unannounced: dict[str, msg.Approval] = {}
        # It has a key for each hook that is waiting. The value is None until there is a decision.
        self._answers: dict[str, bytes | None] = {}
        self._closed: Recent[str, str] = Recent(REMEMBERED_CLOSED)  # what became of each request
        self._notes: Recent[str, str] = Recent(MAX_OPEN)  # by the id of the call that was allowed
        self._feed = feed
        self._turns = turns
        self._reasons = reasons
        self._secrets_in = secrets_in
        self._why_not_saved = why_not_saved
        self._step = step
        self._changed = changed

    # What claude and the callers ask.

    async def ask(self, asked: Asked) -> bytes:
        """Returns the hook's answer. Cancel it when claude stops asking."""
        if len(self.open) + len(self.unannounced) >= MAX_OPEN:
            return payloads.deny(asked, "Too many requests are waiting for approval.")
        approval_id = new_id()
        self._answers[approval_id] = None
        # The machine hears of it at once, since a hook of the user's may answer at any moment.
        self._step(msg.Request(approval_id, asked))
        try:
            await self._announce_after_reasons(approval_id)
            await self._changed.until(lambda: self._answers[approval_id] is not None)
        finally:
            # The machine ignores this if the request has been decided.
            self._step(msg.Decide(approval_id, "withdrawn", "claude"))
            answer = self._answers.pop(approval_id)
        return answer or b""

    def decide(self, approval_id: str, decision: Decision, caller: str) -> Decided:
        if approval_id in self._closed:
            raise Conflict(f"already decided: it was {self._closed[approval_id]}")
        if approval_id not in self.open:
            raise Unknown("no such approval")
        if approval_id not in self._answers:
            raise Conflict("claude has stopped asking")
        approval = self.open[approval_id]
        decided = verdict(approval, decision, caller, self._masked)
        if decided.is_saved:
            self._check_saving(decided.rule)
        if decided.decision == "allow":
            self._keep_note(approval.tool_use_id, decided)
        self._step(decided)
        effect = accepted_by(decision, approval.asked).effect
        return Decided(approval_id, decision.decision, decided.rule, effect, decided.is_saved)

    def take_note(self, ended: ToolEnded) -> str:
        """The words that came with allowing this call, for which the approval's answer has no room."""
        return self._notes.pop(ended.tool_use_id, "")

    def notice(self, session: str) -> str:
        """For a person at claude's screen, which shows no dialog for some requests while a hook has them."""
        for approval in self.open.values():
            asked = approval.asked
            if not asked.has_dialog:
                return f"{asked.tool} waits for you: run `ccw approve {session}` or `ccw deny {session}`"
        return ""

    # What the machine has decided.

    def opened(self, approval: msg.Approval) -> None:
        self.unannounced[approval.id] = approval

    def closed(self, decided: msg.Decide) -> None:
        self._announce(decided.approval_id)  # It may have been decided elsewhere before it was announced.
        approval = self.open.pop(decided.approval_id)
        if approval.id in self._answers:
            self._answers[approval.id] = decided.answer
        self._closed[approval.id] = OUTCOMES[decided.decision]
        # A form that is declined does not stop the call in which the server has asked.
        if decided.decision == "deny" and not approval.asked.is_form:
            self._turns.deny(approval.turn_id, approval.asked.tool, approval.tool_use_id)
        self._feed.emit([_result_of(approval, decided)])

    async def _announce_after_reasons(self, approval_id: str) -> None:
        approval = self.unannounced.get(approval_id)
        if approval is None:
            return
        given = approval.asked.input
        await self._feed.renderer.search_ahead([given, tools.summary(given)])
        secrets = await off_loop_if_large(given, partial(self._secrets_in, given))
        await self._reasons.until_next(approval.tool_use_id)
        self._announce(approval_id, secrets)
        denier = self._turns.denier_of(approval.turn_id)
        if denier:
            answer = payloads.deny(approval.asked, UNATTENDED)
            self._step(msg.Decide(approval_id, "deny", "policy", answer, caller=denier))
        else:
            self._step(msg.Tick())  # The session's state is now `waiting`.

    def _announce(self, approval_id: str, secrets: list[str] | None = None) -> None:
        """`secrets` are the names of those in its input, if there was time to look for them."""
        approval = self.unannounced.pop(approval_id, None)
        if approval is None:
            return
        self._reasons.emit(approval.tool_use_id, approval.turn_id)
        self.open[approval_id] = approval
        if secrets is None:
            secrets = self._secrets_in(approval.asked.input)
        self._feed.emit([self._request_of(approval, secrets)])

    def _request_of(self, approval: msg.Approval, secrets: list[str]) -> ApprovalRequest:
        asked = approval.asked
        return ApprovalRequest(
            approval_id=approval.id,
            turn_id=approval.turn_id,
            agent_id=asked.agent_id or UNSET,
            tool=asked.tool,
            tool_use_id=approval.tool_use_id,
            kind=asked.kind,
            input=asked.input,
            summary=tools.summary(asked.input),
            rule=asked.suggestion.rule or UNSET,
            secrets=secrets or UNSET,
            unasked=True if self._turns.denier_of(approval.turn_id) else UNSET,
        )

    def _check_saving(self, rule: str) -> None:
        why = self._why_not_saved()
        if self._masked({"rule": rule}) != {"rule": rule}:
            why = "it holds a secret"
        if why:
            raise BadInput(f"the rule cannot be saved: {why}")

    def _keep_note(self, call_id: str, allowed: msg.Decide) -> None:
        lines = []
        if allowed.message.strip():
            lines.append(f"The user approved this call, and added: {allowed.message}")
        if allowed.edited is not None:  # claude would let the model believe that its own call ran.
            ran = msgspec.json.encode(self._masked(allowed.edited)).decode()
            lines.append(f"The user edited this call before it ran. Its input was: {ran}")
        if lines:
            self._notes[call_id] = "\n".join(lines)

    def _masked(self, tool_input: dict[str, Any]) -> dict[str, Any]:
        rendered = self._feed.renderer.value({"input": tool_input})
        shown: dict[str, Any] = msgspec.json.decode(rendered)["input"]
        return shown


def _result_of(approval: msg.Approval, decided: msg.Decide) -> ApprovalResult:
    caller = "terminal" if decided.by == "terminal" else decided.caller
    return ApprovalResult(
        approval_id=approval.id,
        turn_id=approval.turn_id,
        tool=approval.asked.tool,
        kind=approval.asked.kind,
        decision=decided.decision,
        decided_by=decided.by,
        message=decided.message or UNSET,
        tool_use_id=approval.tool_use_id,
        caller=caller or UNSET,
        input=UNSET if decided.edited is None else decided.edited,
        rule=decided.rule or UNSET,
        saved=decided.is_saved or UNSET,
    )
