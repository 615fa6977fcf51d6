"""The lines of a file or a pipe, read once to its end, for `ccw tail` and `ccw export`.

Nothing else runs meanwhile, so the reads block. Loading asyncio and aiofiles would add a third to each start.
"""

import errno
import os
import select
from collections.abc import Iterator

from wrapper.transcript.lines import EDGE_BYTES, HOLD_SECONDS, READ_BYTES, Lines
from wrapper.transcript.side_files import SideFiles

_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def read_lines(fd: int, side_files: SideFiles | None = None) -> Iterator[tuple[list[bytes | int], bool]]:
    """Lines as they arrive, and whether the input has ended or gone quiet after them."""
    lines, begun = Lines(), b""

    def read(patience: float | None) -> bytes | None:
        return os.read(fd, READ_BYTES) if select.select([fd], [], [], patience)[0] else None

    chunk = read(None)
    if chunk and chunk.startswith(_UTF16_MARKS):
        raise OSError(errno.EILSEQ, "the transcript is saved as UTF-16: save it as UTF-8")
    framed: list[bytes | int] = []
    while chunk:
        while piece := chunk:
            yield framed, False
            if side_files:
                piece, names = side_files.first_named(begun, piece)
                begun = (begun + piece[-EDGE_BYTES:])[-EDGE_BYTES:].rpartition(b"\n")[2]
                if names:
                    side_files.keep(side_files.read(names))
            framed = lines.feed(piece)
            chunk = chunk[len(piece) :]
        # Looking ahead keeps the last lines and the end together.
        if (chunk := read(0)) is None:
            yield framed, False
            framed = []
            if (chunk := read(HOLD_SECONDS)) is None:
                yield [], True
                chunk = read(None)
    yield framed + lines.finish(), True
