"""The journal as HTTP streams. Each reader has its own place in it, so a slow one slows nobody."""

from collections.abc import AsyncIterator

import anyio.lowlevel

from wrapper.clock import timestamp
from wrapper.feed.live import Feed

_STREAM_MARK = b'"action":"agent_stream"'
_HEAD_BYTES = 120  # `action` is the fourth field, and all before it are ccw's own


async def server_sent(feed: Feed, after: int) -> AsyncIterator[bytes]:
    if after > feed.last_seq:
        # The reader knows a journal that is gone, so all of this one is new to it.
        yield b"event: gap\ndata: %b\n\n" % _gap(feed, after, 1)
        after = 0
    while not feed.closed or after < feed.last_seq:
        chunk = feed.read(after)
        if not chunk:
            await feed.changed.wait()
            continue
        if chunk.first_seq != after + 1:
            yield b"event: gap\ndata: %b\n\n" % _gap(feed, after, chunk.first_seq)
        numbered = enumerate(chunk.lines.splitlines(), chunk.first_seq)
        yield b"".join([b"id: %d\ndata: %b\n\n" % event for event in numbered])
        after = chunk.last_seq
        await anyio.lowlevel.checkpoint()


async def transcript(feed: Feed) -> AsyncIterator[bytes]:
    after, end = 0, feed.last_seq
    while after < end and (chunk := feed.read(after)):
        if chunk.first_seq != after + 1:
            yield _gap(feed, after, chunk.first_seq) + b"\n"
        lines = chunk.lines.splitlines(keepends=True)
        yield b"".join([line for line in lines if line.find(_STREAM_MARK, 0, _HEAD_BYTES) >= 0])
        after = chunk.last_seq
        await anyio.lowlevel.checkpoint()


def _gap(feed: Feed, after: int, next_seq: int) -> bytes:
    notice = {"time": timestamp(), "level": "warning", "msg": "history is missing", "action": "gap"}
    return feed.renderer.value(notice | {"after_seq": after, "next_seq": next_seq})
