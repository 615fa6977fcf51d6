"""The lines of a file or a pipe, read once to its end, for `ccw tail` and `ccw export`."""

import asyncio
import contextlib
import errno
import os
import select
from collections.abc import Iterator

from aiofiles.os import wrap

from wrapper.transcript.lines import HOLD_SECONDS, READ_BYTES, Lines
from wrapper.transcript.position import EDGE_BYTES
from wrapper.transcript.side_files import SideFiles

_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_read = wrap(os.read)


def read_lines(fd: int, side_files: SideFiles | None = None) -> Iterator[tuple[list[bytes | int], bool]]:
    """Lines as they arrive, and whether the input has ended or gone quiet after them."""
    lines, begun = Lines(), b""
    with contextlib.closing(asyncio.new_event_loop()) as loop:

        def read(patience: float | None) -> bytes | None:
            # A pipe is waited for here, where Ctrl-C can end the wait, and not in aiofiles' thread.
            ready = select.select([fd], [], [], patience)[0]
            return loop.run_until_complete(_read(fd, 4 * READ_BYTES)) if ready else None

        chunk = read(None)
        if chunk and chunk.startswith(_UTF16_MARKS):
            raise OSError(errno.EILSEQ, "the transcript is saved as UTF-16: save it as UTF-8")
        framed: list[bytes | int] = []
        while chunk:
            start = 0
            while piece := chunk[start : start + READ_BYTES]:
                yield framed, False
                if side_files:
                    piece, names = side_files.first_named(begun, piece)
                    begun = (begun + piece[-EDGE_BYTES:])[-EDGE_BYTES:].rpartition(b"\n")[2]
                    if names:
                        loop.run_until_complete(side_files.load(names))
                framed = lines.feed(piece)
                start += len(piece)
            # Looking ahead keeps the last lines and the end together.
            if (chunk := read(0)) is None:
                yield framed, False
                framed = []
                if (chunk := read(HOLD_SECONDS)) is None:
                    yield [], True
                    chunk = read(None)
        yield framed + lines.finish(), True
