"""Events from a file or a pipe, read once to its end, with no event loop."""

import os
import select
from collections.abc import Iterator

from wrapper.errors import SettingError
from wrapper.events import StreamEvent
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
    while chunk:
        yield parser.parse(lines.feed(chunk))
        if parser.holding and not select.select([fd], [], [], HOLD_SECONDS)[0]:
            yield parser.parse([], release=True)
        chunk = os.read(fd, READ_BYTES)
    yield parser.parse(lines.finish(), release=True)
