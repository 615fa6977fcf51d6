"""How far a file has been delivered, and how to tell that it is still the same file."""

import os
import zlib

from aiofiles.os import wrap
from msgspec import Struct

from wrapper.transcript.parse.lines import EDGE_BYTES
from wrapper.transcript.parse.parser import Context


class Edges(Struct, frozen=True):
    """The first and last bytes before an offset. Content identifies a file: it may be copied or rewritten."""

    offset: int = 0
    head: bytes = b""
    tail: bytes = b""

    def after(self, chunk: bytes, length: int) -> "Edges":
        """The edges once the first `length` bytes of the next chunk are read too."""
        head = self.head + chunk[: min(length, EDGE_BYTES - len(self.head))]
        tail = self.tail + chunk[max(0, length - EDGE_BYTES) : length]
        return Edges(self.offset + length, head, tail[-EDGE_BYTES:])

    def checksum(self) -> int:
        return zlib.crc32(self.tail, zlib.crc32(self.head))


class Position(Struct, frozen=True):
    offset: int = 0  # Always between two lines.
    checksum: int = 0
    inode: int = 0
    context: Context = Context()

    async def fits(self, fd: int) -> bool:
        return (await read_at(fd, self.offset))[1].checksum() == self.checksum


@wrap
def _read_at(fd: int, offset: int, length: int) -> tuple[bytes, Edges]:
    chunk, size = os.pread(fd, length, offset), min(offset, EDGE_BYTES)
    return chunk, Edges(offset, os.pread(fd, size, 0), os.pread(fd, size, offset - size))


async def read_at(fd: int, offset: int, length: int = 0) -> tuple[bytes, Edges]:
    """Bytes from an offset, and then the edges before it, which show a rewrite during the read.

    It takes one thread hop, and changes nothing if it is cancelled.
    """
    return await _read_at(fd, offset, length) if offset or length else (b"", Edges())
