"""The running turn: what it is doing, and when it is over. Nothing here changes any state."""

import math
from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct, field

from wrapper.claude import signals as sig
from wrapper.protocol.states import Origin
from wrapper.session.machine.abort import Abort
from wrapper.session.machine.delivery import Delivery
from wrapper.session.machine.messages import DialogRead, Linger, Steer
from wrapper.session.machine.steps import Steps
from wrapper.session.machine.tasks import Task
from wrapper.session.machine.work import Work

# How long claude must have been quiet before a turn is taken to be over, when nothing proves it sooner.
FLUSH_SECONDS = 0.4  # the ending is known; the transcript is flushed about every 0.1 s
DOUBT_SECONDS = 1.0  # more may follow; claude rests for some 20 ms between two prompts
WRITE_SECONDS = 1.8  # the answer is known, and a busy claude is slow to write it down
CONTRADICTION_SECONDS = 30.0  # the status says rest, and the hooks say work


class Seen(Struct):
    """claude's status as it was last read, and whether a person is looking at its screen."""

    mode: sig.Mode = "busy"
    since: float = -math.inf
    drawn_at: float = -math.inf  # when a command's dialog last changed
    attended: bool = False
    has_approval: bool = False  # which explains a dialog


class OpenTurn(Struct):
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
    # If claude stops short and ccw did not ask it to. Its records do not tell a hook's stop from a person's.
    stopped_by: Literal["unknown", "hook", "person"] = "unknown"
    idle_since: float = 0.0  # when the main agent last answered anything but a monitor's tick
    last_progress: float = 0.0  # infinite once a stall has been reported
    dialog: DialogRead = field(default_factory=DialogRead)
    lingers: Linger | None = None
    waits_for_limit: bool = False  # to be reset, if claude will then go on by itself

    @property
    def expects_more(self) -> bool:
        return not self.delivery.is_done or self.work.expects_more

    @property
    def asks_nobody(self) -> bool:
        return self.steps.request.asks_nobody

    @property
    def waiting_steers(self) -> list[Steer]:
        return list(self.delivery.steers)

    @property
    def is_delivering(self) -> bool:
        """Whether a prompt or a steer is on its way into claude."""
        return self.delivery.state != "received"

    @property
    def awaits_receipt(self) -> bool:
        return self.delivery.awaits_receipt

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

    def can_steer(self, seen: Seen) -> bool:
        """A steer must not answer a request, or take the place of a prompt that a hook refuses."""
        is_asking = seen.mode == "dialog" or seen.has_approval  # its dialog may not be in the status yet
        is_free = self.delivery.state == "received" and not (self.delivery.keeps_steers or is_asking)
        return bool(self.delivery.steers) and is_free and not self.work.answer.may_be_refused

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
        if self.lingers and not self.abort.reason and (shells := self._running_shells()):
            is_needed = any(task.is_needed for task in shells)
            until = self.idle_since + (self.lingers.needed if is_needed else self.lingers.optional)
            return max(until, quiet + DOUBT_SECONDS)
        if work.expects_more:
            return quiet + DOUBT_SECONDS
        if isinstance(answer.stop, sig.Stopped):
            return quiet + (0 if answer.closed else WRITE_SECONDS)
        if self.abort.reason and answer.is_in_mid_message:  # claude rests at once, and winds it up later
            return quiet + WRITE_SECONDS
        if work.is_command and not (answer.is_written or self.dialog.text or self.abort.reason):
            return quiet + WRITE_SECONDS  # only its output can say that it failed
        is_known = self.abort.reason or answer.stop or work.is_command
        return quiet + (FLUSH_SECONDS if is_known else DOUBT_SECONDS)

    def _running_shells(self) -> list[Task]:
        return [task for task in self.work.holding() if task.running]

    def _over_with_silent_status(self, quiet: float) -> float:
        """Work that is over within milliseconds, such as an unknown command, can leave no trace in it."""
        record = self.work.answer.last_record
        has_ended = record and record.kind not in ("prompted", "working")
        if not (has_ended or self.delivery.has_prompt):
            return math.inf
        may_go_on = not has_ended and (self.work.compacting or not self.work.is_command)
        return max(quiet, self.delivery.since) + (CONTRADICTION_SECONDS if may_go_on else DOUBT_SECONDS)

    def activity(self) -> str:
        work = self.work
        if not self.delivery.has_prompt or self.steps.is_clearing:
            return "delivering"
        if self.abort.reason:
            return "interrupting"
        if self.is_waiting_for_limit:
            return f"usage_limit: until {datetime.fromtimestamp(work.limited_until, UTC):%Y-%m-%dT%H:%M:%SZ}"
        if own := [tool.tool for tool in work.tools.values() if not tool.agent_id]:
            return f"tool: {own[-1]}"
        agents = work.tasks.running_agents(own=True)
        if agents and work.answer.state not in ("prompted", "working"):
            return f"subagents: {len(agents)}"
        if self.lingers and work.answer.stop and (shells := self._running_shells()):
            return f"background: {len(shells)}"
        if work.compacting:
            return "compacting"
        return "command" if work.is_command else "model"
