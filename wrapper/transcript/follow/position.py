"""How far each file has been delivered, and how to tell that it is still the same file."""

import os
import zlib

from aiofiles.os import wrap
from msgspec import Struct

from wrapper.transcript.parse.lines import EDGE_BYTES
from wrapper.transcript.parse.parser import ParserContext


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
    """It is stored in the journal, together with the events that lie before it."""

    offset: int = 0  # It is always between two lines.
    checksum: int = 0  # Of the edges at that offset.
    inode: int = 0
    context: ParserContext = ParserContext()

    async def fits(self, fd: int) -> bool:
        """Whether this file begins with the content that was delivered."""
        return (await edges_at(fd, self.offset)).checksum() == self.checksum


class Positions:
    """The position of every file, by its path."""

    def __init__(self, positions: dict[str, Position]) -> None:
        self.by_path = positions
        # An earlier process reached these, so this one does not know yet which records they held.
        self.inherited = set(positions)

    def position_of(self, path: str) -> Position:
        return self.by_path.get(path, Position())

    async def relatives(self, path: str, fd: int) -> dict[str, Position]:
        """This path's position, and those of the files that it may be under another name."""
        name = os.sep + os.path.basename(path)
        inode = os.fstat(fd).st_ino
        found = {}
        for other, position in list(self.by_path.items()):
            # The system uses an inode again after a file is deleted, so the content must match too.
            if other.endswith(name) or (position.inode == inode and await position.fits(fd)):
                found[other] = position
        return found


@wrap
def _read_at(fd: int, offset: int, length: int) -> tuple[bytes, Edges]:
    chunk = os.pread(fd, length, offset)
    size = min(offset, EDGE_BYTES)
    return chunk, Edges(offset, os.pread(fd, size, 0), os.pread(fd, size, offset - size))


async def read_at(fd: int, offset: int, length: int) -> tuple[bytes, Edges]:
    """Bytes from an offset, and then the edges before it, which show a rewrite during the read.

    It takes one thread hop, and changes nothing if it is cancelled.
    """
    if not offset and not length:
        return b"", Edges()
    return await _read_at(fd, offset, length)


async def edges_at(fd: int, offset: int) -> Edges:
    _, edges = await read_at(fd, offset, 0)
    return edges
