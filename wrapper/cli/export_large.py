"""`ccw export` on a large saved file, which several processes share."""

import os
from itertools import chain, islice, repeat

import msgspec

from wrapper.base.runners import Slice, in_slices
from wrapper.cli.exporting import Export, sift
from wrapper.rationale import Stats
from wrapper.transcript.follow.stream import runs_between


class _SharedExport:
    def __init__(self, job: Export) -> None:
        self._job, self._memory = job, job.redactor.memory
        self._memory.news()
        self._note_sizes()

    def changes(self) -> bytes:
        reader = self._job.reader
        grown = [
            list(islice(reversed(found), len(found) - size))
            for found, size in zip(self._sets(), chain(self._sizes, repeat(0)), strict=False)
        ]
        header = self._job.root, reader.session_id, reader.timestamp, reader.is_subagent_file
        changes = msgspec.msgpack.encode((header, reader.stats, grown, self._memory.news()))
        self._note_sizes()
        return changes

    def follow(self, changes: bytes) -> None:
        reader = self._job.reader
        header, stats, grown, remembered = msgspec.msgpack.decode(changes)
        reader.stats = Stats(**stats)
        root, reader.session_id, reader.timestamp, reader.is_subagent_file = header
        if root != self._job.root:
            self._job.set_root(root)
        for found, new in zip(self._sets(), grown, strict=True):
            found.update(dict.fromkeys(new))
        self._memory.follow(remembered)
        self._note_sizes()

    def _sets(self) -> list[dict[str, None]]:
        """They only grow, so what is new is at their ends."""
        return [self._job.reader.kept_ids, *(found for each in self._job.harvests for found in each.found)]

    def _note_sizes(self) -> None:
        self._sizes = list(map(len, self._sets()))


def export_shared(fd: int, job: Export) -> None:
    def work(part: Slice) -> None:
        batch = sift(runs_between(fd, part.start, part.stop))
        with part.baton:
            job.take(batch)
            if part.is_last:
                job.finish()

    in_slices(os.fstat(fd).st_size, work, _SharedExport(job))
