"""When the running turn is over. Nothing here changes any state.

Each answer is a moment, which holds if nothing else happens until then. It is infinite while claude works.
"""

import math

from wrapper.claude import signals as sig
from wrapper.session.machine.open_turn import OpenTurn
from wrapper.session.machine.seen import Seen

# How long claude must have been quiet before a turn is taken to be over, when nothing proves it sooner.
# The ending is known, and claude flushes its transcript about every 0.1 s.
FLUSH_SECONDS = 0.4
# More may follow, since claude rests for some 20 ms between two prompts, and longer under load.
DOUBT_SECONDS = 1.0
# The answer is known, but a busy claude can be slow to write it down.
WRITE_SECONDS = 1.8
# The status says rest and the hooks say work. One of them has lost a signal, which is rare.
CONTRADICTION_SECONDS = 30.0


def rest_since(turn: OpenTurn, seen: Seen) -> float:
    """When this turn's work came to rest."""
    if seen.mode == "rest":
        return seen.since
    work = turn.work
    if seen.mode == "dialog" or work.unowned_round or work.compacting or work.tasks.running_agents(own=True):
        return math.inf
    if not work.tasks.running_agents(own=False):
        return math.inf
    # Other turns' subagents keep the status busy, so only the transcript can tell.
    if work.answer.is_written:
        return work.answer.recorded_at + (CONTRADICTION_SECONDS if work.expects_more else 0)
    if work.is_command:
        return max(seen.since, work.answer.began) + DOUBT_SECONDS
    return math.inf


def has_answered(turn: OpenTurn, seen: Seen, now: float) -> bool:
    """Whether claude has nothing left to do for it, even if the turn is not over yet."""
    return bool(turn.work.answer.stop) and rest_since(turn, seen) <= now and not turn.expects_more


def is_stale_rest(turn: OpenTurn, seen: Seen) -> bool:
    """Just after the prompt, the status can still be the rest that came before it."""
    return rest_since(turn, seen) < turn.began and not turn.work.answer.stop


def over_at(turn: OpenTurn, seen: Seen) -> float:
    work = turn.work
    if turn.is_superseded:
        return work.current.began + _wait_for_last_records(turn)
    is_unconfirmed_command = work.is_command and turn.delivery.state == "entered"
    if not (_is_delivered(turn) or is_unconfirmed_command) or work.usage_limit.is_reached:
        return math.inf
    if turn.steps.owes_check and seen.mode != "rest" and not turn.steps.is_halted:
        return math.inf  # Another turn's subagent could change the files under the check.
    quiet = max(rest_since(turn, seen), turn.last_hook)
    if work.tasks.running_agents(own=True) and not turn.is_aborted:
        return quiet + CONTRADICTION_SECONDS
    if is_unconfirmed_command or is_stale_rest(turn, seen):
        return _over_with_silent_status(turn, quiet)
    if turn.lingers and turn.lingering_for() and not turn.is_aborted:
        is_needed = any(task.is_needed for task in turn.lingering_for())
        patience = turn.lingers.needed if is_needed else turn.lingers.optional
        return max(turn.idle_since + patience, quiet + DOUBT_SECONDS)
    return quiet + _quiet_needed(turn)


def _is_delivered(turn: OpenTurn) -> bool:
    # Steers wait behind a prompt that may yet be refused, and must not keep such a turn open for ever.
    return turn.delivery.is_done or (not turn.is_delivering and turn.work.answer.may_be_refused)


def _wait_for_last_records(turn: OpenTurn) -> float:
    answer = turn.work.answer
    if answer.is_written:
        return 0
    return WRITE_SECONDS if answer.stop else FLUSH_SECONDS


def _quiet_needed(turn: OpenTurn) -> float:
    work = turn.work
    answer = work.answer
    if work.expects_more:
        return DOUBT_SECONDS
    if isinstance(answer.stop, sig.Stopped):
        return 0 if answer.closed else WRITE_SECONDS
    if turn.is_aborted:
        # In the middle of a message claude rests at once, and only then writes down what it had.
        return WRITE_SECONDS if answer.is_in_mid_message else FLUSH_SECONDS
    if work.is_command:
        # Only a command's output can say that it failed, so that is worth waiting for.
        has_output = answer.is_written or turn.dialog.text
        return FLUSH_SECONDS if has_output else WRITE_SECONDS
    return FLUSH_SECONDS if answer.stop else DOUBT_SECONDS


def _over_with_silent_status(turn: OpenTurn, quiet: float) -> float:
    """Work that is over within milliseconds, such as an unknown command, can leave no trace in the status."""
    work = turn.work
    since = max(quiet, turn.delivery.since)
    record = work.answer.last_record
    if record and record.kind not in ("prompted", "working"):
        return since + DOUBT_SECONDS
    if not turn.delivery.has_prompt:
        return math.inf  # Delivery has a timer of its own.
    if work.is_command and not work.compacting:
        return since + DOUBT_SECONDS
    return since + CONTRADICTION_SECONDS
