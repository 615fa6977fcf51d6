"""A journal's events, framed for the wire, with a notice wherever some are missing."""

from array import array
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple
from weakref import WeakSet

import anyio.lowlevel

from wrapper.base.clock import timestamp
from wrapper.protocol.events import Gap
from wrapper.protocol.lines import TRANSCRIPT_EVENT
from wrapper.store.history import Chunk, JournalReader

PIECE_BYTES = 64 * 1024  # the most that is copied for a reader that has stopped reading


class Framing(NamedTuple):
    event: Callable[[int, bytes], bytes]
    gap: bytes  # a format for the notice's JSON


def _as_server_sent(seq: int, line: bytes) -> bytes:
    return b"id: %d\ndata: %b\n\n" % (seq, line)


def _as_transcript_line(seq: int, line: bytes) -> bytes:
    return line + b"\n" if TRANSCRIPT_EVENT.match(line) else b""


SERVER_SENT = Framing(_as_server_sent, b"event: gap\ndata: %b\n\n")
TRANSCRIPT_LINES = Framing(_as_transcript_line, b"%b\n")


@dataclass
class Place:
    after: int  # the seq of the last event that a reader has


class _Page:
    """Consecutive events, framed for the wire."""

    def __init__(self, chunk: Chunk, framing: Framing) -> None:
        frames = [
            framing.event(seq, line) for seq, line in enumerate(chunk.lines.splitlines(), chunk.first_seq)
        ]
        self.first_seq = chunk.first_seq
        self.last_seq = chunk.last_seq
        self._starts = array("Q", accumulate(map(len, frames), initial=0))
        self.data = b"".join(frames)

    def start_of(self, seq: int) -> int:
        return self._starts[seq - self.first_seq]


class Pages:
    """Readers at the same place share a page, so a large event is in memory once, however many stall."""

    def __init__(self, journal: JournalReader, framing: Framing, render_gap: Callable[[Gap], bytes]) -> None:
        self._journal = journal
        self._framing = framing
        self._render_gap = render_gap
        self._in_use: WeakSet[_Page] = WeakSet()

    async def up_to(self, end: int, place: Place) -> AsyncIterator[bytes]:
        """Pieces of the stream, from the reader's place, which they move on."""
        if place.after > self._journal.last_seq:
            # The reader knows a journal that is gone, so all of this one is new to it.
            yield self._gap(place.after, 1)
            place.after = 0
        while place.after < end:
            page = self._find(place.after + 1) or self._load(place.after)
            if page.first_seq > place.after + 1:
                yield self._gap(place.after, page.first_seq)
                place.after = page.first_seq - 1
            start = page.start_of(place.after + 1)
            place.after = max(place.after, min(end, page.last_seq))
            stop = page.start_of(place.after + 1)
            for offset in range(start, stop, PIECE_BYTES):
                yield page.data[offset : min(offset + PIECE_BYTES, stop)]
                await anyio.lowlevel.checkpoint()
            await anyio.lowlevel.checkpoint()

    def _gap(self, after: int, next_seq: int) -> bytes:
        return self._framing.gap % self._render_gap(Gap(time=timestamp(), after_seq=after, next_seq=next_seq))

    def _find(self, seq: int) -> _Page | None:
        return next((page for page in self._in_use if page.first_seq <= seq <= page.last_seq), None)

    def _load(self, after: int) -> _Page:
        chunk = self._journal.read(after)
        assert chunk, "only asked for events that exist"
        page = self._find(chunk.first_seq) or _Page(chunk, self._framing)
        self._in_use.add(page)
        return page
