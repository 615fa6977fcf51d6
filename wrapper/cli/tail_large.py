"""`ccw tail` on a large saved file, which several processes share."""

import os
from collections.abc import Callable

import msgspec

from wrapper.base.relay import MAX_RUNNERS, relay, usable_cores
from wrapper.feed import Renderer
from wrapper.protocol.events import StreamEvent
from wrapper.transcript import records
from wrapper.transcript.handover import SharedParser
from wrapper.transcript.stream import lines_between

SLICE_BYTES = 1 << 20


class _SharedRenderer:
    """The numbering, and the secrets that must stay masked once they have been recognised."""

    def __init__(self, renderer: Renderer) -> None:
        self._renderer, self._memory = renderer, renderer.redactor.memory
        self._memory.added = []

    def changes(self) -> bytes:
        added, self._memory.added = self._memory.added, []
        return msgspec.msgpack.encode((self._renderer.last_seq, added))

    def follow(self, changes: bytes) -> None:
        self._renderer.last_seq, added = msgspec.msgpack.decode(changes)
        for value, kind in added:
            self._memory.add(value, kind)
        self._memory.added = []


def print_shared(
    fd: int, renderer: Renderer, show: Callable[[list[StreamEvent]], None], *, agent_id: str, debug: bool
) -> bool:
    """Returns False, with nothing printed, where there can be only one process."""
    starts = range(0, os.fstat(fd).st_size, SLICE_BYTES)
    runners = min(usable_cores(), MAX_RUNNERS)
    if runners < 2:
        return False
    parser, numbering = SharedParser(agent_id=agent_id, debug=debug), _SharedRenderer(renderer)
    with relay(runners, batons=2) as team:
        if not team:
            return False
        place, (parsing, printing) = team
        for start in starts[place::runners]:
            framed = lines_between(fd, start, start + SLICE_BYTES)
            decoded = records.decoded(framed)
            with parsing.held(parser):
                events = parser.parse(framed, decoded, finish=start == starts[-1])
            with printing.held(numbering):
                show(events)
    return True
