"""How a turn that is over has ended. Nothing here changes any state."""

from typing import NamedTuple, get_args

from wrapper.claude import signals as sig
from wrapper.claude.input import dialogs
from wrapper.protocol.events import BackgroundTask
from wrapper.protocol.states import Failure, StopReason
from wrapper.session.machine.abort import ERRORS
from wrapper.session.machine.messages import End, Gone
from wrapper.session.machine.open_turn import OpenTurn
from wrapper.session.machine.rounds import Round
from wrapper.transcript.parse.facts import Fact


class _Outcome(NamedTuple):
    reason: StopReason
    said: str  # The answer, or the error of a failure.


def ending(turn: OpenTurn) -> End:
    reason, said = _outcome(turn)
    # claude lists its tasks only when it stops. Any older list may be out of date.
    has_list = turn.work.answer.state == "stopped"
    if reason in get_args(Failure):
        tasks = _tasks_to_be_ended(turn) if has_list else ()
        text = turn.work.answer.unfinished_answer.strip() if reason == "api_error" else ""
        return End(turn.turn_id, reason, text, error=said or reason, tasks=tasks)
    return End(turn.turn_id, reason, said.strip(), tasks=turn.work.listed if has_list else ())


def ending_at_exit(turn: OpenTurn, gone: Gone) -> End:
    """claude has gone with the turn still open, though it may have answered first."""
    if turn.is_aborted:
        return ending(turn)
    if gone.cause == "blocked" and turn.work.is_command:
        return End(turn.turn_id, "blocked", error=gone.error)
    if turn.steps.is_last:
        answer = turn.work.answer
        is_answered = answer.stop and answer.is_written and not turn.expects_more
        if is_answered or turn.is_superseded:
            return ending(turn)
        if gone.cause == "quit" and turn.work.is_command:
            return End(turn.turn_id, "command")  # Exiting is what the command asked for.
    if turn.abort.state == "restarting" and not turn.delivery.has_prompt:
        return End(turn.turn_id, "not_delivered", error="claude did not confirm the prompt")
    reason: StopReason = "crashed" if gone.cause in ("crashed", "blocked") else "shutdown"
    return End(turn.turn_id, reason, error=gone.error or gone.cause, tasks=_tasks_to_be_ended(turn))


def _tasks_to_be_ended(turn: OpenTurn) -> tuple[BackgroundTask, ...]:
    """A failed turn names its background work only when the session, and so that work, ends with it."""
    return turn.work.listed if turn.lingers else ()


def _outcome(turn: OpenTurn) -> _Outcome:
    answer = turn.work.answer
    record = answer.last_record or Fact("working")
    failure = _failure(turn, record)
    if failure:
        return failure
    if record.kind == "paused":
        return _Outcome("pause_turn", _final_text(answer))
    if record.kind == "interrupted":
        return _outcome_with_no_answer(turn, record)  # An interrupt can come after a Stop that was overruled.
    if record.kind == "answered" or answer.stop:
        return _Outcome("end_turn", _final_text(answer))
    if turn.work.is_command:
        return _outcome_of_command(turn, record)
    return _outcome_with_no_answer(turn, record)


def _failure(turn: OpenTurn, record: Fact) -> _Outcome | None:
    """These outrank any answer, and each outranks those after it."""
    answer = turn.work.answer
    if turn.abort.reason:
        return _Outcome(turn.abort.reason, ERRORS[turn.abort.reason])
    if isinstance(answer.stop, sig.ApiFailed):
        return _Outcome("api_error", answer.stop.error or "the API call failed")
    needed = [task for task in _tasks_to_be_ended(turn) if turn.work.tasks.is_still_needed(task.id)]
    if needed:
        names = "; ".join(task.description for task in needed)
        return _Outcome("timeout", f"background work ran past CCW_BACKGROUND_SECONDS, and is ended: {names}")
    if record.kind == "objected" and answer.closed:
        return _Outcome("blocked", f"a Stop hook never let claude finish: {record.text}")
    if record.kind in ("blocked", "not_delivered"):
        return _Outcome(record.kind, record.text)
    if record.kind == "api_error" and not answer.stop:  # A Stop after it shows that claude got over it.
        return _Outcome("api_error", record.text)
    return None


def _final_text(answer: Round) -> str:
    """The Stop hook has only the answer's last block. It stands in when the transcript is incomplete."""
    if not isinstance(answer.stop, sig.Stopped):
        return answer.said
    is_whole = answer.closed or answer.said.strip().endswith(answer.stop.text)
    return answer.said if answer.said and is_whole else answer.stop.text


def _outcome_with_no_answer(turn: OpenTurn, record: Fact) -> _Outcome:
    if turn.origin == "agent" and turn.work.answer.state == "unprompted":
        return _Outcome("end_turn", "")  # Only a subagent worked.
    if record.kind in ("output", "command_failed", "notice"):
        return _Outcome("blocked", record.text)  # claude itself refused the prompt.
    if record.kind == "interrupted" and turn.stopped_by == "hook":
        return _Outcome("blocked", "a hook denied a call, and told claude to stop")
    if record.kind == "interrupted" and turn.stopped_by == "person":
        return _Outcome("interrupted", "a person at the terminal stopped claude, or refused a call")
    return _Outcome("interrupted", "claude stopped without an answer")


def _outcome_of_command(turn: OpenTurn, record: Fact) -> _Outcome:
    command = turn.steps.request.text
    dialog = turn.dialog
    # The output comes last, since it says what came of declining.
    shown = f"{dialog.text}\n\n{record.text}".strip()
    if dialog.was_confirmation:
        return _Outcome("blocked", f"the command asked for confirmation, which was declined: {shown}")
    api_error = dialogs.api_error_in(dialog.text, command)
    if api_error:
        return _Outcome("api_error", api_error)
    if dialog.text and not dialogs.is_answer_to(command):
        return _Outcome("blocked", f"the command did not finish, and its dialog was closed: {shown}")
    return _Outcome("blocked" if record.kind == "command_failed" else "command", shown)
