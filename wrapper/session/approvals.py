"""Permission requests, questions and plans that wait for an answer. Silence is never a yes."""

import math
from dataclasses import dataclass
from typing import Literal

from wrapper.claude import hooks
from wrapper.claude import signals as sig
from wrapper.session import messages as msg


@dataclass
class _Open:
    approval: msg.Approval
    deadline: float
    state: Literal["waiting", "typed_at"] = "waiting"


class Approvals:
    """Each method returns the approvals that it has closed."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._open: dict[str, _Open] = {}

    @property
    def waiting(self) -> list[msg.Approval]:
        return [entry.approval for entry in self._open.values()]

    @property
    def due_at(self) -> float:
        return min((entry.deadline for entry in self._open.values()), default=math.inf)

    def open(self, approval: msg.Approval, now: float) -> None:
        self._open[approval.id] = _Open(approval, now + self._seconds)

    def take(self, message: msg.Input, now: float, *, in_dialog: bool) -> list[msg.Decide]:
        decisions = [self._decision(entry, message, now, in_dialog) for entry in self._open.values()]
        return [decision for decision in decisions if decision and self._open.pop(decision.approval_id)]

    def withdraw(self, approvals: list[msg.Approval]) -> list[msg.Decide]:
        answer = hooks.deny("The turn has ended.")
        return [msg.Decide(a.id, "withdrawn", "claude", answer) for a in approvals if self._open.pop(a.id)]

    def _decision(self, entry: _Open, message: msg.Input, now: float, in_dialog: bool) -> msg.Decide | None:
        approval_id, asked = entry.approval.id, entry.approval.asked
        match message:
            case msg.Decide() if message.approval_id == approval_id:
                return message
            case msg.PersonTyped() if in_dialog:
                entry.state = "typed_at"
            # claude goes on waiting for the hook after a person, or a hook of the user's, has answered.
            case sig.Status() if entry.state == "typed_at" and not in_dialog:
                return msg.Decide(approval_id, "withdrawn", "claude")
            case sig.ToolEnded(agent_id=asked.agent_id, tool=asked.tool, input=asked.input):
                return msg.Decide(approval_id, "withdrawn", "claude")
        if now >= entry.deadline:
            return msg.Decide(approval_id, "deny", "timeout", hooks.deny("Nobody approved this in time."))
        return None
