"""What claude is working on, and which of that the open turn caused.

Work that an ended turn caused, such as its subagent waking up, belongs to no turn while another is open.
"""

from typing import Literal

from wrapper.claude import signals as sig
from wrapper.protocol.events import BackgroundTask
from wrapper.session.machine.rounds import Round
from wrapper.session.machine.tasks import Task, Tasks
from wrapper.transcript.parse.facts import Fact

REMEMBERED_PROMPTS = 1024


class Work:
    def __init__(self) -> None:
        self.tasks = Tasks()
        self.tools: dict[str, sig.ToolStarted] = {}
        self.current = Round("past", 0.0)  # what the main agent took up last
        self.answer = self.current  # the open turn's last round
        self.queued_words = 0  # prompts that claude took in mid-round, and will run with no second hook
        self.compacting = False
        self.usage_limit: Literal["none", "hit", "will_continue"] = "none"
        self.limited_until = 0
        self.listed: tuple[BackgroundTask, ...] = ()  # at the last Stop
        self._holds_all = False
        self._rounds: dict[str, Round] = {}

    @property
    def expects_more(self) -> bool:
        return bool(self.queued_words or self.usage_limit != "none" or self.holding())

    def holding(self) -> list[Task]:
        """The tasks that the open turn waits for."""
        return [task for task in self.tasks.unfinished() if task.is_agent or self._holds_all]

    @property
    def unowned_round(self) -> Round | None:
        """What the main agent is doing for no turn."""
        return self.current if self.current.owner == "nobody" and not self.current.is_written else None

    def is_own(self, prompt_id: str, agent_id: str, steered: bool = False) -> bool:
        """A subagent's records carry the main agent's prompt id of the moment, so its own id comes first."""
        if task := self.tasks.get(agent_id):
            return task.own
        known = self._rounds.get(prompt_id)
        # A command's records have no prompt id of their own, and no hook announces a queued prompt.
        if known and known.owner == "nobody":
            return steered and self.queued_words > 0
        return not known or known.owner == "turn" or self.is_command

    @property
    def is_command(self) -> bool:
        """Whether the turn is a command that has not reached the model."""
        return self.answer.state == "command"

    def begin(self, now: float, *, adopts: bool, is_command: bool, holds_all: bool) -> None:
        """A turn that nobody submitted adopts the work that is under way."""
        opening = Round("turn", now, "command" if is_command else "unprompted")
        self.answer = (adopts and self.unowned_round) or opening
        self.answer.owner, self._holds_all = "turn", holds_all
        for task in self.tasks.values():
            task.own = adopts

    def end(self) -> None:
        for known in (self.answer, *self._rounds.values()):
            known.owner = "past" if known.owner == "turn" else known.owner
        self.tools = {key: tool for key, tool in self.tools.items() if not self.is_own_hook(tool)}
        self.tasks.disown()
        self.queued_words, self.compacting, self.usage_limit = 0, False, "none"

    def is_own_hook(self, hook: sig.Hook) -> bool:
        if task := self.tasks.get(hook.agent_id):
            return task.own
        return self._rounds.get(hook.prompt_id, self.answer).owner != "nobody"

    def note(self, hook: sig.Hook, now: float, *, in_turn: bool, delivering: bool) -> None:
        if isinstance(hook, sig.Prompted) and not hook.agent_id:
            self._prompted(hook, now, in_turn, delivering)
        elif isinstance(hook, sig.ToolStarted | sig.Stopped | sig.ApiFailed) and not hook.agent_id:
            known = self._rounds.get(hook.prompt_id) or self._unannounced(hook.prompt_id, now, in_turn)
            known.stop = None if isinstance(hook, sig.ToolStarted) else hook
            known.state, self.compacting = "stopped" if known.stop else "working", False
        cause: sig.Hook = hook
        match hook:
            case sig.ToolStarted():
                self.tools[hook.tool_use_id] = hook
            case sig.ToolEnded():
                self.tools.pop(hook.tool_use_id, None)
            case sig.SubagentStarted():
                callers = [tool for tool in self.tools.values() if tool.starts_agent]
                cause = callers[-1] if callers else sig.Hook(prompt_id=hook.prompt_id)
            case sig.Stopped() | sig.ApiFailed() | sig.SubagentStopped():
                # A tool that was denied or interrupted reports no end.
                self.tools = {key: tool for key, tool in self.tools.items() if tool.agent_id != hook.agent_id}
            case sig.Compacting() | sig.SessionStarted():
                self.compacting = isinstance(hook, sig.Compacting) and not hook.agent_id
        if isinstance(hook, sig.Stopped):
            self.listed = hook.tasks
        self.tasks.note(hook, in_turn and self.is_own_hook(cause), by_call=isinstance(cause, sig.ToolStarted))

    def record(self, fact: Fact, now: float, *, in_turn: bool) -> None:
        if fact.kind == "task_ended":
            self.tasks.shell_ended(fact.text)
            return
        if fact.limited_until and in_turn:
            # A wait that is already set is not announced again.
            self.usage_limit = "will_continue" if self.usage_limit == "will_continue" else "hit"
            self.limited_until = fact.limited_until
        if fact.kind in ("will_continue", "will_not_continue"):
            goes_on = fact.kind == "will_continue" and self.usage_limit != "none"
            self.usage_limit = "will_continue" if goes_on else "none"
            return
        if fact.kind == "blocked" and not fact.prompt_id and self.queued_words and self.answer.last_record:
            self.queued_words -= 1  # a hook refused a steer
            return
        known = self._rounds.get(fact.prompt_id)
        if not fact.prompt_id:
            known = self.answer if self.is_command else self.current
        elif not known and in_turn and fact.kind in ("prompted", "working", "answered"):
            known = self._unannounced(fact.prompt_id, now, in_turn)
        if known and fact.kind == "steered" and self.queued_words:
            self.queued_words -= 1
            known.owner, self.answer = "turn", known
        if known:
            known.record(fact, now)

    def _prompted(self, hook: sig.Prompted, now: float, in_turn: bool, delivering: bool) -> None:
        if hook.prompt_id in self._rounds:
            self.queued_words += in_turn and not hook.notifies
            return
        waits = delivering or self.expects_more
        if hook.notifies:
            tasks = [self.tasks.get(task_id) for task_id in hook.notifies]
            own = any(task.own and (waits or task.is_agent) if task else waits for task in tasks)
        else:
            own, self.usage_limit = waits or self.is_command, "none"
        last = self.current
        if not (hook.notifies and last.is_notification and last.state == "prompted" and not last.last_record):
            last = Round("nobody", now, "prompted", bool(hook.notifies), is_tick=True)
        last.is_tick &= hook.outcome == "running"
        self._take_up(hook.prompt_id, last, own=in_turn and (own or last.owner == "turn"))

    def _unannounced(self, prompt_id: str, now: float, in_turn: bool) -> Round:
        self.queued_words = 0
        return self._take_up(prompt_id, Round("nobody", now, "prompted"), own=in_turn)

    def _take_up(self, prompt_id: str, taken: Round, *, own: bool) -> Round:
        taken.owner = "turn" if own else "nobody"
        self.current = self._rounds[prompt_id] = taken
        self.answer = taken if own else self.answer
        if len(self._rounds) > REMEMBERED_PROMPTS:
            del self._rounds[next(iter(self._rounds))]
        return taken
