"""Numbers events and encodes them. A draft is not masked, so it may go nowhere but to `Renderer.finish`."""

from collections.abc import Sequence
from typing import TypeVar

import msgspec
from msgspec import UNSET, UnsetType

from wrapper.base.clock import timestamp
from wrapper.protocol.events import Event

MAX_SUMMARY = 500
GAP = b"\0"  # JSON never has this byte

# NDJSON with a gap for each summary that is too long, and then those summaries, to be masked before the cut.
Draft = Sequence[bytes]
AnyEvent = TypeVar("AnyEvent", bound=Event)

encoder = msgspec.json.Encoder()


class Numbering:
    def __init__(self, *, keeps_debug: bool) -> None:
        self.last_seq = 0
        self.session: str | UnsetType = UNSET  # its name, if it is live
        self.keeps_debug = keeps_debug

    def numbered(self, events: Sequence[AnyEvent]) -> list[AnyEvent]:
        """Only the events that may leave are numbered, so `seq` has no holes."""
        kept = list(events) if self.keeps_debug else [event for event in events if event.level != "debug"]
        now = timestamp()
        for seq, event in enumerate(kept, self.last_seq + 1):
            event.seq = seq
            event.time = now
        for event in kept if self.session else ():
            event.session = self.session
        self.last_seq += len(kept)
        return kept


def draft(events: Sequence[Event]) -> Draft:
    gapped, summaries = list(events), []
    for at, event in enumerate(events):
        if (summary := getattr(event, "summary", "")) and len(summary) > MAX_SUMMARY:
            summaries.append(summary.encode())
            gapped[at] = msgspec.structs.replace(event, summary=msgspec.Raw(GAP))
    return encoder.encode_lines(gapped), *summaries
