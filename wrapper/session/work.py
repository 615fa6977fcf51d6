"""What claude is working on, and which of that the open turn caused."""

from dataclasses import dataclass
from typing import Literal

from wrapper.claude import signals as sig
from wrapper.session.tasks import Tasks
from wrapper.transcript.facts import Fact

REMEMBERED_PROMPTS = 1024


@dataclass(eq=False)
class Round:
    """The main agent's work on one prompt, or on several notifications that it answers together."""

    owner: Literal["turn", "nobody", "past"]
    began: float
    # As the hooks tell it. A turn opens with a round in one of the first two, which its prompt then replaces.
    state: Literal["command", "unprompted", "prompted", "working", "stopped"] = "unprompted"
    is_notification: bool = False
    stop: sig.Stopped | sig.ApiFailed | None = None
    last_record: Fact | None = None
    closed: bool = False  # by a record after which claude does not go on

    def record(self, fact: Fact) -> None:
        if fact.kind == "closed":
            self.closed = True
        elif fact.kind != "notice" or not self.last_record:
            self.last_record, self.closed = fact, False

    @property
    def is_written(self) -> bool:
        """No record closes a round that fails or is interrupted."""
        kind = self.last_record and self.last_record.kind
        return self.closed or kind == "interrupted" or (kind == "api_error" and self.state == "stopped")


class Work:
    def __init__(self) -> None:
        self.tasks = Tasks()
        self.tools: dict[str, sig.ToolStarted] = {}
        self.current = Round("past", 0.0)  # what the main agent took up last
        self.answer = self.current  # the open turn's last round
        self.queued_words = 0  # prompts that claude took in mid-round, and will run with no second hook
        self.compacting = False
        self._rounds: dict[str, Round] = {}

    @property
    def expects_more(self) -> bool:
        return bool(self.queued_words or self.tasks.holding())

    @property
    def unowned_round(self) -> Round | None:
        """What the main agent is doing for no turn."""
        return self.current if self.current.owner == "nobody" and not self.current.is_written else None

    def is_own(self, prompt_id: str, agent_id: str) -> bool:
        """A subagent's records carry the main agent's prompt id of the moment, so its own id comes first."""
        if task := self.tasks.get(agent_id):
            return task.own
        known = self._rounds.get(prompt_id)
        # A command's records have no prompt id of their own, and no hook announces a queued prompt.
        return not known or known.owner == "turn" or (known.owner == "past" and self.is_command)

    @property
    def is_command(self) -> bool:
        """Whether the turn is a command that has not reached the model."""
        return self.answer.state == "command"

    def begin(self, now: float, *, adopts: bool, is_command: bool) -> None:
        """A turn that nobody submitted adopts the work that is under way."""
        opening = Round("turn", now, "command" if is_command else "unprompted")
        self.answer = (adopts and self.unowned_round) or opening
        self.answer.owner = "turn"
        for task in self.tasks.values():
            task.own = adopts

    def end(self) -> None:
        for known in (self.answer, *self._rounds.values()):
            known.owner = "past" if known.owner == "turn" else known.owner
        self.tools = {key: tool for key, tool in self.tools.items() if not self.is_own_hook(tool)}
        self.tasks.disown()
        self.queued_words, self.compacting = 0, False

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
        self.tasks.note(hook, in_turn and self.is_own_hook(cause))

    def record(self, fact: Fact, now: float, *, in_turn: bool) -> None:
        known = self._rounds.get(fact.prompt_id)
        if not fact.prompt_id:
            known = self.answer if self.is_command else self.current
        elif not known and in_turn and fact.kind in ("prompted", "working", "answered"):
            known = self._unannounced(fact.prompt_id, now, in_turn)
        if known and fact.kind == "steered" and self.queued_words:
            self.queued_words -= 1
            known.owner, self.answer = "turn", known
        if known:
            known.record(fact)

    def _prompted(self, hook: sig.Prompted, now: float, in_turn: bool, delivering: bool) -> None:
        if hook.prompt_id in self._rounds:
            self.queued_words += in_turn and not hook.notifies
            return
        waits = delivering or self.expects_more
        if hook.notifies:
            tasks = [self.tasks.get(task_id) for task_id in hook.notifies]
            own = any(task.own and (waits or task.kind != "shell") if task else waits for task in tasks)
        else:
            own = waits or self.is_command
        last = self.current
        if not (hook.notifies and last.is_notification and last.state == "prompted" and not last.last_record):
            last = Round("nobody", now, "prompted", bool(hook.notifies))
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
