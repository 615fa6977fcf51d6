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

REFUSAL_SECONDS = 1.5  # many times what claude takes to write one down
KEY_SECONDS = 2.0  # a dialog that goes this soon after a person's key was answered by them
STATUS_SLACK_SECONDS = 0.1  # a quick hook can answer before our own has been called


class _Open(Struct):
    approval: msg.Approval
    asked_at: float
    due_at: float
    state: Literal["waiting", "dialog_gone", "hung_up"] = "waiting"
    answered_by: Decider = "hook"  # once its dialog has gone


class Approvals:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._open: dict[str, _Open] = {}
        self._last_key = -math.inf

    @property
    def waiting(self) -> list[msg.Approval]:
        return [entry.approval for entry in self._open.values()]

    @property
    def due_at(self) -> float:
        return min((entry.due_at for entry in self._open.values()), default=math.inf)

    def open(
        self, asked: msg.Request, turn_id: str, calls: list[sig.ToolStarted], now: float
    ) -> msg.Approval:
        """The request names no call. Its input can differ from the call's, as a plan's does."""
        taken = {approval.tool_use_id for approval in self.waiting}
        request = asked.asked
        fitting = [call for call in calls if _may_be_about(request, call)]
        fitting.sort(key=lambda call: (call.tool_use_id not in taken, call.input == request.input))
        approval = msg.Approval(
            asked.approval_id, turn_id, fitting[-1].tool_use_id if fitting else "", request
        )
        self._open[approval.id] = _Open(approval, now, now + self._seconds)
        return approval

    def take(self, message: msg.Input, now: float, mode: sig.Mode, *, aborting: bool) -> list[msg.Decide]:
        """Returns what this input has decided."""
        if isinstance(message, msg.PersonTyped) and mode == "dialog":
            self._last_key = now
        by_person = now - self._last_key < KEY_SECONDS and not aborting
        if isinstance(message, msg.Decide) and message.decision == "withdrawn":
            entry = self._open.get(message.approval_id)
            if entry and not (by_person or aborting or entry.approval.asked.is_form):
                # claude hangs up when a hook tells it to stop. The transcript will say whether one did.
                entry.state, entry.due_at = "hung_up", now + REFUSAL_SECONDS
                return []
        if isinstance(message, sig.Status):
            for entry in self._open.values():
                self._follow_dialog(entry, message, now, "terminal" if by_person else "hook", aborting)
        decisions = [_decision(entry, message, now, by_person) for entry in self._open.values()]
        return [decision for decision in decisions if decision and self._open.pop(decision.approval_id)]

    def withdraw(self, approvals: list[msg.Approval]) -> list[msg.Decide]:
        return [
            msg.Decide(a.id, "withdrawn", "claude", payloads.deny(a.asked, "The turn has ended."))
            for a in approvals
            if self._open.pop(a.id)
        ]

    def _follow_dialog(
        self, entry: _Open, status: sig.Status, now: float, by: Decider, aborting: bool
    ) -> None:
        if entry.approval.asked.agent_id or entry.approval.asked.is_form or entry.state == "hung_up":
            return  # these get no dialog while a hook has them
        is_news = now - status.age > entry.asked_at - STATUS_SLACK_SECONDS
        if status.mode != "busy" or aborting:
            entry.state, entry.due_at = "waiting", entry.asked_at + self._seconds
        elif is_news and entry.state == "waiting":
            entry.state, entry.due_at, entry.answered_by = "dialog_gone", now + REFUSAL_SECONDS, by


def _may_be_about(asked: sig.Asked, call: sig.ToolStarted) -> bool:
    if asked.is_form:
        return mcp_forms.is_of_server(call.tool, asked.tool)
    return (call.agent_id, call.tool) == (asked.agent_id, asked.tool)


def _decision(entry: _Open, message: msg.Input, now: float, by_person: bool) -> msg.Decide | None:
    approval = entry.approval
    by: Decider = entry.answered_by if entry.state == "dialog_gone" else "terminal" if by_person else "hook"
    match message:
        case msg.Decide(approval_id=approval.id, decision="withdrawn") if by_person:
            return msg.Decide(approval.id, "deny", "terminal")  # a person's no also ends claude's work
        case msg.Decide(approval_id=approval.id):
            return message
        case Ruling() | sig.ToolEnded() if approval.asked.is_form:
            pass  # they are about the call, and the server may have asked for another
        case Ruling(tool_use_id=approval.tool_use_id) if (
            message.by or by == "terminal" or entry.state == "hung_up"
        ):
            return msg.Decide(approval.id, message.decision, message.by or by, message=message.message)
        case sig.ToolEnded(tool_use_id=approval.tool_use_id):
            return msg.Decide(approval.id, "allow", by)
    if now < entry.due_at:
        return None
    if entry.state == "dialog_gone":
        return msg.Decide(approval.id, "allow", by)
    if entry.state == "hung_up":
        return msg.Decide(approval.id, "withdrawn", "claude")
    return msg.Decide(
        approval.id, "deny", "timeout", payloads.deny(approval.asked, "Nobody approved this in time.")
    )
