"""The running turn: when it is over, and how it ended. Nothing here changes any state."""

import math
from dataclasses import dataclass, field

from wrapper.claude import signals as sig
from wrapper.protocol.states import Origin
from wrapper.session.abort import ERRORS, Abort
from wrapper.session.delivery import Delivery
from wrapper.session.messages import End
from wrapper.session.work import Work

# How long claude must have been quiet before a turn is taken to be over, when nothing proves it sooner.
FLUSH_SECONDS = 0.4  # the ending is known; the transcript is flushed about every 0.1 s
DOUBT_SECONDS = 1.0  # more may follow; claude rests for some 20 ms between two prompts
CONTRADICTION_SECONDS = 30.0  # the status says rest, and the hooks say work


@dataclass
class OpenTurn:
    turn_id: str
    origin: Origin
    began: float
    work: Work
    delivery: Delivery
    deadline: float = math.inf
    abort: Abort = field(default_factory=Abort)
    last_hook: float = 0.0
    last_progress: float = 0.0  # infinite once a stall has been reported
    dialog: str = ""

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

    def over_at(self, rest_since: float) -> float:
        """When the turn is over if nothing else happens. `rest_since` is infinite while claude works."""
        work, answer = self.work, self.work.answer
        if self.is_superseded:
            return work.current.began + (0 if answer.is_written else FLUSH_SECONDS)
        unconfirmed_command = work.is_command and self.delivery.state == "entered"
        if not (self.delivery.is_done or unconfirmed_command):
            return math.inf
        quiet = max(rest_since, self.last_hook)
        if work.tasks.running_agents(own=True) and not self.abort.reason:
            return quiet + CONTRADICTION_SECONDS
        if unconfirmed_command or (rest_since < self.began and not answer.stop):
            return self._over_with_silent_status(quiet)
        if work.expects_more:
            return quiet + DOUBT_SECONDS
        if isinstance(answer.stop, sig.Stopped):
            return quiet + (0 if answer.closed else DOUBT_SECONDS)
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
        stop, record = self.work.answer.stop, self.work.answer.last_record
        kind, text = (record.kind, record.text) if record else ("", "")
        if self.abort.reason:
            return End(self.turn_id, self.abort.reason, error=ERRORS[self.abort.reason])
        if isinstance(stop, sig.ApiFailed):
            return End(self.turn_id, "api_error", error=stop.error or "the API call failed")
        if stop and kind != "interrupted":
            return End(self.turn_id, "end_turn", stop.text, tasks=stop.tasks)
        if kind == "answered":
            return End(self.turn_id, "end_turn", text)
        if record and record.kind in ("blocked", "api_error", "not_delivered"):
            return End(self.turn_id, record.kind, error=text or kind)
        if self.work.is_command and kind != "interrupted":
            # The output comes last, since it says what came of declining.
            return End(self.turn_id, "command", f"{self.dialog}\n\n{text}".strip())
        if self.origin == "agent" and self.work.answer.state == "unprompted":  # only a subagent worked
            return End(self.turn_id, "end_turn")
        if kind in ("output", "notice"):  # claude refused the prompt with a notice of its own
            return End(self.turn_id, "blocked", error=text or "blocked")
        return End(self.turn_id, "interrupted", error="claude stopped without an answer")

    def activity(self) -> str:
        work = self.work
        if not self.delivery.has_prompt:
            return "delivering"
        if self.abort.reason:
            return "interrupting"
        if own := [tool.tool for tool in work.tools.values() if not tool.agent_id]:
            return f"tool: {own[-1]}"
        if (agents := work.tasks.running_agents(own=True)) and work.answer.state not in (
            "prompted",
            "working",
        ):
            return f"subagents: {len(agents)}"
        if work.compacting:
            return "compacting"
        return "command" if work.is_command else "model"
