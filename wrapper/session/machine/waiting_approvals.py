"""Permission requests, questions and plans that wait for an answer. Silence is never a yes.

A person at the terminal, or a hook of the user's, can answer first. claude does not say so, and keeps our
hook waiting. A refusal is in the transcript at once, but consent only when the tool has ended, unless the mod
reports it. So a request also counts as allowed when its dialog has gone and no refusal follows.
"""

import math
from typing import Literal

from msgspec import Struct

from wrapper.claude import signals as sig
from wrapper.claude.hooks import mcp_forms, payloads
from wrapper.protocol.states import Decider
from wrapper.session.machine import messages as msg
from wrapper.transcript.parse.facts import Ruling

# How long a refusal gets to show in the transcript. It is many times what claude takes to write one down.
REFUSAL_SECONDS = 1.5
# A dialog that goes this soon after a person's key was answered by them.
KEY_SECONDS = 2.0
# A status this much older than a request can still be about it: a quick hook answers before ours is called.
STATUS_SLACK_SECONDS = 0.1


class _Request(Struct):
    """One request: waiting -> dialog_gone or hung_up -> decided."""

    approval: msg.Approval
    asked_at: float
    times_out_at: float
    state: Literal["waiting", "dialog_gone", "hung_up"] = "waiting"
    changed_at: float = 0.0
    answered_by: Decider = "hook"  # Once its dialog has gone.

    @property
    def due_at(self) -> float:
        return self.times_out_at if self.state == "waiting" else self.changed_at + REFUSAL_SECONDS

    def hang_up(self, now: float) -> None:
        self.state = "hung_up"
        self.changed_at = now

    def follow_dialog(self, status: sig.Status, now: float, answerer: Decider, *, aborting: bool) -> None:
        if not self.approval.asked.has_dialog or self.state == "hung_up":
            return
        is_news = now - status.age > self.asked_at - STATUS_SLACK_SECONDS
        if status.mode != "busy" or aborting:
            self.state = "waiting"
        elif is_news and self.state == "waiting":
            self.state = "dialog_gone"
            self.changed_at = now
            self.answered_by = answerer

    def decision(self, message: msg.Input, now: float, answerer: Decider) -> msg.Decide | None:
        """`answerer` is who it would be, if someone has just answered without ccw."""
        approval = self.approval
        if isinstance(message, msg.Decide) and message.approval_id == approval.id:
            if message.decision == "withdrawn" and answerer == "terminal":
                # A person's no also ends claude's work, and claude then hangs up.
                return msg.Decide(approval.id, "deny", "terminal")
            return message
        if self.state == "dialog_gone":
            answerer = self.answered_by
        decided = self._shown_by_its_call(message, answerer)
        if decided is None and now >= self.due_at:
            return self._after_silence()
        return decided

    def _shown_by_its_call(self, message: msg.Input, answerer: Decider) -> msg.Decide | None:
        approval = self.approval
        if approval.asked.is_form:
            return None  # The fate of a call says nothing of a form, and the server may have sent another.
        match message:
            case sig.ToolEnded(tool_use_id=approval.tool_use_id):
                return msg.Decide(approval.id, "allow", answerer)
            case Ruling(tool_use_id=approval.tool_use_id):
                # A ruling that names nobody can also be a plain interrupt, which decides nothing.
                if message.by or answerer == "terminal" or self.state == "hung_up":
                    by = message.by or answerer
                    return msg.Decide(approval.id, message.decision, by, message=message.message)
        return None

    def _after_silence(self) -> msg.Decide:
        approval = self.approval
        if self.state == "dialog_gone":
            return msg.Decide(approval.id, "allow", self.answered_by)
        if self.state == "hung_up":
            return msg.Decide(approval.id, "withdrawn", "claude")
        answer = payloads.deny(approval.asked, "Nobody approved this in time.")
        return msg.Decide(approval.id, "deny", "timeout", answer)


class Approvals:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._open: dict[str, _Request] = {}
        self._last_key = -math.inf

    @property
    def waiting(self) -> list[msg.Approval]:
        return [request.approval for request in self._open.values()]

    @property
    def due_at(self) -> float:
        return min((request.due_at for request in self._open.values()), default=math.inf)

    def open(
        self, request: msg.Request, turn_id: str, calls: list[sig.ToolStarted], now: float
    ) -> msg.Approval:
        tool_use_id = self._call_of(request.asked, calls)
        approval = msg.Approval(request.approval_id, turn_id, tool_use_id, request.asked)
        self._open[approval.id] = _Request(approval, now, now + self._seconds)
        return approval

    def take(self, message: msg.Input, now: float, mode: sig.Mode, *, aborting: bool) -> list[msg.Decide]:
        """Returns what this input has decided."""
        if isinstance(message, msg.PersonTyped) and mode == "dialog":
            self._last_key = now
        by_person = now - self._last_key < KEY_SECONDS and not aborting
        answerer: Decider = "terminal" if by_person else "hook"
        if isinstance(message, msg.Decide) and message.decision == "withdrawn":
            request = self._open.get(message.approval_id)
            has_known_cause = by_person or aborting
            if request and not has_known_cause and not request.approval.asked.is_form:
                # claude hangs up when a hook tells it to stop. The transcript will say whether one did.
                request.hang_up(now)
                return []
        decisions = []
        for request in list(self._open.values()):
            if isinstance(message, sig.Status):
                request.follow_dialog(message, now, answerer, aborting=aborting)
            decision = request.decision(message, now, answerer)
            if decision:
                del self._open[decision.approval_id]
                decisions.append(decision)
        return decisions

    def withdraw(self, approvals: list[msg.Approval]) -> list[msg.Decide]:
        decisions = []
        for approval in approvals:
            del self._open[approval.id]
            answer = payloads.deny(approval.asked, "The turn has ended.")
            decisions.append(msg.Decide(approval.id, "withdrawn", "claude", answer))
        return decisions

    def _call_of(self, asked: sig.Asked, calls: list[sig.ToolStarted]) -> str:
        """A request names no call, and its input can differ from the call's, as a plan's does.

        The best guess is a call that has no request yet, then one with the same input, then the latest.
        """
        taken = {approval.tool_use_id for approval in self.waiting}
        fitting = [call for call in calls if _may_be_about(asked, call)]
        fitting.sort(key=lambda call: (call.tool_use_id not in taken, call.input == asked.input))
        return fitting[-1].tool_use_id if fitting else ""


def _may_be_about(asked: sig.Asked, call: sig.ToolStarted) -> bool:
    if asked.is_form:
        return mcp_forms.is_of_server(call.tool, asked.tool)
    return call.agent_id == asked.agent_id and call.tool == asked.tool
