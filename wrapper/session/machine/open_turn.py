"""The running turn: its small machines, what has lately happened in it, and what it is doing."""

import math
from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct, field

from wrapper.claude import signals as sig
from wrapper.protocol.states import Origin
from wrapper.session.machine import messages as msg
from wrapper.session.machine.abort import Abort, Reason
from wrapper.session.machine.delivery import Delivery
from wrapper.session.machine.seen import Seen
from wrapper.session.machine.steps import BACK_TO_THE_TURN, Steps
from wrapper.session.machine.tasks import Task
from wrapper.session.machine.work import Work
from wrapper.transcript.parse.facts import Fact, Ruling


class OpenTurn(Struct, kw_only=True):
    turn_id: str
    origin: Origin
    began: float
    work: Work
    delivery: Delivery
    steps: Steps
    abort: Abort = field(default_factory=Abort)
    deadline: float = math.inf
    lingers: msg.Linger | None = None
    waits_for_limit: bool = False  # For a usage limit to be reset, if claude will then go on by itself.
    last_hook: float = 0.0
    last_progress: float = 0.0  # It is infinite once a stall has been reported.
    idle_since: float = 0.0  # When the main agent last answered anything but a tick.
    api_failed_at: float = -math.inf  # For any agent.
    # Who it was, if claude stops short and ccw did not ask it to. Its records do not tell the two apart.
    stopped_by: Literal["unknown", "hook", "person"] = "unknown"
    dialog: msg.DialogRead = field(default_factory=msg.DialogRead)

    # What it is doing.

    @property
    def expects_more(self) -> bool:
        return not self.delivery.is_done or self.work.expects_more

    @property
    def has_work_under_way(self) -> bool:
        """Whether it would go on even if the model were asked nothing more."""
        return bool(self.work.tools) or self.expects_more or self.is_verifying

    @property
    def has_lent_main_agent(self) -> bool:
        """The main agent is busy with a prompt that is not this turn's."""
        return bool(self.work.unowned_round)

    @property
    def is_waiting(self) -> bool:
        """For words of its own to be taken, or for its check. What claude takes up meanwhile may join it."""
        return not self.delivery.is_done or self.steps.owes_check

    @property
    def is_verifying(self) -> bool:
        return self.steps.check.state == "running"

    @property
    def asks_nobody(self) -> bool:
        return self.steps.request.asks_nobody

    @property
    def waiting_steers(self) -> list[msg.Steer]:
        return list(self.delivery.steers)

    @property
    def is_delivering(self) -> bool:
        """Whether a prompt or a steer is on its way into claude."""
        return self.delivery.state != "received"

    @property
    def awaits_receipt(self) -> bool:
        return self.delivery.awaits_receipt

    @property
    def unconfirmed_words(self) -> str:
        return self.delivery.text if self.awaits_receipt else ""

    @property
    def is_aborted(self) -> bool:
        return self.abort.reason is not None

    @property
    def is_superseded(self) -> bool:
        """claude has taken up something else, which proves that this turn is over."""
        if self.steps.owes_check:
            return False  # The check waits until claude rests, and may have more to ask of it.
        answer = self.work.answer
        current = self.work.current
        has_moved_on = current.owner == "nobody" and current.began >= answer.began
        return answer.has_begun and has_moved_on and not self.expects_more

    @property
    def takes_steers(self) -> bool:
        return not (self.is_aborted or self.is_superseded or self.work.answer.is_refused)

    @property
    def is_waiting_for_limit(self) -> bool:
        return self.work.usage_limit.state == "will_continue" and self.waits_for_limit and not self.is_aborted

    def can_steer(self, seen: Seen) -> bool:
        # Its keys would answer a request, whose dialog may not be in the status yet.
        if seen.mode == "dialog" or seen.has_approval:
            return False
        # It would take the place of a prompt that a hook refuses.
        if self.work.answer.may_be_refused:
            return False
        # claude would show it to the model as part of that job.
        if self.work.runs_scheduled_job:
            return False
        return self.delivery.has_steer_to_type

    def lingering_for(self) -> list[Task]:
        """The running background work that only a turn which ends the session waits for."""
        if not self.lingers:
            return []
        return [task for task in self.work.holding() if task.running]

    def activity(self) -> str:
        work = self.work
        if not self.delivery.has_prompt or self.steps.is_clearing:
            return "delivering"
        if self.is_aborted:
            return "interrupting"
        if self.steps.check.has_processes:
            return "verifying"
        if self.is_waiting_for_limit:
            reset = datetime.fromtimestamp(work.usage_limit.until, UTC)
            return f"usage_limit: until {reset:%Y-%m-%dT%H:%M:%SZ}"
        tools = [call.tool for call in work.tools.values() if not call.agent_id]
        if tools:
            return f"tool: {tools[-1]}"
        agents = work.tasks.running_agents(own=True)
        if agents and work.answer.state not in ("prompted", "working"):
            return f"subagents: {len(agents)}"
        if work.answer.stop and self.lingering_for():
            return f"background: {len(self.lingering_for())}"
        if work.compacting:
            return "compacting"
        return "command" if work.is_command else "model"

    # What happens in it. `Work` has already had each hook and fact.

    def take(self, message: msg.Input, now: float) -> None:
        """For the inputs that concern nothing but the open turn."""
        match message:
            case msg.Progress():
                self.last_progress = now
            case msg.Steer() if self.takes_steers:
                self.delivery.queue_steer(message)
            case msg.CancelSteer():
                self.delivery.cancel_steer(message.steer)
            case msg.Entered():
                self.delivery.move("enter", now)
            case msg.Validated() if message.turn_id == self.turn_id:
                self.steps.take(message)
            case msg.Verified() if message.turn_id == self.turn_id:
                self.steps.check.take(message)
                self.last_progress = now
            case msg.DialogRead():
                self.dialog = message
            case msg.PersonTyped():
                self.stopped_by = "person"
            case Ruling(by=None) if self.stopped_by == "unknown" and not self.abort.has_escaped:
                # claude records a hook's order to stop just as it does a person's refusal. Neither a
                # person nor ccw has pressed a key, so it was a hook.
                self.stopped_by = "hook"

    def take_hook(self, hook: sig.Hook, now: float) -> None:
        if self.work.is_own_hook(hook):
            self.last_hook = self.last_progress = now
            if isinstance(hook, sig.Stopped) and not self.work.answer.is_tick:
                self.idle_since = now
        match hook:
            case sig.SessionStarted():
                self.steps.conversation_began()
            case sig.ToolStarted():
                self.steps.check.tool_started()
            case sig.ApiFailed():
                self.api_failed_at = now
            case sig.Prompted():
                self.abort.claude_took_prompt(now)
        is_words = isinstance(hook, sig.Prompted) and not hook.notifies and not hook.is_scheduled
        # Many commands fire no hook for their prompt, so any other hook is their receipt.
        if is_words or self.work.is_command:
            self.delivery.move("receipt", now)

    def take_fact(self, fact: Fact, now: float) -> None:
        if self.lingers and fact.kind == "task_ended":
            self.last_hook = now  # Whoever waited for that task is about to wake.
        if self.work.answer.is_refused:
            self.delivery.drop_steers()
        if fact.kind in ("prompted", "steered") and self.delivery.state == "entered":
            self.delivery.move("receipt", now)  # The prompt's hook was lost, and it runs all the same.
        if self.work.is_own_record(fact.prompt_id):
            self.steps.count_images(fact)

    def take_status(self, seen: Seen, now: float) -> None:
        if seen.mode != "dialog":
            self.abort.dialog_closed()
        # Some commands fire no hook at all, and only change the status.
        if self.work.is_command and seen.since >= self.delivery.since:
            self.delivery.move("receipt", now)

    def ask_for_own_answer(self) -> None:
        """Only a caller needs one. A person has read claude's reply at the terminal."""
        reminder = msg.Steer(BACK_TO_THE_TURN, "after-schedule")
        if self.origin == "api" and not self.is_aborted and reminder not in self.delivery.steers:
            self.delivery.queue_steer(reminder)

    def take_no_further_step(self, reason: Reason) -> None:
        self.deadline = math.inf
        self.steps.halt(reason)

    def begin_abort(self, reason: Reason, now: float) -> None:
        self.abort.begin(reason)
        self.delivery.drop_steers()
        if self.delivery.state == "typing_steer":
            self.delivery.move("give_up", now)

    def report_stall(self, now: float) -> msg.Stalled:
        """One silence is reported once."""
        stalled = msg.Stalled(now - self.last_progress)
        self.last_progress = math.inf
        return stalled
