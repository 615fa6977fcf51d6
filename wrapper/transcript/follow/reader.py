"""Reads one growing file, and finds its place again when that is truncated, rewritten, replaced or moved."""

import contextlib
import errno
import os
import stat
import time
from collections.abc import AsyncIterator

from aiofiles.os import wrap
from msgspec.structs import replace

from wrapper.protocol.events import StreamEvent
from wrapper.transcript.follow.position import Edges, Position, read_at
from wrapper.transcript.follow.side_files import SideFiles
from wrapper.transcript.parse.lines import READ_BYTES, Lines, lines_of
from wrapper.transcript.parse.memory import Memory
from wrapper.transcript.parse.parser import Parser, agent_of
from wrapper.transcript.parse.turn_parser import IsOld, TurnOf, TurnParser


class Ledger:
    """The position of every file, and which of them were reached by an earlier process."""

    def __init__(self, positions: dict[str, Position]) -> None:
        self.positions = positions
        self.inherited = set(positions)

    async def relatives(self, path: str, fd: int) -> dict[str, Position]:
        """This path's position, and those of the files that it may be under another name."""
        name, inode = os.sep + os.path.basename(path), os.fstat(fd).st_ino
        return {
            other: position
            for other, position in list(self.positions.items())
            if other.endswith(name) or (position.inode == inode and await position.fits(fd))
        }


class Reader:
    """`read` may wait, and loses nothing when cancelled. `parse` takes its result, and never waits."""

    def __init__(
        self, path: str, ledger: Ledger, memory: Memory, turn_of: TurnOf, is_old: IsOld, *, debug: bool
    ) -> None:
        self.path = path
        self.parser = TurnParser(memory, turn_of, is_old=is_old, agent_id=agent_of(path), debug=debug)
        self.identity: tuple[int, int] | None = None  # Of the open file.
        self.behind = False
        self.active_at = time.monotonic()
        self._ledger, self._memory = ledger, memory
        self._fd: int | None = None
        self._last_seen = (0, 0, 0)
        self._lines = Lines()
        self._side_files = SideFiles(path)
        self._abandoned: list[bytes | int] = []
        self._read = self._parsed = Edges()  # They differ by the partial line.
        self._position = ledger.positions.get(path, Position())
        self.parser.resume(self._position.context)

    def position(self) -> Position:
        return replace(self._position, context=self.parser.context())

    def unread_bytes(self) -> int:
        return 0 if self._fd is None else max(0, os.fstat(self._fd).st_size - self._read.offset)

    def looks_unchanged(self) -> bool:
        """Cheaper than `read`, for polls."""
        with contextlib.suppress(OSError):
            if self._fd is not None:
                status = os.stat(self.path)
                return (status.st_ino, status.st_size, status.st_mtime_ns) == self._last_seen
        return False

    def close(self) -> None:
        """A partial line is read again if the file is opened again."""
        if self._fd is not None:
            os.close(self._fd)
        self._fd = self.identity = None
        self._lines, self._read = Lines(), self._parsed

    async def read(self) -> bytes:
        """The next bytes, if any. Sets `behind` when there may be more."""
        self.behind = False
        if self._fd is None and not await self._open():
            return b""
        assert self._fd is not None
        status = os.fstat(self._fd)
        wanted = min(status.st_size - self._read.offset, READ_BYTES)
        chunk, edges = await read_at(self._fd, self._read.offset, max(wanted, 0))
        if edges != self._read:
            await self._find_place(self._fd)
            self.behind = True
            return b""
        chunk, names = self._side_files.first_named(self._read.tail.rpartition(b"\n")[2], chunk)
        if names:
            self._side_files.keep(await wrap(self._side_files.read)(names))
        if self.unread_bytes() > len(chunk):
            self.behind = True
        elif self._is_replaced():
            self.behind = bool(chunk) or await self._open() or self.behind
        self._last_seen = (status.st_ino, status.st_size, status.st_mtime_ns)
        return chunk

    def parse(self, chunk: bytes, *, release: bool = False, finish: bool = False) -> list[StreamEvent]:
        """`release` ends the held messages, and `finish` gives up on a partial line or message."""
        framed, self._abandoned = [*self._abandoned, *self._lines.runs(chunk)], []
        if chunk:
            self.active_at = time.monotonic()
            if whole := chunk.rfind(b"\n") + 1:
                self._reach(self._read.after(chunk, whole))
            self._read = self._read.after(chunk, len(chunk))
        if finish and self._lines.partial_bytes:
            framed += self._lines.finish()
            self._reach(self._read)
        if not (framed or finish or (release and self.parser.holding)):
            return []
        return self._side_files.attach(self.parser.parse(framed, release=release, finish=finish))

    def release(self, *, unfinished: bool) -> list[StreamEvent]:
        return self.parser.parse([], release=True, finish=unfinished)

    def _reach(self, edges: Edges) -> None:
        self._parsed = edges
        self._position = Position(edges.offset, edges.checksum(), self.identity[1] if self.identity else 0)

    def _is_replaced(self) -> bool:
        try:
            status = os.stat(self.path)
        except FileNotFoundError:
            return False  # If it was moved, its writer may go on.
        return (status.st_dev, status.st_ino) != self.identity

    async def _open(self) -> bool:
        try:
            # Opening a FIFO or a device has effects of its own, so look before as well as after.
            _require_regular(os.stat(self.path))
            fd = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        except FileNotFoundError:
            return False
        try:
            status = os.fstat(fd)
            _require_regular(status)
            await self._find_place(fd)
        except BaseException:
            os.close(fd)
            raise
        if self._fd is not None:
            os.close(self._fd)
        self._fd, self.identity = fd, (status.st_dev, status.st_ino)
        self._reach(self._parsed)
        return True

    async def _find_place(self, fd: int) -> None:
        """Moves to the end of what has been delivered of this content, under any name."""
        known = await self._ledger.relatives(self.path, fd)
        own = known.get(self.path)
        inherited = not self._ledger.inherited.isdisjoint(known)
        fitting = [position for position in known.values() if await position.fits(fd)]
        start = max(fitting, key=lambda position: (position.offset, position is own), default=Position())
        furthest = max(known.values(), key=lambda position: position.offset, default=start)
        if furthest.offset > start.offset and (inherited or self._memory.has_forgotten):
            # The content changed, and memory cannot tell which records are new.
            offset = await _end_of_record(fd, furthest.context.last_uuid)
            if offset > start.offset:
                start = replace(furthest, offset=offset)
        if inherited:
            silent = Parser(self._memory)
            async for framed in _lines_of(fd, start.offset):
                silent.parse(framed)
        partial_survives = (await read_at(fd, self._read.offset))[1] == self._read
        _, edges = await read_at(fd, start.offset)

        self._ledger.inherited.discard(self.path)
        if not partial_survives:
            self._abandoned += self._lines.finish()
        self._lines, self._read = Lines(), edges
        self._reach(edges)
        if start is own:
            return
        if len(fitting) < len(known):
            self.parser.rewind()
        if start.offset:
            # The file that this position belongs to still owes its held events.
            owed = tuple(held.message_id for held in start.context.held)
            self.parser.resume(replace(start.context, held=(), ended=start.context.ended + owed))


def _require_regular(status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "Not a regular file")


async def _lines_of(fd: int, end: int) -> AsyncIterator[list[bytes | int]]:
    lines = Lines()
    for offset in range(0, end, READ_BYTES):
        chunk, _ = await read_at(fd, offset, min(READ_BYTES, end - offset))
        yield lines_of(lines.runs(chunk))
    yield lines.finish()


async def _end_of_record(fd: int, uuid: str) -> int:
    """The offset after the record with this uuid, or 0."""
    if not uuid:
        return 0
    quoted, offset = f'"{uuid}"'.encode(), 0
    async for framed in _lines_of(fd, os.fstat(fd).st_size):
        for line in framed:
            offset += line if isinstance(line, int) else len(line)
            if isinstance(line, bytes) and quoted in line and _uuid_of(line) == uuid:
                return offset
    return 0


def _uuid_of(line: bytes) -> str:
    parser = Parser(Memory())
    parser.parse([line])
    return parser.context().last_uuid
