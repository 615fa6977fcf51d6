"""The session's state as users see it. It is worked out from the machine, and changes nothing."""

from wrapper.protocol.states import SessionStateName
from wrapper.session.machine.turn_machine import Machine


def state_of(machine: Machine, *, has_approval: bool, boot_is_stuck: bool) -> SessionStateName:
    if machine.phase == "booting" and boot_is_stuck:
        return "waiting"
    if machine.phase != "up":
        return machine.phase
    if has_approval:
        return "waiting"
    if machine.turn and machine.turn.asks_nobody:
        # claude shows each request's dialog for a moment, although nobody has to answer it.
        return "busy"
    if machine.shows_dialog:
        return "waiting"
    if machine.turn or machine.queue:
        return "busy"
    return "ready"
