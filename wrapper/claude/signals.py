"""What claude tells us, in words that do not depend on its release."""

from dataclasses import dataclass

from wrapper.events import BackgroundTask


@dataclass(frozen=True, kw_only=True)
class Hook:
    prompt_id: str = ""
    agent_id: str = ""  # empty for the main agent


@dataclass(frozen=True, kw_only=True)
class SessionStarted(Hook):
    resumed: bool = False


@dataclass(frozen=True, kw_only=True)
class Prompted(Hook):
    # The background tasks that this prompt reports on. Empty unless claude wrote the prompt itself.
    notifies: frozenset[str] = frozenset()


@dataclass(frozen=True, kw_only=True)
class ToolStarted(Hook):
    tool_use_id: str
    tool: str


@dataclass(frozen=True, kw_only=True)
class ToolEnded(Hook):
    tool_use_id: str


@dataclass(frozen=True, kw_only=True)
class SubagentStarted(Hook):
    pass


@dataclass(frozen=True, kw_only=True)
class SubagentStopped(Hook):
    pass


@dataclass(frozen=True, kw_only=True)
class Compacting(Hook):
    pass


@dataclass(frozen=True, kw_only=True)
class Stopped(Hook):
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


@dataclass(frozen=True, kw_only=True)
class ApiFailed(Hook):
    error: str


@dataclass(frozen=True)
class Status:
    """From claude's status file. It lags behind the hooks, so it says how old it is."""

    mode: str  # rest, busy or dialog
    age: float = 0.0


@dataclass(frozen=True)
class Recorded:
    """The transcript has got the record that closes an answer."""


@dataclass(frozen=True)
class Verdict:
    """How the transcript ends, for a turn whose end no hook announced."""

    # answered, output, a failed turn's stop reason, or empty when the transcript does not say
    kind: str = ""
    text: str = ""
