"""Knows which tool call a reader would take the next result to belong to: the one just above it."""

from wrapper.protocol import events as ev

MAX_OPEN_CALLS = 256


class CallTracker:
    def __init__(self) -> None:
        self._summaries: dict[str, str] = {}  # of the calls that have no result yet, by id
        self._above: str | None = None  # the id of the call that the last line is about; "" for none

    def heading_for(self, result: ev.ToolResult) -> str | None:
        """The call in words, if the result would seem to belong to something else."""
        if self._above in (None, result.tool_use_id):
            return None
        return f"{result.tool} {self._summaries.get(result.tool_use_id, '')}".strip() or "an earlier call"

    def note_shown(self, event: ev.AnyEvent) -> None:
        match event:
            case ev.Delta():
                pass  # Live words are erased again.
            case ev.ToolUse():
                self._above = event.tool_use_id
                self._summaries[event.tool_use_id] = event.summary or ""
                if len(self._summaries) > MAX_OPEN_CALLS:
                    del self._summaries[next(iter(self._summaries))]
            case ev.ToolResult():
                self._above = ""
                self._summaries.pop(event.tool_use_id, None)
            case _ if getattr(event, "tool_use_id", None) == self._above:
                pass  # Such as the call's own approval.
            case _:
                self._above = ""

    def note_other_lines(self) -> None:
        self._above = ""
