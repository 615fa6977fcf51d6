"""What claude is working on, and which of that the open turn caused.

Work that an ended turn caused, such as its subagent waking up, belongs to no turn while another is open.
`ownership.py` has the rules for whose a new prompt is.
"""

from wrapper.claude import signals as sig
from wrapper.protocol.events import BackgroundTask
from wrapper.session.machine import ownership
from wrapper.session.machine.rounds import Round
from wrapper.session.machine.schedules import Schedules
from wrapper.session.machine.tasks import Task, Tasks
from wrapper.session.machine.usage_limit import UsageLimit
from wrapper.transcript.parse.facts import Fact

# A record can be read long after its prompt, and is then placed by that prompt's round.
REMEMBERED_PROMPTS = 1024


class Work:
    def __init__(self) -> None:
        self.tasks = Tasks()
        self.usage_limit = UsageLimit()
        self.tools: dict[str, sig.ToolStarted] = {}  # The calls that are running, by id.
        self.current = Round("past", 0.0)  # What the main agent took up last.
        self.answer = self.current  # The open turn's last round.
        self.compacting = False
        self.listed: tuple[BackgroundTask, ...] = ()  # What ran at the last Stop.
        self._queued_words = 0  # Prompts that claude took in mid-round, and will run with no second hook.
        self._schedules = Schedules()
        self._in_turn = False
        self._holds_all = False  # Whether the open turn also waits for shells.
        self._rounds: dict[str, Round] = {}  # By prompt id.

    @property
    def expects_more(self) -> bool:
        return self._queued_words > 0 or self.usage_limit.is_reached or bool(self.holding())

    @property
    def is_command(self) -> bool:
        """Whether the turn is a command that has not reached the model."""
        return self.answer.state == "command"

    @property
    def unowned_round(self) -> Round | None:
        """What the main agent is doing for no turn."""
        if self.current.owner == "nobody" and not self.current.is_written:
            return self.current
        return None

    @property
    def runs_scheduled_job(self) -> bool:
        """Whether the main agent is busy with a scheduled prompt that is no turn's."""
        return self.unowned_round is not None and self.unowned_round.is_scheduled

    def is_scheduled(self, hook: sig.Prompted, *, typed: str, by_person: bool) -> bool:
        """`typed` is what ccw has entered, and has no receipt for."""
        if hook.agent_id or hook.prompt_id in self._rounds:
            return False  # claude fires a schedule only between rounds.
        is_owed = self._queued_words > 0 or self.usage_limit.is_reached
        expects_words = bool(typed) or by_person or is_owed or (self._in_turn and self.is_command)
        return self._schedules.recognise(hook, typed=typed, expects_words=expects_words)

    def diverts_report(self, hook: sig.Hook) -> bool:
        """Whether the report of one of the turn's agents goes to the model in the middle of that job."""
        if not isinstance(hook, sig.Prompted) or not self.runs_scheduled_job:
            return False
        return self._brings_report_to_other_work(hook)

    def holding(self) -> list[Task]:
        """The tasks that the open turn waits for."""
        return [task for task in self.tasks.unfinished() if task.is_agent or self._holds_all]

    def still_running(self) -> list[BackgroundTask]:
        """The tasks that claude last listed, unless they are known to have ended since."""
        return [task for task in self.listed if self.tasks.is_running(task.id)]

    def is_own_record(self, prompt_id: str, agent_id: str = "", steered: bool = False) -> bool:
        """`steered` says that the record follows words that claude had queued in mid-round."""
        # A subagent's records carry the main agent's prompt id of the moment, so its own id comes first.
        task = self.tasks.get(agent_id)
        if task:
            return task.own
        known = self._rounds.get(prompt_id)
        if known is None:
            return True  # No hook announces a prompt that claude had queued.
        if known.owner == "nobody":
            return steered and self._queued_words > 0
        # A command's records have no prompt id of their own, and so carry that of the turn before.
        return known.owner == "turn" or self.is_command

    def is_own_hook(self, hook: sig.Hook) -> bool:
        task = self.tasks.get(hook.agent_id)
        if task:
            return task.own
        return self._rounds.get(hook.prompt_id, self.answer).owner != "nobody"

    def begin_turn(self, now: float, *, adopts: bool, is_command: bool, holds_all: bool) -> None:
        """A turn that nobody submitted adopts the work that is under way."""
        self._in_turn = True
        self._holds_all = holds_all
        self.tasks.begin_turn(adopts=adopts)
        if adopts and self.unowned_round:
            self.answer = self.unowned_round
            self.answer.give_to("turn")
        else:
            self.answer = Round("turn", now, "command" if is_command else "unprompted")

    def end_turn(self) -> None:
        for known in (self.answer, *self._rounds.values()):
            if known.owner == "turn":
                known.give_to("past")
        self.tools = {key: tool for key, tool in self.tools.items() if not self.is_own_hook(tool)}
        self.tasks.end_turn()
        self.usage_limit.clear()
        self.compacting = False
        self._queued_words = 0
        self._in_turn = False

    def expect_queued_words(self) -> None:
        self._queued_words += 1

    # Hooks.

    def take_hook(self, hook: sig.Hook, now: float, *, waiting: bool) -> None:
        """`waiting` says that the open turn still has words to get into claude, or a check to pass."""
        if not hook.agent_id:
            self._follow_main_agent(hook, now, waiting)
        self._follow_tools(hook)
        self._schedules.note(hook)
        if isinstance(hook, sig.Compacting | sig.SessionStarted):
            # A session starts when a compaction is done.
            self.compacting = isinstance(hook, sig.Compacting) and not hook.agent_id
        if isinstance(hook, sig.Stopped):
            self.listed = hook.background_work()
        cause = self._cause_of(hook)
        is_own = self._in_turn and self.is_own_hook(cause)
        self.tasks.note(hook, is_own, by_call=isinstance(cause, sig.ToolStarted))

    def _follow_main_agent(self, hook: sig.Hook, now: float, waiting: bool) -> None:
        match hook:
            case sig.Prompted() if hook.prompt_id in self._rounds:
                self._prompted_in_mid_round(hook)
            case sig.Prompted():
                self._prompted(hook, now, self._stage(waiting))
            case sig.ToolStarted():
                self._round_of(hook.prompt_id, now).go_on()
                self.compacting = False
            case sig.Stopped() | sig.ApiFailed():
                self._round_of(hook.prompt_id, now).stop_with(hook)
                self.compacting = False

    def _follow_tools(self, hook: sig.Hook) -> None:
        match hook:
            case sig.ToolStarted():
                self.tools[hook.tool_use_id] = hook
            case sig.ToolEnded():
                self.tools.pop(hook.tool_use_id, None)
            case sig.Stopped() | sig.ApiFailed() | sig.SubagentStopped():
                # A tool that was denied or interrupted reports no end.
                self.tools = {key: tool for key, tool in self.tools.items() if tool.agent_id != hook.agent_id}

    def _cause_of(self, hook: sig.Hook) -> sig.Hook:
        """A subagent's start does not say who started it, so the latest call that could have is taken."""
        if not isinstance(hook, sig.SubagentStarted):
            return hook
        calls = [tool for tool in self.tools.values() if tool.starts_agent]
        return calls[-1] if calls else sig.Hook(prompt_id=hook.prompt_id)

    def _stage(self, waiting: bool) -> ownership.Stage:
        if not self._in_turn:
            return "no_turn"
        if waiting or self.expects_more:
            return "waiting"
        return "command" if self.is_command else "complete"

    def _prompted_in_mid_round(self, hook: sig.Prompted) -> None:
        """What arrives while claude works fires its hook under the id of the prompt that is running."""
        if not self._in_turn:
            return
        if not hook.notifies:
            self.expect_queued_words()
        elif self._brings_report_to_other_work(hook) and not self.runs_scheduled_job:
            # The rest of the round answers that report, although news of other work began it.
            self.answer = self.current
            self.answer.give_to("turn")

    def _brings_report_to_other_work(self, hook: sig.Prompted) -> bool:
        """Whether one of the turn's agents reports in the middle of a round that is no turn's."""
        is_in_mid_round = self.unowned_round is not None and self._rounds.get(hook.prompt_id) is self.current
        return is_in_mid_round and "own_agent" in self._sources_of_news(hook)

    def _prompted(self, hook: sig.Prompted, now: float, stage: ownership.Stage) -> None:
        if hook.notifies:
            self._notified(hook, now, stage)
            return
        if hook.is_scheduled:
            self._schedule_fired(hook, now, stage)
            return
        self.usage_limit.clear()  # Either claude goes on after the reset, or new words cancel its wait.
        taken = Round("nobody", now, "prompted")
        self._take_up(hook.prompt_id, taken, own=ownership.joins_turn(["words"], stage))

    def _schedule_fired(self, hook: sig.Prompted, now: float, stage: ownership.Stage) -> None:
        schedule = self._schedules.fired(hook)
        is_tick = schedule is not None and schedule.recurs
        self.tasks.wakeup_fired(schedule.id if schedule else None)
        taken = Round("nobody", now, "prompted", is_scheduled=True, is_tick=is_tick)
        source: ownership.Source = "awaited_schedule" if self._holds_all else "schedule"
        self._take_up(hook.prompt_id, taken, own=ownership.joins_turn([source], stage))

    def _sources_of_news(self, hook: sig.Prompted) -> list[ownership.Source]:
        return [ownership.source_of_news(self.tasks.get(task_id)) for task_id in hook.notifies]

    def _notified(self, hook: sig.Prompted, now: float, stage: ownership.Stage) -> None:
        own = ownership.joins_turn(self._sources_of_news(hook), stage)
        is_tick = hook.outcome == "running"
        if self.current.is_gathering:
            taken = self.current
            taken.gather(is_tick=is_tick)
            own = own or taken.owner == "turn"
        else:
            taken = Round("nobody", now, "prompted", is_notification=True, is_tick=is_tick)
        self._take_up(hook.prompt_id, taken, own=own)

    def _round_of(self, prompt_id: str, now: float) -> Round:
        if prompt_id not in self._rounds:
            # Only the words that claude had queued begin a round with no hook, and it runs them all at once.
            self._queued_words = 0
            self._take_up(prompt_id, Round("nobody", now, "prompted"), own=self._in_turn)
        return self._rounds[prompt_id]

    def _take_up(self, prompt_id: str, taken: Round, *, own: bool) -> None:
        taken.give_to("turn" if own else "nobody")
        self.current = self._rounds[prompt_id] = taken
        if own:
            self.answer = taken
        if len(self._rounds) > REMEMBERED_PROMPTS:
            del self._rounds[next(iter(self._rounds))]

    # Records.

    def take_fact(self, fact: Fact, now: float) -> None:
        if fact.limited_until and self._in_turn:
            self.usage_limit.hit(fact.limited_until)
        if fact.kind == "task_ended":
            self.tasks.shell_ended(fact.text)
        elif fact.kind == "will_continue":
            self.usage_limit.claude_will_continue()
        elif fact.kind == "will_not_continue":
            self.usage_limit.clear()
        elif self._is_refusal_of_steer(fact):
            self._queued_words -= 1
        else:
            self._record_in_round(fact, now)

    def _is_refusal_of_steer(self, fact: Fact) -> bool:
        """A refusal names no prompt. Once the turn's own has a record, it can only be of the queued words."""
        is_refusal = fact.kind == "blocked" and not fact.prompt_id
        return is_refusal and self._queued_words > 0 and self.answer.last_record is not None

    def _record_in_round(self, fact: Fact, now: float) -> None:
        known = self._round_of_fact(fact, now)
        if known is None:
            return
        if fact.kind == "steered" and self._queued_words > 0:
            # The model has now seen the turn's words, so the rest of this round answers them.
            self._queued_words -= 1
            known.give_to("turn")
            self.answer = known
        known.record(fact, now)

    def _round_of_fact(self, fact: Fact, now: float) -> Round | None:
        if not fact.prompt_id:
            return self.answer if self.is_command else self.current
        if self._in_turn and fact.kind in ("prompted", "working", "answered"):
            return self._round_of(fact.prompt_id, now)
        return self._rounds.get(fact.prompt_id)
