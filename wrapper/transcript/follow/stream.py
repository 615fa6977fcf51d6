"""The lines of a file or a pipe, read once to its end, for `ccw tail` and `ccw export`.

Nothing else runs meanwhile, so the reads block. Loading asyncio and aiofiles would add a third to each start.
"""

import errno
import os
import select
from collections.abc import Iterator

from wrapper.transcript.parse.lines import EDGE_BYTES, HOLD_SECONDS, READ_BYTES, Lines, Run

LARGE_BYTES = 8 << 20  # Below this, sharing a file among processes costs more than it saves.
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def read_runs(fd: int) -> Iterator[tuple[list[Run], bool]]:
    """Lines as they arrive, and whether the input has ended or gone quiet after them."""
    lines = Lines()
    bytes(16 * READ_BYTES)  # After freeing so large a block, glibc keeps one read's pages for the next.

    def read(patience: float | None) -> bytes | None:
        return os.read(fd, READ_BYTES) if select.select([fd], [], [], patience)[0] else None

    chunk = read(None)
    if chunk and chunk.startswith(_UTF16_MARKS):
        raise OSError(errno.EILSEQ, "the transcript is saved as UTF-16: save it as UTF-8")
    framed: list[Run] = []
    while chunk:
        yield framed, False
        framed = lines.runs(chunk)
        # Looking ahead keeps the last lines and the end together.
        if (chunk := read(0)) is None:
            yield framed, False
            framed = []
            if (chunk := read(HOLD_SECONDS)) is None:
                yield [], True
                chunk = read(None)
    yield [*framed, *lines.finish()], True


def runs_between(fd: int, start: int, stop: int) -> list[Run]:
    """The lines of a file that begin in this range."""
    lines, before = Lines(), max(start - 1, 0)
    runs = lines.runs(os.pread(fd, stop - before, before))
    if start and not runs:
        return []
    while lines.partial_bytes:
        more = os.pread(fd, min(lines.partial_bytes + EDGE_BYTES, READ_BYTES), stop)
        runs += lines.runs(more[: more.find(b"\n") + 1 or None]) if more else lines.finish()
        stop += len(more)
    return runs[1:] if start else runs
