"""`ccw tail` on a large saved file, which several processes share."""

import os
from collections.abc import Callable

import msgspec

from wrapper.base.relay import relay
from wrapper.feed import Renderer
from wrapper.protocol.events import StreamEvent
from wrapper.transcript import records
from wrapper.transcript.handover import SharedParser
from wrapper.transcript.stream import lines_between


class _SharedRenderer:
    """The numbering, and the secrets that must stay masked once they have been recognised."""

    def __init__(self, renderer: Renderer) -> None:
        self._renderer, self._memory = renderer, renderer.redactor.memory
        self._memory.news()

    def changes(self) -> bytes:
        return msgspec.msgpack.encode((self._renderer.last_seq, self._memory.news()))

    def follow(self, changes: bytes) -> None:
        self._renderer.last_seq, news = msgspec.msgpack.decode(changes)
        self._memory.follow(news)


def print_shared(
    fd: int, renderer: Renderer, show: Callable[[list[StreamEvent]], None], *, agent_id: str, debug: bool
) -> bool:
    """Returns False, with nothing printed, where there can be only one process."""
    parser, numbering = SharedParser(agent_id=agent_id, debug=debug), _SharedRenderer(renderer)
    with relay(os.fstat(fd).st_size, batons=2) as team:
        if not team:
            return False
        slices, (parsing, printing) = team
        for start, stop, is_last in slices:
            framed = lines_between(fd, start, stop)
            decoded = records.decoded(framed)
            with parsing.held(parser):
                events = parser.parse(framed, decoded, finish=is_last)
            with printing.held(numbering):
                show(events)
    return True
