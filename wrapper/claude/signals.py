"""What claude's hooks and status file tell us, in words that do not depend on its release."""

from typing import Any, Literal

from msgspec import Struct

from wrapper.protocol.events import BackgroundTask
from wrapper.protocol.states import ApprovalKind

Mode = Literal["rest", "busy", "dialog"]
# Subagents and workflows are part of an answer. Shells and monitors may run for ever.
# An overrun is a command that outran its timeout, and that claude moved to the background.
# A wakeup is a prompt that claude will give itself once, and a cron one that it will go on repeating.
TaskKind = Literal["subagent", "workflow", "shell", "overrun", "wakeup", "cron"]


class Schedule(Struct, frozen=True):
    """A prompt that claude will give itself later."""

    id: str
    prompt: str  # A long one may be cut.
    recurs: bool
    description: str = ""

    @property
    def kind(self) -> TaskKind:
        return "cron" if self.recurs else "wakeup"


class Hook(Struct, frozen=True, kw_only=True):
    prompt_id: str = ""
    agent_id: str = ""  # empty for the main agent


class SessionStarted(Hook, frozen=True, kw_only=True):
    pass


class Prompted(Hook, frozen=True, kw_only=True):
    # The background tasks that this prompt reports on. Empty unless claude wrote the prompt itself.
    notifies: frozenset[str] = frozenset()
    outcome: Literal["completed", "failed", "running"] = "completed"
    text: str = ""
    is_scheduled: bool = False  # Only some releases say so.


class ToolStarted(Hook, frozen=True, kw_only=True):
    tool_use_id: str
    tool: str
    input: Any = None
    starts_agent: bool = False


class ToolEnded(Hook, frozen=True, kw_only=True):
    tool_use_id: str
    left_running: tuple[str, TaskKind] | None = None
    waited_for: str = ""  # a subagent whose report is this call's result
    scheduled: Schedule | None = None
    output: Any = None  # in the tool's own structure, or the text of its error


class Suggestion(Struct, frozen=True):
    rule: str = ""  # in words
    updates: tuple[dict[str, Any], ...] = ()  # the same, for claude
    effect: str = ""  # what it really allows, for whom and for how long
    saved: "Suggestion | None" = None  # the same, kept for the repository


class Asked(Hook, frozen=True, kw_only=True):
    """A permission request, a question or a plan. claude waits for the hook's answer."""

    tool: str
    input: dict[str, Any]
    kind: ApprovalKind = "tool"
    suggestion: Suggestion = Suggestion()
    is_form: bool = False  # an MCP server asks, in the middle of a call. `tool` then names the server.

    @property
    def has_dialog(self) -> bool:
        """A subagent's request and a form get none while a hook has them."""
        return not (self.agent_id or self.is_form)


class SubagentStarted(Hook, frozen=True, kw_only=True):
    """Also when one wakes, after it had paused for a background task of its own."""


class SubagentStopped(Hook, frozen=True, kw_only=True):
    pass


class Compacting(Hook, frozen=True, kw_only=True):
    pass


class Stopped(Hook, frozen=True, kw_only=True):
    """Provisional: another Stop hook, a subagent or a queued prompt can make claude go on."""

    text: str
    tasks: tuple[BackgroundTask, ...] = ()
    schedules: tuple[Schedule, ...] = ()

    def background_work(self) -> tuple[BackgroundTask, ...]:
        scheduled = (BackgroundTask(item.id, item.kind, item.description) for item in self.schedules)
        return (*self.tasks, *scheduled)

    def running(self) -> dict[str, TaskKind]:
        kinds: dict[str, TaskKind] = {"subagent": "subagent", "workflow": "workflow"}
        tasks = {task.id: kinds.get(task.type, "shell") for task in self.tasks}
        return tasks | {schedule.id: schedule.kind for schedule in self.schedules}


class ApiFailed(Hook, frozen=True, kw_only=True):
    error: str


class Status(Struct, frozen=True):
    """From claude's status file. It lags behind the hooks, so it says how old it is."""

    mode: Mode
    age: float = 0.0
