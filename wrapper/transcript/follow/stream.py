"""The lines of a file or a pipe, read once to its end, for `ccw tail` and `ccw export`.

Nothing else runs meanwhile, so the reads block. Loading asyncio and aiofiles would add a third to each start.
"""

import errno
import os
import select
from collections.abc import Iterator

from wrapper.transcript.parse.lines import HOLD_SECONDS, READ_BYTES, Lines, Run

_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def read_runs(fd: int) -> Iterator[tuple[list[Run], bool]]:
    """Lines as they arrive, each time with whether the input has ended or gone quiet after them."""
    lines = Lines()
    _wait_for_input(fd)
    chunk = os.read(fd, READ_BYTES)
    if chunk.startswith(_UTF16_MARKS):
        raise OSError(errno.EILSEQ, "the transcript is saved as UTF-16: save it as UTF-8")
    runs: list[Run] = []
    while chunk:
        runs = lines.runs(chunk)
        if not _wait_for_input(fd, within=0):
            yield runs, False
            runs = []
            if not _wait_for_input(fd, within=HOLD_SECONDS):
                yield [], True
                _wait_for_input(fd)
        # The next chunk is read first, so that the last lines of a file come together with its end.
        chunk = os.read(fd, READ_BYTES)
        if chunk:
            yield runs, False
    yield [*runs, *lines.finish()], True


def _wait_for_input(fd: int, within: float | None = None) -> bool:
    """False if none came in time. A read alone would not wait on a pipe that was made non-blocking."""
    readable, _, _ = select.select([fd], [], [], within)
    return bool(readable)
