"""The running turn: when it is over, and how it ended. Nothing here changes any state."""

import math
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import get_args

from wrapper.claude import dialogs
from wrapper.claude import signals as sig
from wrapper.protocol.states import Failure, Origin, StopReason
from wrapper.session.abort import ERRORS, Abort
from wrapper.session.delivery import Delivery
from wrapper.session.messages import DialogRead, End, Linger
from wrapper.session.steps import Steps
from wrapper.session.work import Work
from wrapper.transcript.facts import Fact

# How long claude must have been quiet before a turn is taken to be over, when nothing proves it sooner.
FLUSH_SECONDS = 0.4  # the ending is known; the transcript is flushed about every 0.1 s
DOUBT_SECONDS = 1.0  # more may follow; claude rests for some 20 ms between two prompts
WRITE_SECONDS = 1.8  # the answer is known, and a busy claude is slow to write it down
CONTRADICTION_SECONDS = 30.0  # the status says rest, and the hooks say work


@dataclass
class Seen:
    """claude's status as it was last read, and whether a person is looking at its screen."""

    mode: sig.Mode = "busy"
    since: float = -math.inf
    drawn_at: float = -math.inf  # when a command's dialog last changed
    attended: bool = False
    has_approval: bool = False  # which explains a dialog


@dataclass
class OpenTurn:
    turn_id: str
    origin: Origin
    began: float
    work: Work
    delivery: Delivery
    steps: Steps
    deadline: float = math.inf
    abort: Abort = field(default_factory=Abort)
    last_hook: float = 0.0
    api_failed_at: float = -math.inf  # for any agent
    was_typed_in: bool = False  # by a person
    is_halted_by_hook: bool = False
    idle_since: float = 0.0  # when the main agent last answered anything but a monitor's tick
    last_progress: float = 0.0  # infinite once a stall has been reported
    dialog: DialogRead = field(default_factory=DialogRead)
    lingers: Linger | None = None
    waits_for_limit: bool = False  # to be reset, if claude will then go on by itself

    @property
    def expects_more(self) -> bool:
        return not self.delivery.is_done or self.work.expects_more

    @property
    def is_superseded(self) -> bool:
        """claude has taken up something else, which proves that this turn is over."""
        work = self.work
        has_run = work.answer.state not in ("command", "unprompted") or work.answer.last_record
        is_later = work.current.owner == "nobody" and work.current.began >= work.answer.began
        return bool(has_run) and is_later and not self.expects_more

    @property
    def takes_steers(self) -> bool:
        return not (self.abort.reason or self.is_superseded or self.work.answer.is_refused)

    @property
    def is_waiting_for_limit(self) -> bool:
        return self.work.usage_limit == "will_continue" and self.waits_for_limit and not self.abort.reason

    def rest_since(self, seen: Seen) -> float:
        """When this turn's work came to rest. The status stays busy for other turns' subagents too."""
        work, answer = self.work, self.work.answer
        if seen.mode == "rest":
            return seen.since
        is_working = work.unowned_round or work.compacting or work.tasks.running_agents(own=True)
        if seen.mode == "dialog" or is_working or not work.tasks.running_agents(own=False):
            return math.inf
        if answer.is_written:
            return answer.recorded_at + CONTRADICTION_SECONDS * work.expects_more
        return max(seen.since, answer.began) + DOUBT_SECONDS if work.is_command else math.inf

    def over_at(self, rest_since: float) -> float:
        """When the turn is over if nothing else happens. `rest_since` is infinite while claude works."""
        work, answer = self.work, self.work.answer
        if self.is_superseded:
            return work.current.began + (
                0 if answer.is_written else WRITE_SECONDS if answer.stop else FLUSH_SECONDS
            )
        unconfirmed_command = work.is_command and self.delivery.state == "entered"
        is_delivered = self.delivery.is_done or (self.delivery.state == "received" and answer.may_be_refused)
        if not (is_delivered or unconfirmed_command) or work.usage_limit != "none":
            return math.inf
        quiet = max(rest_since, self.last_hook)
        if work.tasks.running_agents(own=True) and not self.abort.reason:
            return quiet + CONTRADICTION_SECONDS
        if unconfirmed_command or (rest_since < self.began and not answer.stop):
            return self._over_with_silent_status(quiet)
        if (
            (shells := [task for task in work.holding() if task.running])
            and self.lingers
            and not self.abort.reason
        ):
            is_needed = any(task.is_needed for task in shells)
            until = self.idle_since + (self.lingers.needed if is_needed else self.lingers.optional)
            return max(until, quiet + DOUBT_SECONDS)
        if work.expects_more:
            return quiet + DOUBT_SECONDS
        if isinstance(answer.stop, sig.Stopped):
            return quiet + (0 if answer.closed else WRITE_SECONDS)
        if self.abort.reason and answer.is_in_mid_message:  # claude rests at once, and winds it up later
            return quiet + WRITE_SECONDS
        is_known = self.abort.reason or answer.stop or work.is_command
        return quiet + (FLUSH_SECONDS if is_known else DOUBT_SECONDS)

    def _over_with_silent_status(self, quiet: float) -> float:
        """Work that is over within milliseconds, such as an unknown command, can leave no trace in it."""
        record = self.work.answer.last_record
        has_ended = record and record.kind not in ("prompted", "working")
        if not (has_ended or self.delivery.has_prompt):
            return math.inf
        may_go_on = not has_ended and (self.work.compacting or not self.work.is_command)
        return max(quiet, self.delivery.since) + (CONTRADICTION_SECONDS if may_go_on else DOUBT_SECONDS)

    def ending(self) -> End:
        reason, said = self._outcome()
        tasks = self.work.listed if self.work.answer.state == "stopped" else ()
        if reason in get_args(Failure):
            return End(self.turn_id, reason, error=said or reason, tasks=tasks if self.lingers else ())
        return End(self.turn_id, reason, said.strip(), tasks=tasks)

    def _outcome(self) -> tuple[StopReason, str]:
        answer = self.work.answer
        stop, record = answer.stop, answer.last_record or Fact("working")
        if self.abort.reason:
            return self.abort.reason, ERRORS[self.abort.reason]
        if isinstance(stop, sig.ApiFailed):
            return "api_error", stop.error or "the API call failed"
        if cut_off := self._needed_tasks():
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
        if self.work.is_command and record.kind != "interrupted":
            # The output comes last, since it says what came of declining.
            shown = f"{self.dialog.text}\n\n{record.text}".strip()
            if self.dialog.was_confirmation:
                return "blocked", f"the command asked for confirmation, which was declined: {shown}"
            if error := dialogs.api_error_in(self.dialog.text, self.steps.request.text):
                return "api_error", error
            if self.dialog.text and not dialogs.is_answer_to(self.steps.request.text):
                return "blocked", f"the command did not finish, and its dialog was closed: {shown}"
            return "blocked" if record.kind == "command_failed" else "command", shown
        if self.origin == "agent" and answer.state == "unprompted":  # only a subagent worked
            return "end_turn", ""
        if record.kind in ("output", "command_failed", "notice"):  # claude itself refused the prompt
            return "blocked", record.text
        if record.kind == "interrupted" and self.is_halted_by_hook and not self.was_typed_in:
            return "blocked", "a hook denied a call, and told claude to stop"
        if record.kind == "interrupted" and self.was_typed_in:
            return "interrupted", "a person at the terminal stopped claude, or refused a call"
        return "interrupted", "claude stopped without an answer"

    def _needed_tasks(self) -> str:
        running = {
            key for key, task in self.work.tasks.items() if task.own and task.running and task.is_needed
        }
        listed = [task.description for task in self.work.listed if task.id in running]
        return "; ".join(listed) if self.lingers else ""

    def activity(self) -> str:
        work = self.work
        if not self.delivery.has_prompt or self.steps.state == "clearing":
            return "delivering"
        if self.abort.reason:
            return "interrupting"
        if self.is_waiting_for_limit:
            return f"usage_limit: until {datetime.fromtimestamp(work.limited_until, UTC):%Y-%m-%dT%H:%M:%SZ}"
        if own := [tool.tool for tool in work.tools.values() if not tool.agent_id]:
            return f"tool: {own[-1]}"
        if (agents := work.tasks.running_agents(own=True)) and work.answer.state not in (
            "prompted",
            "working",
        ):
            return f"subagents: {len(agents)}"
        if (
            self.lingers
            and work.answer.stop
            and (shells := [task for task in work.holding() if task.running])
        ):
            return f"background: {len(shells)}"
        if work.compacting:
            return "compacting"
        return "command" if work.is_command else "model"
