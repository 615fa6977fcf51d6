"""Reads one growing file, and finds its place again when that is truncated, rewritten, replaced or moved."""

import errno
import os
import stat
import time

from aiofiles.os import wrap
from msgspec.structs import replace

from wrapper.protocol.events import StreamEvent
from wrapper.transcript.follow.position import Edges, Position, Positions, edges_at, read_at
from wrapper.transcript.follow.rereading import end_of_record, remember_records
from wrapper.transcript.follow.side_files import SideFiles
from wrapper.transcript.parse.lines import READ_BYTES, Lines
from wrapper.transcript.parse.memory import ParserMemory
from wrapper.transcript.parse.parser import agent_of
from wrapper.transcript.parse.turn_parser import IsOld, TurnOf, TurnParser


class FileReader:
    """`read` may wait, and loses nothing when cancelled. `parse` takes its result, and never waits."""

    def __init__(
        self,
        path: str,
        positions: Positions,
        memory: ParserMemory,
        turn_of: TurnOf,
        is_old: IsOld,
        *,
        debug: bool,
    ) -> None:
        self.path = path
        self.parser = TurnParser(memory, turn_of, is_old=is_old, agent_id=agent_of(path), debug=debug)
        self.identity: tuple[int, int] | None = None  # The device and inode of the open file.
        self.behind = False  # Whether there may be more to read.
        self.active_at = time.monotonic()
        self._positions = positions
        self._memory = memory
        self._fd: int | None = None
        self._last_seen: tuple[int, int, int] | None = None
        self._lines = Lines()
        self._side_files = SideFiles(path)
        self._abandoned: list[bytes | int] = []  # A partial line that a rewrite has made final.
        self._read = Edges()
        self._parsed = Edges()  # It is behind `_read` by the partial line.
        self._position = positions.position_of(path)
        self.parser.resume(self._position.context)

    def position(self) -> Position:
        return replace(self._position, context=self.parser.context())

    def unread_bytes(self) -> int:
        if self._fd is None:
            return 0
        return max(0, os.fstat(self._fd).st_size - self._read.offset)

    def looks_unchanged(self) -> bool:
        """It is cheaper than `read`, for polls."""
        try:
            return self._fd is not None and _outline(os.stat(self.path)) == self._last_seen
        except OSError:
            return False

    def close(self) -> None:
        """A partial line is read again if the file is opened again."""
        if self._fd is not None:
            os.close(self._fd)
        self._fd = None
        self.identity = None
        self._lines = Lines()
        self._read = self._parsed

    async def read(self) -> bytes:
        """The next bytes, if any. Sets `behind` when there may be more."""
        self.behind = False
        if self._fd is None:
            await self._open()
        if self._fd is None:
            return b""
        status = os.fstat(self._fd)
        wanted = min(status.st_size - self._read.offset, READ_BYTES)
        chunk, edges = await read_at(self._fd, self._read.offset, max(wanted, 0))
        if edges != self._read:  # The file was truncated or rewritten in place.
            await self._find_place(self._fd)
            self.behind = True
            return b""
        chunk = await self._load_side_files(chunk)
        if await self._has_more_after(chunk):
            self.behind = True
        self._last_seen = _outline(status)
        return chunk

    async def _has_more_after(self, chunk: bytes) -> bool:
        if self.unread_bytes() > len(chunk):
            return True
        if not self._is_replaced():
            return False
        # The old file is read to its end before the one that has taken its name is opened.
        return bool(chunk) or await self._open()

    def parse(self, chunk: bytes, *, release: bool = False, finish: bool = False) -> list[StreamEvent]:
        """`release` ends the held messages, and `finish` gives up on a partial line or message."""
        runs = [*self._abandoned, *self._lines.runs(chunk)]
        self._abandoned = []
        if chunk:
            self.active_at = time.monotonic()
            whole_lines = chunk.rfind(b"\n") + 1
            if whole_lines:
                self._reach(self._read.after(chunk, whole_lines))
            self._read = self._read.after(chunk, len(chunk))
        if finish and self._lines.partial_bytes:
            runs += self._lines.finish()
            self._reach(self._read)
        must_release = release and self.parser.holding
        if not (runs or finish or must_release):
            return []
        return self._side_files.attach(self.parser.parse(runs, release=release, finish=finish))

    def release(self, *, unfinished: bool) -> list[StreamEvent]:
        """Ends the held messages. With `unfinished`, also those that have no stop reason yet."""
        return self.parser.parse([], release=True, finish=unfinished)

    async def _load_side_files(self, chunk: bytes) -> bytes:
        """Returns the chunk only as far as the line whose side files are now loaded."""
        begun_line = self._read.tail.rpartition(b"\n")[2]
        chunk, names = self._side_files.first_named(begun_line, chunk)
        if names:
            self._side_files.keep(await wrap(self._side_files.read)(names))
        return chunk

    def _reach(self, edges: Edges) -> None:
        self._parsed = edges
        inode = self.identity[1] if self.identity else 0
        self._position = Position(edges.offset, edges.checksum(), inode)

    def _is_replaced(self) -> bool:
        try:
            status = os.stat(self.path)
        except FileNotFoundError:
            return False  # If it was moved, its writer may go on.
        return (status.st_dev, status.st_ino) != self.identity

    async def _open(self) -> bool:
        """Returns False, and keeps any file that is open, if nothing is at the path."""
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
        self._fd = fd
        self.identity = (status.st_dev, status.st_ino)
        self._reach(self._parsed)
        return True

    async def _find_place(self, fd: int) -> None:
        """Moves to the end of what has been delivered of this content, under any name."""
        known = await self._positions.relatives(self.path, fd)
        own = known.get(self.path)
        is_inherited = not self._positions.inherited.isdisjoint(known)
        fitting = [position for position in known.values() if await position.fits(fd)]
        # Of two that are equally far, this path's own is better, as the parser is already in its state.
        start = max(fitting, key=lambda position: (position.offset, position is own), default=Position())
        furthest = max(known.values(), key=lambda position: position.offset, default=start)
        if furthest.offset > start.offset and (is_inherited or self._memory.has_forgotten):
            # The content has changed, and memory cannot tell which records are new. The last uuid can.
            offset = await end_of_record(fd, furthest.context.last_uuid)
            if offset > start.offset:
                start = replace(furthest, offset=offset)
        if is_inherited:
            await remember_records(fd, start.offset, self._memory)
        partial_line_survives = await edges_at(fd, self._read.offset) == self._read
        edges = await edges_at(fd, start.offset)

        # Nothing waits from here on, so a cancellation cannot leave the move half done.
        self._positions.inherited.discard(self.path)
        if not partial_line_survives:
            self._abandoned += self._lines.finish()
        self._lines = Lines()
        self._read = edges
        self._reach(edges)
        if start is not own:
            self._take_over(start, may_repeat=len(fitting) < len(known))

    def _take_over(self, start: Position, *, may_repeat: bool) -> None:
        """Puts the parser into the state of a position that it did not reach itself."""
        if may_repeat:
            self.parser.rewind()
        if start.offset:
            # The reader that this position belongs to still owes its held events, so they count as ended.
            owed = tuple(held.message_id for held in start.context.held)
            self.parser.resume(replace(start.context, held=(), ended=start.context.ended + owed))


def _outline(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _require_regular(status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "Not a regular file")
