"""What claude tells us, in words that do not depend on its release."""

from msgspec import Struct

from wrapper.protocol.events import BackgroundTask


class Hook(Struct, frozen=True, kw_only=True):
    prompt_id: str = ""
    agent_id: str = ""  # empty for the main agent


class SessionStarted(Hook, frozen=True, kw_only=True):
    resumed: bool = False


class Prompted(Hook, frozen=True, kw_only=True):
    # The background tasks that this prompt reports on. Empty unless claude wrote the prompt itself.
    notifies: frozenset[str] = frozenset()


class ToolStarted(Hook, frozen=True, kw_only=True):
    tool_use_id: str
    tool: str


class ToolEnded(Hook, frozen=True, kw_only=True):
    tool_use_id: str


class SubagentStarted(Hook, frozen=True, kw_only=True):
    pass


class SubagentStopped(Hook, frozen=True, kw_only=True):
    pass


class Compacting(Hook, frozen=True, kw_only=True):
    pass


class Stopped(Hook, frozen=True, kw_only=True):
    """Provisional: another Stop hook, a subagent or a queued prompt can make claude go on."""

    text: str
    tasks: tuple[BackgroundTask, ...] = ()

    @property
    def agents(self) -> set[str]:
        """The tasks that are part of the answer. The others, such as shells, may run for ever."""
        return {task.id for task in self.tasks if task.type in ("subagent", "workflow")}

    @property
    def is_beyond_escape(self) -> bool:
        return any(task.type == "workflow" for task in self.tasks)


class ApiFailed(Hook, frozen=True, kw_only=True):
    error: str


class Status(Struct, frozen=True):
    """From claude's status file. It lags behind the hooks, so it says how old it is."""

    mode: str  # rest, busy or dialog
    age: float = 0.0


class Recorded(Struct, frozen=True):
    """The transcript has got the record that closes an answer."""


class Verdict(Struct, frozen=True):
    """How the transcript ends, for a turn whose end no hook announced."""

    # answered, output, a failed turn's stop reason, or empty when the transcript does not say
    kind: str = ""
    text: str = ""
