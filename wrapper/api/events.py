"""A running session's HTTP streams. Each reader has its own place in the journal, so none slows another."""

from collections.abc import AsyncIterator

import anyio
import msgspec

from wrapper.api.pages import SERVER_SENT, TRANSCRIPT_LINES, Pages, Place
from wrapper.feed.deltas import Reader
from wrapper.feed.live import Feed
from wrapper.protocol.events import Event, Gap

HEARTBEAT_SECONDS = 15.0

_decode_envelope = msgspec.json.Decoder(Event).decode


class Streams:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._events = Pages(feed.journal, SERVER_SENT, self._render_gap)
        self._transcript = Pages(feed.journal, TRANSCRIPT_LINES, self._render_gap)

    async def server_sent(
        self, after: int, *, deltas: bool = False, output: bool = False
    ) -> AsyncIterator[bytes]:
        feed = self._feed
        place = Place(after)
        with feed.live(deltas=deltas, output=output) as live:
            while not feed.closed or place.after != feed.last_seq:
                if lines := live.take(place.after):
                    yield b"".join(map(_live_frame, lines))
                elif place.after != feed.last_seq:
                    # Only as far as the next delta, which must keep its place among the events.
                    end = live.waiting[0][0] if live.waiting else feed.last_seq
                    async for piece in self._events.up_to(end, place):
                        yield piece
                elif not await self._news_after(place.after, live):
                    yield b": ping\n\n"

    def transcript(self) -> AsyncIterator[bytes]:
        return self._transcript.up_to(self._feed.last_seq, Place(0))

    async def _news_after(self, seq: int, live: Reader) -> bool:
        feed = self._feed
        with anyio.move_on_after(HEARTBEAT_SECONDS) as quiet:
            await feed.journal.changed.until(lambda: feed.closed or seq < feed.last_seq or live.waiting)
        return not quiet.cancelled_caught

    def _render_gap(self, gap: Gap) -> bytes:
        gap.session = self._feed.renderer.session
        return self._feed.renderer.value(gap)


def _live_frame(line: bytes) -> bytes:
    """It is named after its action, and has no id."""
    return b"event: %b\ndata: %b\n" % (_decode_envelope(line).action.encode(), line)
