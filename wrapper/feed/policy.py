"""The `rationale` stream policy, under which only prose leaves. `full` lets all pass, and needs no code."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from msgspec import UNSET
from msgspec.structs import replace

from wrapper.protocol import events as ev
from wrapper.protocol.turns import Turn
from wrapper.rationale import PathHarvest, prose
from wrapper.repofiles import exists_under
from wrapper.transcript.records.event_words import said_in

Ending = TypeVar("Ending", Turn, ev.TurnEnd)

CONTENT_FREE = (ev.MessageEnd, ev.SessionState, ev.Intervention, ev.ClaudeExit, ev.Stall, ev.TranscriptGap)
# The only log fields that pass, besides numbers: the rest can quote the screen, a file or a tool.
CONTENT_FREE_LOG_FIELDS = frozenset(
    {"time", "level", "msg", "action", "session", "turn_id", "name", "address", "cause"}
)


class Rationale:
    """Prose only. An event that is not named here does not leave."""

    def __init__(self, folder: Path, mask: Callable[[str], str]) -> None:
        self._folder = folder
        self._mask = mask
        self._harvest = self._new_harvest()

    def work_in(self, folder: Path) -> None:
        if folder != self._folder:
            self._folder = folder
            self._harvest = self._new_harvest()

    def events(self, events: Sequence[ev.Event]) -> list[ev.Event]:
        return list(filter(None, map(self._event, events)))

    def turn(self, turn: Turn) -> Turn:
        return replace(self._ending(turn), text=self.prompt(turn.text))

    def _ending(self, ending: Ending) -> Ending:
        # A command's answer is a program's output or a screen, and not the assistant's words. Nor is the
        # text of a structured output: any code in its JSON would lie on one line, and pass for prose.
        is_data = ending.output not in (None, UNSET) or ending.stop_reason in ("command", "invalid_output")
        spoken = "" if is_data else ending.final_text
        if ending.verification:
            ending = replace(ending, verification=replace(ending.verification, output=""))
        return replace(
            ending,
            final_text=self._prose("assistant", spoken),
            metadata=self._prose_within("user", ending.metadata),
            output=self._prose_within("assistant", ending.output),
            error=ending.stop_reason if ending.error else "",
            background_tasks=[replace(task, description="") for task in ending.background_tasks],
        )

    def prompt(self, text: str) -> str:
        return self._prose("user", text)

    def log(self, entry: dict[str, Any]) -> dict[str, Any]:
        return {
            name: value
            for name, value in entry.items()
            if name in CONTENT_FREE_LOG_FIELDS or isinstance(value, int | float)
        }

    def _event(self, event: ev.Event) -> ev.Event | None:
        match event:
            case ev.Text() | ev.Thinking() | ev.ToolResult():
                return self._spoken(event)
            case ev.ToolUse() if event.turn_id:
                self._harvest.add(event.tool, event.input)
            case ev.Raw():
                return replace(event, raw_line="", parse_error="withheld")
            case ev.ApprovalRequest():
                return replace(event, input={}, summary="", rule=UNSET)
            case ev.ApprovalResult():
                return replace(event, message=UNSET, input=UNSET, rule=UNSET)
            case ev.VerifyStart():
                return replace(event, command="")
            case ev.VerifyEnd():
                return replace(event, text="")
            case ev.TurnStart():
                return replace(event, metadata=self._prose_within("user", event.metadata))
            case ev.TurnEnd(stop_reason="cancelled"):
                # It never left the queue, so the harvest belongs to another turn, which is still running.
                return replace(self._ending(event), paths=[])
            case ev.TurnEnd():
                # Turns never overlap, so one harvest at a time is enough.
                paths = self._harvest.paths()
                self._harvest = self._new_harvest()
                return replace(self._ending(event), paths=paths)
        return event if isinstance(event, CONTENT_FREE) else None

    def _spoken(self, event: ev.Text | ev.Thinking | ev.ToolResult) -> ev.Event | None:
        said = said_in(event)
        text = self._prose(said.role, said.text) if said else ""
        if not text:
            return None
        if not isinstance(event, ev.ToolResult):
            return replace(event, text=text)
        # The result does not leave, so what the person typed at a refusal becomes a text of theirs.
        return ev.Text(
            session_id=event.session_id,
            transcript_uuid=event.transcript_uuid,
            ts=event.ts,
            turn_id=event.turn_id,
            role="user",
            text=text,
        )

    def _prose(self, role: str, text: str) -> str:
        # Masked first: removing code could cut a secret into pieces that are no longer recognised.
        return prose(role, self._mask(text))

    def _prose_within(self, role: str, value: Any) -> Any:
        """JSON, with each of its strings and keys as prose."""
        if isinstance(value, dict):
            return {self._prose(role, key): self._prose_within(role, item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._prose_within(role, item) for item in value]
        return self._prose(role, value) if isinstance(value, str) else value

    def _new_harvest(self) -> PathHarvest:
        return PathHarvest(str(self._folder), exists=exists_under(self._folder))
