"""The boundary. Whatever leaves ccw, other than an attached screen, is bytes that came from here.

An event takes four steps: the stream policy drops or trims it, it gets its number, it is encoded, and the
encoded line is masked. Masking comes last, so a new field is masked without anyone asking for it.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import UNSET, UnsetType

from wrapper.base.clock import timestamp
from wrapper.config.settings import Settings
from wrapper.feed.masking import AgentSecrets, redactor_for, search_ahead
from wrapper.protocol.events import Event, Live, SessionState, ToolResult, ToolUse
from wrapper.protocol.summaries import MAX_SUMMARY, cut_summary
from wrapper.protocol.turns import Turn
from wrapper.redact import Redactor

if TYPE_CHECKING:
    from wrapper.feed.output_lines import OutputLines, Printed, UnmaskedOutput
    from wrapper.feed.policy import Rationale
    from wrapper.redact.live_text import StreamMasker
    from wrapper.redact.shield import Shield

encoder = msgspec.json.Encoder()


def allows_previews(settings: Settings) -> bool:
    """Live words and live output. The rationale policy can only judge a whole block, and shows no tool."""
    return settings.log_transcript and settings.stream_policy == "full"


class Renderer:
    def __init__(self, settings: Settings, folder: Path, agent: AgentSecrets | None = None) -> None:
        self._redactor = redactor_for(settings, folder, agent)
        self.last_seq = 0
        self.session: str | UnsetType = UNSET  # A live session's name, which goes on each of its events.
        self.keeps_debug = settings.keeps_debug
        self.allows_deltas = allows_previews(settings)
        self._shows_prompts = settings.log_transcript
        self._rationale = self._new_rationale(folder) if settings.stream_policy == "rationale" else None

    def _new_rationale(self, folder: Path) -> "Rationale":
        from wrapper.feed.policy import Rationale  # Its patterns take memory that `full` has no use for.

        return Rationale(folder, self.mask)

    def work_in(self, folder: Path) -> None:
        """claude has moved to this folder."""
        self._redactor.work_in(folder)
        if self._rationale:
            self._rationale.work_in(folder)

    def refresh_secrets(self) -> None:
        """Learns the secrets of the files that have changed."""
        self._redactor.refresh()

    def learn_secrets_in(self, folder: Path) -> None:
        """For a folder that claude has only passed through."""
        self._redactor.visit(folder)

    def inherit_secrets(self, fingerprints: dict[str, Any], save: Callable[[dict[str, Any]], None]) -> None:
        """Also masks the secrets of the session's earlier runs. `save` gets this run's fingerprints too."""
        self._redactor.inherit(fingerprints, save)

    async def search_ahead(self, value: object) -> None:
        """Await this before rendering what may be large, so that masking it does not hold up the loop."""
        await search_ahead(self._redactor, value)

    def learn_only(self, lines: bytes) -> None:
        """Remembers the secrets in encoded events that do not leave."""
        self._redactor.learn_only(lines)

    @property
    def mask_counts(self) -> Counter[str]:
        """How many secrets of each kind were masked. It goes on counting."""
        return self._redactor.counts

    def mask(self, text: str) -> str:
        """For text that is no event, such as an error message or a diff."""
        return self._redactor.mask(text)

    def render(self, events: Sequence[Event], *, refresh: bool = True) -> bytes:
        """NDJSON for the events that may leave. Those events get their `seq`, `time` and `session`."""
        if refresh:
            # A change of state quotes nothing, so boot does not wait for the search of a large repository.
            may_quote = any(not isinstance(event, SessionState) for event in events)
            self._redactor.refresh(wait=may_quote)
        if self._rationale:
            # What a tool shows does not leave, but the prose may repeat a secret of it.
            tool_traffic = [event for event in events if isinstance(event, ToolUse | ToolResult)]
            self._redactor.learn_only(encoder.encode_lines(tool_traffic))
            events = self._rationale.events(events)
        if not self.keeps_debug:
            events = [event for event in events if event.level != "debug"]
        # Only the events that may leave are numbered, so `seq` has no holes.
        self._number(events)
        lines = encoder.encode_lines([self._with_short_summary(event) for event in events])
        return self._redactor.mask_lines(lines)

    def masker(self, earlier: Sequence[str] = ()) -> "StreamMasker":
        """For the words of one block. A piece cannot be masked alone, since a secret can span several."""
        from wrapper.redact.live_text import StreamMasker

        return StreamMasker(self._redactor, earlier)

    def delta(self, delta: Live) -> bytes:
        """Its text must have come from a `masker`, or from an `OutputMasker`."""
        delta.time = timestamp()
        delta.session = self.session
        return encoder.encode(delta) + b"\n"

    def output_lines(self, printed: "Printed", command: str) -> "OutputLines":
        """Follows what a running command prints."""
        from wrapper.feed.output_lines import OutputLines

        return OutputLines(printed, self._redactor, command)

    def last_lines(self, piece: "UnmaskedOutput", command: str) -> str:
        """The end of what a command has printed. It blocks, so call it in a thread."""
        from wrapper.feed.output_lines import last_lines

        return last_lines(piece, self._redactor, command)

    def shield(self, key: bytes) -> "Shield":
        """It hides from the model the same secrets that are masked here."""
        from wrapper.redact.shield import Shield

        return Shield(self._redactor, key)

    def redactor_for_job(self) -> Redactor:
        """For one large text, such as a diff, in any thread. What it learns is not kept."""
        return self._redactor.copy()

    def shortened(self, summary: str) -> str:
        return cut_summary(self.mask(summary))

    def turn(self, turn: Turn) -> bytes:
        self.refresh_secrets()
        if not self._shows_prompts:
            turn = msgspec.structs.replace(turn, text="")
        if self._rationale:
            turn = self._rationale.turn(turn)
        return self.value(turn)

    def steer(self, steer_id: str, text: str) -> bytes:
        self.refresh_secrets()
        if self._rationale:
            text = self._rationale.prompt(text)
        return self.value({"id": steer_id, "text": text})

    def log(self, entry: dict[str, Any]) -> bytes:
        if self._rationale:
            entry = self._rationale.log(entry)
        return self.value(entry) + b"\n"

    def value(self, value: object) -> bytes:
        """One masked JSON object that no policy applies to, without a newline."""
        line = encoder.encode(value) + b"\n"
        return self._redactor.mask_lines(line).removesuffix(b"\n")

    def _number(self, events: Sequence[Event]) -> None:
        now = timestamp()
        for seq, event in enumerate(events, self.last_seq + 1):
            event.seq = seq
            event.time = now
            if self.session:
                event.session = self.session
        self.last_seq += len(events)

    def _with_short_summary(self, event: Event) -> Event:
        summary = getattr(event, "summary", "")
        if summary and len(summary) > MAX_SUMMARY:
            return msgspec.structs.replace(event, summary=self.shortened(summary))
        return event
