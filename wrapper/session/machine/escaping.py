"""When to press Escape: to abort a turn, to cancel the wait at a usage limit, or to decline a dialog."""

import math

from wrapper.claude.input import dialogs
from wrapper.session.machine import messages as msg
from wrapper.session.machine import over
from wrapper.session.machine.open_turn import OpenTurn
from wrapper.session.machine.seen import Seen

# A command's dialog gets this long to be drawn, since its text is the command's answer.
DIALOG_DRAW_SECONDS = 0.4
# A command that works in its dialog is done once the screen has been still for this long.
STILL_SECONDS = 1.5
# If the screen never comes to rest, the dialog is closed after this long all the same.
WORKING_DIALOG_SECONDS = 300.0
# A dialog that is also an approval is better denied through its hook, which gets this much of a lead.
APPROVAL_FIRST_SECONDS = 3.0
# In a turn that asks nobody, a dialog that has stayed for this long is one that no hook will answer.
UNASKED_DIALOG_SECONDS = 10.0
# At a usage limit claude may open a dialog, half a second after the failure.
LIMIT_DIALOG_SECONDS = 0.8
# A dialog that opens this close to a failed API call is about that call.
AFTER_FAILURE_SECONDS = 5.0


def due_at(turn: OpenTurn, seen: Seen, now: float, approval_seconds: float) -> float:
    # The key would hit other work, or the words that are being typed.
    if turn.is_superseded or turn.is_delivering:
        return math.inf
    return max(turn.abort.next_escape, _wanted_at(turn, seen, now, approval_seconds))


def press(turn: OpenTurn, seen: Seen, now: float) -> list[msg.Effect]:
    work = turn.work
    has_workflow = any(task.kind == "workflow" for task in work.tasks.running_agents(own=True))
    if turn.is_aborted and work.answer.stop and has_workflow:
        return [turn.abort.restart("no key stops a workflow")]
    # Neither cancelling the wait at a usage limit nor declining the dialog of other work is a reason to stop
    # subagents, whose reports are still wanted.
    is_at_limit = work.usage_limit.is_reached or _shows_limit_dialog(turn, seen)
    turn_goes_on = not turn.is_aborted and (is_at_limit or turn.has_lent_main_agent)
    stops_agents = _has_agents(turn) and not turn_goes_on
    if work.usage_limit.state == "hit":
        # claude has set no wait, so it will not confirm that one is cancelled.
        work.usage_limit.clear()
        if seen.has_watched_dialog and not turn.is_aborted:
            return []  # The person chooses what happens at the limit.
    others = bool(work.tasks.running_agents(own=False))
    return [turn.abort.escape(now, own_agents=stops_agents, other_agents=others)]


def _wanted_at(turn: OpenTurn, seen: Seen, now: float, approval_seconds: float) -> float:
    work = turn.work
    if turn.is_aborted and _has_work_to_stop(turn, seen, now):
        return -math.inf
    if work.usage_limit.is_reached and work.current.stop and not turn.is_waiting_for_limit:
        return turn.last_hook + LIMIT_DIALOG_SECONDS
    if seen.mode != "dialog":
        return math.inf
    if turn.origin == "api" and work.is_command:
        return _command_done_at(turn.steps.request.text, seen)
    if _shows_limit_dialog(turn, seen):
        return seen.since + LIMIT_DIALOG_SECONDS
    if seen.attended:
        return math.inf
    # Some questions fire no hook, and nobody is there to answer this one.
    # The dialog of a scheduled prompt is not the turn's, and so does not fall under its policy.
    asks_nobody = turn.asks_nobody and not turn.has_lent_main_agent
    patience = UNASKED_DIALOG_SECONDS if asks_nobody else approval_seconds + APPROVAL_FIRST_SECONDS
    return max(seen.since, turn.last_hook) + patience


def _has_work_to_stop(turn: OpenTurn, seen: Seen, now: float) -> bool:
    is_resting = seen.mode == "rest" or over.rest_since(turn, seen) <= now
    if not is_resting or over.is_stale_rest(turn, seen):
        return True
    # A subagent that has paused does not show in the status, so it gets one press.
    return turn.abort.state == "idle" and _has_agents(turn)


def _command_done_at(command: str, seen: Seen) -> float:
    """A command with arguments can do its work in a dialog, as `/btw` does. A spinner turns meanwhile."""
    if not dialogs.has_arguments(command):
        return seen.since + DIALOG_DRAW_SECONDS
    last_change = max(seen.since, seen.drawn_at)
    return min(last_change + STILL_SECONDS, seen.since + WORKING_DIALOG_SECONDS)


def _shows_limit_dialog(turn: OpenTurn, seen: Seen) -> bool:
    """A subagent that reaches a usage limit opens one too, and its report waits behind it."""
    if seen.mode != "dialog" or seen.attended or seen.has_approval or seen.shows_decided_request:
        return False
    # The dialog of a call's request can be in the status before its hook has come.
    if any(not call.agent_id for call in turn.work.tools.values()):
        return False
    return abs(seen.since - turn.api_failed_at) < AFTER_FAILURE_SECONDS


def _has_agents(turn: OpenTurn) -> bool:
    """Whether any of the turn's subagents runs, or has paused for a task of its own and would wake."""
    running = [task for task in turn.work.tasks.unfinished() if task.running]
    return any(task.is_agent or task.parent for task in running)
