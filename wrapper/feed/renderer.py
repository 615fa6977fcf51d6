"""The boundary. Whatever leaves ccw, other than an attached screen, is bytes that came from here."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from wrapper.base.clock import timestamp
from wrapper.config.settings import Settings
from wrapper.feed.drafts import GAP, MAX_SUMMARY, Draft, Numbering, draft, encoder
from wrapper.feed.masking import AgentSecrets, redactor_for
from wrapper.protocol.events import Delta, Event, SessionState, ToolResult, ToolUse
from wrapper.protocol.turns import Turn
from wrapper.redact.screening import splice

if TYPE_CHECKING:
    from wrapper.feed.policy import Rationale
    from wrapper.redact.stream import StreamMasker


class Renderer(Numbering):
    def __init__(self, settings: Settings, folder: Path, agent: AgentSecrets | None = None) -> None:
        super().__init__(keeps_debug=settings.keeps_debug)
        self.redactor = redactor_for(settings, folder, agent)
        self._shows_prompts = settings.log_transcript
        # The rationale policy can only judge a whole block.
        self.allows_deltas = settings.log_transcript and settings.stream_policy == "full"
        self._fence: Rationale | None = None
        if settings.stream_policy == "rationale":
            from wrapper.feed import policy

            self._fence = policy.Rationale(folder, self.redactor.mask)

    def work_in(self, folder: Path) -> None:
        """claude has moved to this folder."""
        self.redactor.work_in(folder)
        if self._fence:
            self._fence.work_in(folder)

    def render(self, events: Sequence[Event], *, refresh: bool = True) -> bytes:
        """NDJSON for the events that may leave."""
        if refresh:
            # A change of state quotes nothing, so boot does not wait for the search of a large repository.
            self.redactor.refresh(wait=not all(isinstance(event, SessionState) for event in events))
        if self._fence:
            # What a tool shows does not leave, but the prose may repeat a secret of it.
            self.redactor.overhear(
                encoder.encode_lines([x for x in events if isinstance(x, ToolUse | ToolResult)])
            )
            events = self._fence.events(events)
        return self.finish(draft(self.numbered(events)))

    def finish(self, drafted: Draft) -> bytes:
        """Masks a draft. The policy must already have been applied to its events."""
        lines, *summaries = drafted
        at, patches = -1, []
        for summary in summaries:
            at = lines.index(GAP, at + 1)
            patches.append((at, at + 1, encoder.encode(self.shortened(summary.decode()))))
        return self.redactor.mask_lines(splice(lines, patches))

    def masker(self, earlier: Sequence[str] = ()) -> "StreamMasker":
        """For the words of one block. A piece cannot be masked alone, since a secret can span several."""
        from wrapper.redact.stream import StreamMasker

        return StreamMasker(self.redactor, earlier)

    def delta(self, delta: Delta) -> bytes:
        """Its text must have come from a `masker`."""
        delta.time, delta.session = timestamp(), self.session
        return encoder.encode(delta) + b"\n"

    def shortened(self, summary: str) -> str:
        """Masked first, as half of a secret would not be recognised."""
        masked = self.redactor.mask(summary)
        return masked if len(masked) <= MAX_SUMMARY else f"{masked[: MAX_SUMMARY - 1]}…"

    def turn(self, turn: Turn) -> bytes:
        self.redactor.refresh()
        turn = turn if self._shows_prompts else msgspec.structs.replace(turn, text="")
        return self.value(self._fence.turn(turn) if self._fence else turn)

    def steer(self, steer_id: str, text: str) -> bytes:
        self.redactor.refresh()
        return self.value({"id": steer_id, "text": self._fence.prompt(text) if self._fence else text})

    def log(self, entry: dict[str, Any]) -> bytes:
        return self.value(self._fence.log(entry) if self._fence else entry) + b"\n"

    def value(self, value: object) -> bytes:
        """One masked JSON object that no policy applies to."""
        return self.redactor.mask_lines(encoder.encode(value) + b"\n")[:-1]
