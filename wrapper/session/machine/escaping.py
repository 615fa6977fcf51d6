"""When to press Escape: to abort a turn, to cancel the wait at a usage limit, or to decline a dialog."""

import math

from wrapper.claude.input import dialogs
from wrapper.session.machine import messages as msg
from wrapper.session.machine.open_turn import OpenTurn, Seen

DIALOG_DRAW_SECONDS = 0.4
STILL_SECONDS, WORKING_DIALOG_SECONDS = 1.5, 300.0
APPROVAL_FIRST_SECONDS = 3.0  # a dialog that is also an approval is denied through its hook
UNASKED_DIALOG_SECONDS = 10.0  # the same, in a turn that waits for nobody
LIMIT_DIALOG_SECONDS = 0.8  # at a usage limit claude may open a dialog, half a second later
AFTER_FAILURE_SECONDS = 5.0  # a dialog that opens this close to a failed API call is about that


def due_at(turn: OpenTurn, seen: Seen, now: float, approval_seconds: float) -> float:
    if turn.is_superseded or turn.delivery.state != "received":
        return math.inf
    return max(turn.abort.next_escape, _wanted_at(turn, seen, now, approval_seconds))


def press(turn: OpenTurn, seen: Seen, now: float) -> list[msg.Effect]:
    work, abort = turn.work, turn.abort
    has_workflow = any(task.kind == "workflow" for task in work.tasks.running_agents(own=True))
    if abort.reason and work.answer.stop and has_workflow:
        return [abort.restart("no key stops a workflow")]
    is_at_limit = work.usage_limit != "none" or _shows_limit_dialog(turn, seen)
    stops_agents = bool(abort.reason or not is_at_limit) and _has_agents(turn)
    if work.usage_limit == "hit":  # otherwise claude confirms that it will not go on
        work.usage_limit = "none"
        if seen.mode == "dialog" and seen.attended and not abort.reason:
            return []  # the person chooses
    others = bool(work.tasks.running_agents(own=False))
    return [abort.escape(now, own_agents=stops_agents, other_agents=others)]


def _wanted_at(turn: OpenTurn, seen: Seen, now: float, approval_seconds: float) -> float:
    work, rest_since = turn.work, turn.rest_since(seen)
    is_resting = seen.mode == "rest" or rest_since <= now
    # Just after the prompt, the status can still be the rest that came before it.
    is_working = not is_resting or (rest_since < turn.began and not work.answer.stop)
    if turn.abort.reason and (is_working or (turn.abort.state == "idle" and _has_agents(turn))):
        return -math.inf
    if work.usage_limit != "none" and work.current.stop and not turn.is_waiting_for_limit:
        return turn.last_hook + LIMIT_DIALOG_SECONDS
    if seen.mode == "dialog" and turn.origin == "api" and work.is_command:
        return _done_at(turn.steps.request.text, seen)
    if _shows_limit_dialog(turn, seen):
        return seen.since + LIMIT_DIALOG_SECONDS
    if seen.mode == "dialog" and not seen.attended:  # some questions fire no hook
        patience = approval_seconds + APPROVAL_FIRST_SECONDS
        return max(seen.since, turn.last_hook) + (
            UNASKED_DIALOG_SECONDS if turn.steps.request.asks_nobody else patience
        )
    return math.inf


def _done_at(command: str, seen: Seen) -> float:
    """A command with arguments can do its work in a dialog, as `/btw` does. A spinner turns meanwhile."""
    if not dialogs.has_arguments(command):
        return seen.since + DIALOG_DRAW_SECONDS
    return min(max(seen.since, seen.drawn_at) + STILL_SECONDS, seen.since + WORKING_DIALOG_SECONDS)


def _shows_limit_dialog(turn: OpenTurn, seen: Seen) -> bool:
    """A subagent that reaches a usage limit opens one too, and its report waits behind it."""
    is_unclaimed = seen.mode == "dialog" and not (seen.attended or seen.has_approval)
    return is_unclaimed and abs(seen.since - turn.api_failed_at) < AFTER_FAILURE_SECONDS


def _has_agents(turn: OpenTurn) -> bool:
    """Whether any of the turn's subagents runs, or has paused and would wake."""
    return any(task.running and (task.is_agent or task.parent) for task in turn.work.tasks.unfinished())
