"""Knows which tool call a reader would take the next result to belong to: the one just above it."""

from wrapper.protocol import events as ev

MAX_OPEN_CALLS = 256


class CallTracker:
    def __init__(self) -> None:
        self._calls: dict[str, str] = {}  # in words, by id: those that are still running
        self._above: str | None = None  # the id of the call that the last line is about; "" for none

    def heading_for(self, result: ev.ToolResult) -> str | None:
        """The call in words, if the result would seem to belong to something else."""
        if self._above in (None, result.tool_use_id):
            return None
        return self._calls.get(result.tool_use_id) or result.tool or "an earlier call"

    def heading_for_output(self, tool_use_id: str) -> str | None:
        """Another running call may put its own output in between."""
        if self._above == tool_use_id and len(self._calls) == 1:
            return None
        return self.in_words(tool_use_id)

    def in_words(self, tool_use_id: str) -> str:
        return self._calls.get(tool_use_id, "a command")

    def note_shown(self, event: ev.AnyEvent) -> None:
        match event:
            case ev.Delta() | ev.Output():
                pass  # They are erased again.
            case ev.ToolUse():
                self._begin(event.tool_use_id, f"{event.tool} {event.summary or ''}".strip())
            case ev.VerifyStart():
                self._begin(event.tool_use_id, f"check {event.command}")
            case ev.ToolProgress() | ev.ToolResult(task=ev.TaskReport(status="running")):
                self._above = ""
            case ev.ToolResult() | ev.VerifyEnd():
                self._above = ""
                self._calls.pop(event.tool_use_id, None)
            case _ if getattr(event, "tool_use_id", None) == self._above:
                pass  # Such as the call's own approval.
            case _:
                self._above = ""

    def note_other_lines(self) -> None:
        self._above = ""

    def _begin(self, tool_use_id: str, in_words: str) -> None:
        self._above = tool_use_id
        self._calls[tool_use_id] = in_words
        if len(self._calls) > MAX_OPEN_CALLS:
            del self._calls[next(iter(self._calls))]
