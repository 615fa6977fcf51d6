"""How a turn that is over has ended. Nothing here changes any state."""

from typing import get_args

from wrapper.claude import signals as sig
from wrapper.claude.input import dialogs
from wrapper.protocol.states import Failure, StopReason
from wrapper.session.machine.abort import ERRORS
from wrapper.session.machine.messages import End, Gone
from wrapper.session.machine.open_turn import OpenTurn
from wrapper.transcript.parse.facts import Fact


def ending(turn: OpenTurn) -> End:
    reason, said = _outcome(turn)
    tasks = turn.work.listed if turn.work.answer.state == "stopped" else ()
    if reason in get_args(Failure):
        return End(turn.turn_id, reason, error=said or reason, tasks=tasks if turn.lingers else ())
    return End(turn.turn_id, reason, said.strip(), tasks=tasks)


def ending_at_exit(turn: OpenTurn, gone: Gone) -> End:
    """claude has gone with the turn still open, though it may have answered first."""
    work = turn.work
    is_answered = work.answer.stop and work.answer.is_written and not turn.expects_more
    if ((is_answered or turn.is_superseded) and turn.steps.is_last) or turn.abort.reason:
        return ending(turn)
    if gone.cause == "quit" and work.is_command and turn.steps.is_last:
        return End(turn.turn_id, "command")
    if turn.abort.state == "restarting" and not turn.delivery.has_prompt:
        return End(turn.turn_id, "not_delivered", error="claude did not confirm the prompt")
    reason: StopReason = "crashed" if gone.cause == "crashed" else "shutdown"
    return End(
        turn.turn_id, reason, error=gone.error or gone.cause, tasks=work.listed if turn.lingers else ()
    )


def _outcome(turn: OpenTurn) -> tuple[StopReason, str]:
    answer = turn.work.answer
    stop, record = answer.stop, answer.last_record or Fact("working")
    if turn.abort.reason:
        return turn.abort.reason, ERRORS[turn.abort.reason]
    if isinstance(stop, sig.ApiFailed):
        return "api_error", stop.error or "the API call failed"
    if cut_off := _needed_tasks(turn):
        return "timeout", f"background work ran past CCW_BACKGROUND_SECONDS, and is ended: {cut_off}"
    if record.kind == "objected" and answer.closed:
        return "blocked", f"a Stop hook never let claude finish: {record.text}"
    if record.kind in ("blocked", "not_delivered") or (record.kind == "api_error" and not stop):
        return record.kind, record.text
    if record.kind in ("answered", "paused") or (stop and record.kind != "interrupted"):
        # The hook has only the last block, and stands in if the transcript is incomplete.
        is_whole = not stop or answer.closed or answer.said.strip().endswith(stop.text)
        said = stop.text if stop and not (is_whole and answer.said) else answer.said
        return "pause_turn" if record.kind == "paused" else "end_turn", said
    if turn.work.is_command and record.kind != "interrupted":
        return _outcome_of_command(turn, record)
    if turn.origin == "agent" and answer.state == "unprompted":  # only a subagent worked
        return "end_turn", ""
    if record.kind in ("output", "command_failed", "notice"):  # claude itself refused the prompt
        return "blocked", record.text
    if record.kind == "interrupted" and turn.stopped_by == "hook":
        return "blocked", "a hook denied a call, and told claude to stop"
    if record.kind == "interrupted" and turn.stopped_by == "person":
        return "interrupted", "a person at the terminal stopped claude, or refused a call"
    return "interrupted", "claude stopped without an answer"


def _outcome_of_command(turn: OpenTurn, record: Fact) -> tuple[StopReason, str]:
    # The output comes last, since it says what came of declining.
    shown = f"{turn.dialog.text}\n\n{record.text}".strip()
    if turn.dialog.was_confirmation:
        return "blocked", f"the command asked for confirmation, which was declined: {shown}"
    if error := dialogs.api_error_in(turn.dialog.text, turn.steps.request.text):
        return "api_error", error
    if turn.dialog.text and not dialogs.is_answer_to(turn.steps.request.text):
        return "blocked", f"the command did not finish, and its dialog was closed: {shown}"
    return "blocked" if record.kind == "command_failed" else "command", shown


def _needed_tasks(turn: OpenTurn) -> str:
    running = {key for key, task in turn.work.tasks.items() if task.own and task.running and task.is_needed}
    listed = [task.description for task in turn.work.listed if task.id in running]
    return "; ".join(listed) if turn.lingers else ""
