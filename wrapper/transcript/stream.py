"""Events from a file or a pipe, read once to its end, with no event loop."""

import os
import select
from collections.abc import Iterator

from wrapper.base.errors import SettingError
from wrapper.protocol.events import StreamEvent
from wrapper.transcript.lines import READ_BYTES, Lines
from wrapper.transcript.memory import Memory
from wrapper.transcript.parser import HOLD_SECONDS, Parser

_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def read_events(fd: int, *, agent_id: str = "") -> Iterator[list[StreamEvent]]:
    """Yields after each read, so a pipe's events appear as its lines arrive."""
    lines, parser = Lines(), Parser(Memory(), agent_id=agent_id)
    chunk = os.read(fd, READ_BYTES)
    if chunk.startswith(_UTF16_MARKS):
        raise SettingError("the transcript is saved as UTF-16: save it as UTF-8")
    while True:
        framed = lines.feed(chunk)
        # Looking ahead lets the last `message_end` take its place right behind its blocks.
        ahead = os.read(fd, READ_BYTES) if len(chunk) < READ_BYTES and _readable(fd, 0) else None
        if not chunk or ahead == b"":
            yield parser.parse(framed + lines.finish(), release=True)
            return
        yield parser.parse(framed)
        if not ahead and parser.holding and not _readable(fd, HOLD_SECONDS):
            yield parser.parse([], release=True)
        chunk = ahead or os.read(fd, READ_BYTES)


def _readable(fd: int, seconds: float) -> bool:
    return bool(select.select([fd], [], [], seconds)[0])
