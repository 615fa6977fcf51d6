"""The journal as HTTP streams. Each reader has its own place in it, so a slow one slows nobody."""

import contextlib
from array import array
from collections.abc import AsyncIterator, Callable
from itertools import accumulate
from weakref import WeakSet

import anyio
import anyio.lowlevel

from wrapper.base.clock import timestamp
from wrapper.feed.deltas import Reader
from wrapper.feed.live import Feed
from wrapper.protocol.events import Gap
from wrapper.protocol.lines import TRANSCRIPT_EVENT
from wrapper.store.history import Chunk

HEARTBEAT_SECONDS = 15.0
PIECE_BYTES = 64 * 1024  # the most that is copied for a reader that has stopped reading


Framing = Callable[[int, bytes], bytes]


class _Page:
    """Consecutive events, framed for the wire."""

    def __init__(self, chunk: Chunk, frame: Framing) -> None:
        frames = [frame(seq, line) for seq, line in enumerate(chunk.lines.splitlines(), chunk.first_seq)]
        self.first_seq, self.last_seq = chunk.first_seq, chunk.last_seq
        self._starts = array("Q", accumulate(map(len, frames), initial=0))
        self.data = b"".join(frames)

    def start_of(self, seq: int) -> int:
        return self._starts[seq - self.first_seq]


class _Pages:
    """Readers at the same place share a page, so a large event is in memory once, however many stall."""

    def __init__(self, feed: Feed, frame: Framing, gap_format: bytes) -> None:
        self._feed = feed
        self._frame = frame
        self._gap_format = gap_format
        self._in_use: WeakSet[_Page] = WeakSet()

    async def between(self, after: int, end: int) -> AsyncIterator[tuple[int, bytes]]:
        """Pieces of the stream, up to `end`, each with the seq that it leads up to."""
        while after < end:
            page = self._find(after + 1) or self._load(after)
            if page.first_seq > after + 1:
                yield page.first_seq - 1, self.gap(after, page.first_seq)
            first, after = max(after + 1, page.first_seq), max(min(end, page.last_seq), page.first_seq - 1)
            stop = page.start_of(after + 1)
            for start in range(page.start_of(first), stop, PIECE_BYTES):
                yield after, page.data[start : min(start + PIECE_BYTES, stop)]
                await anyio.lowlevel.checkpoint()
            await anyio.lowlevel.checkpoint()

    def gap(self, after: int, next_seq: int) -> bytes:
        notice = Gap(
            time=timestamp(), after_seq=after, next_seq=next_seq, session=self._feed.renderer.session
        )
        return self._gap_format % self._feed.renderer.value(notice)

    def _find(self, seq: int) -> _Page | None:
        return next((page for page in self._in_use if page.first_seq <= seq <= page.last_seq), None)

    def _load(self, after: int) -> _Page:
        chunk = self._feed.journal.read(after)
        assert chunk, "only asked for events that exist"
        page = self._find(chunk.first_seq) or _Page(chunk, self._frame)
        self._in_use.add(page)
        return page


class Streams:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._events = _Pages(feed, _as_server_sent, b"event: gap\ndata: %b\n\n")
        self._transcript = _Pages(feed, _as_transcript_line, b"%b\n")

    async def server_sent(self, after: int, *, deltas: bool = False) -> AsyncIterator[bytes]:
        feed = self._feed
        if after > feed.last_seq:
            # The reader knows a journal that is gone, so all of this one is new to it.
            yield self._events.gap(after, 1)
            after = 0
        with feed.deltas.reader() if deltas else contextlib.nullcontext(Reader()) as live:
            while not feed.closed or after < feed.last_seq:
                if lines := live.take(after):
                    yield b"".join(b"event: delta\ndata: %b\n" % line for line in lines)
                elif after < feed.last_seq:
                    # Only as far as the next delta, which must keep its place among the events.
                    end = live.waiting[0][0] if live.waiting else feed.last_seq
                    async for reached, piece in self._events.between(after, end):
                        after = reached
                        yield piece
                elif not await self._news_after(after, live):
                    yield b": ping\n\n"

    async def _news_after(self, seq: int, live: Reader) -> bool:
        feed = self._feed
        with anyio.move_on_after(HEARTBEAT_SECONDS) as quiet:
            await feed.journal.changed.until(lambda: feed.closed or seq < feed.last_seq or live.waiting)
        return not quiet.cancelled_caught

    async def transcript(self) -> AsyncIterator[bytes]:
        async for _, piece in self._transcript.between(0, self._feed.last_seq):
            yield piece


def _as_server_sent(seq: int, line: bytes) -> bytes:
    return b"id: %d\ndata: %b\n\n" % (seq, line)


def _as_transcript_line(seq: int, line: bytes) -> bytes:
    return line + b"\n" if TRANSCRIPT_EVENT.match(line) else b""
