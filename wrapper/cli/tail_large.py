"""`ccw tail` on a large saved file. Runners parse and encode it, while the caller masks and prints."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager

from wrapper.base.runners import Slice, in_slices
from wrapper.config.settings import Settings
from wrapper.feed.drafts import Draft, Numbering, draft
from wrapper.transcript import records
from wrapper.transcript.handover import SharedParser
from wrapper.transcript.parser import agent_of
from wrapper.transcript.side_files import SideFiles
from wrapper.transcript.stream import lines_between

_SEQ_BYTES = 8


class _Drafting:
    def __init__(self, fd: int, path: str, settings: Settings) -> None:
        self._fd, self._side_files = fd, SideFiles(os.path.realpath(path))
        self._numbering = Numbering(settings)
        self._parser = SharedParser(agent_id=agent_of(path), debug=self._numbering.keeps_debug)

    def drafts_of(self, part: Slice) -> Iterator[Draft]:
        framed = lines_between(self._fd, part.start, part.stop)
        decoded = records.decoded(framed)
        with part.baton:
            events = self._numbering.numbered(self._parser.parse(framed, decoded, finish=part.is_last))
        return map(draft, self._side_files.filled(events))

    def changes(self) -> bytes:
        return self._numbering.last_seq.to_bytes(_SEQ_BYTES) + self._parser.changes()

    def follow(self, changes: bytes) -> None:
        self._numbering.last_seq = int.from_bytes(changes[:_SEQ_BYTES])
        self._parser.follow(changes[_SEQ_BYTES:])


def shared_drafts(fd: int, path: str, settings: Settings) -> AbstractContextManager[Iterator[Draft]]:
    drafting = _Drafting(fd, path, settings)
    return in_slices(os.fstat(fd).st_size, drafting.drafts_of, drafting)
