"""Follows a session's transcript and its subagents' files, and delivers each event once."""

import contextlib
import heapq
import os
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from operator import attrgetter
from pathlib import Path

import anyio
import structlog
from anyio.lowlevel import checkpoint_if_cancelled
from msgspec import Struct

from wrapper.base.watch import Watcher
from wrapper.protocol.events import StreamEvent
from wrapper.transcript.follow.position import Position
from wrapper.transcript.follow.reader import Ledger, Reader
from wrapper.transcript.follow.sessions import Found, Sessions, list_subagents
from wrapper.transcript.parse.facts import Fact, Ruling
from wrapper.transcript.parse.lines import HOLD_SECONDS, READ_BYTES
from wrapper.transcript.parse.memory import Memory
from wrapper.transcript.parse.parser import agent_of
from wrapper.transcript.parse.turn_parser import IsOld, Spent, TurnOf

MAX_OPEN_FILES = 32
IDLE_SECONDS = 30
_FILES_PER_BATCH = 16

log = structlog.get_logger()


class Batch(Struct):
    """To be stored together: the positions lie just after these events."""

    events: list[StreamEvent]
    spent: list[Spent]
    facts: list[Fact | Ruling]
    positions: dict[str, Position]  # Of the files that moved on, by path.
    folders: set[str] = set()  # Where claude worked as it wrote the records.


class Tailer:
    def __init__(
        self,
        *,
        deliver: Callable[[Batch], None],
        room: Callable[[], Awaitable[None]] = checkpoint_if_cancelled,
        turn_of: TurnOf = lambda *_: "",
        is_old: IsOld = lambda *_: False,
        positions: Mapping[str, Position] = {},
        subagents: bool = True,
        debug: bool = True,
    ) -> None:
        """`room` is awaited before each read. Without `debug`, most events of that level are never made."""
        self._debug = debug
        self._is_old = is_old
        self._deliver, self._room, self._turn_of = deliver, room, turn_of
        self._ledger = Ledger(dict(positions))
        self._memory = Memory()
        self._watcher = Watcher()
        self._sessions = Sessions(self._watcher, subagents=subagents)
        self._readers: dict[str, Reader] = {}
        self._due: dict[str, int] = {}  # The files to read, each with its session's rank.
        self._failing: set[str] = set()
        self._reading = anyio.Lock(fast_acquire=True)
        self._followed: Path | None = None
        self._running = False

    def follow(self, path: Path) -> None:
        """Makes this the session's transcript. It need not exist yet."""
        if path != self._followed:
            self._followed = path
            self._sessions.follow(os.path.realpath(path))

    def catch_up(self, transcript: Path) -> None:
        """Reads once what an earlier process left unread of this conversation."""
        main = os.path.realpath(transcript)
        files = dict(list_subagents(main)[0])
        with contextlib.suppress(OSError):
            files[main] = os.stat(main)
        self._mark(dict(files))
        for path in (main, *files):
            if self._ledger.positions.get(path, Position()).context.held:
                self._due[path] = 0

    def end_message(self, agent_id: str) -> None:
        """Delivers the `message_end` that is held for this agent, who is known to have begun another."""
        self._release(reader for path, reader in self._readers.items() if agent_of(path) == agent_id)

    @property
    def lag_bytes(self) -> int:
        """How much is on disk and not yet read, in the files that are known to be live."""
        return sum(map(self._unread_bytes, {*self._due, *self._readers, self._sessions.current}))

    async def run(self) -> None:
        self._running = True
        try:
            with self._watcher:
                changes: set[Path] | None = None
                while True:
                    self._note(changes)
                    if has_room := bool(self._due):
                        await self._room()
                    async with self._reading:
                        if has_room:
                            await self._read(self._due)
                        # The waits may have been long, and a file must still be quiet now.
                        self._note(self._watcher.take() or set())
                        self._finish_quiet_files()
                    changes = set() if self._due else await self._wait()
        finally:
            self._running = False
            if not self._reading.locked():  # Or else a drain is reading, and closes them after it.
                self._close()

    async def drain(self, *, final: bool = False) -> None:
        """Delivers all that is on disk now, with every held `message_end`.

        `final` says that the writer is dead, so a partial last line is delivered too.
        """
        async with self._reading:
            try:
                self._note(self._watcher.take(), thorough=True)
                if final:
                    self._note(None, thorough=True)
                # A budget for each file, so that a writer that never pauses cannot hold this up.
                budgets = {path: self._unread_bytes(path) + _size(path) for path in self._due}
                while budgets:
                    await self._room()
                    for path, size in (await self._read(budgets, release=True, finish=final)).items():
                        budgets[path] -= size
                        if path not in self._due or budgets[path] < 0:
                            del budgets[path]
                    self._retire()
                self._release(self._readers.values(), unfinished=True)
            finally:
                if not self._running:
                    self._close()
                elif self._due:
                    self._watcher.wake()

    def _note(self, changes: set[Path] | None, *, thorough: bool = False) -> None:
        found = self._sessions.look(changes, thorough=thorough)
        if changes is None or thorough:
            found |= {
                path: None
                for path, reader in self._readers.items()
                if thorough or not reader.looks_unchanged()
            }
        if (current := self._sessions.current) and current not in self._readers:
            found[current] = None
        self._mark(found)

    def _mark(self, found: Found) -> None:
        changed = []
        for path, status in found.items():
            position = self._ledger.positions.get(path)
            if not (status and position) or (status.st_size, status.st_ino) != (
                position.offset,
                position.inode,
            ):
                changed.append((bool(agent_of(path)), status.st_mtime if status else 0, path))
        for *_, path in sorted(changed):
            self._due[path] = self._sessions.rank(path)
            if path in self._readers:
                self._readers[path].behind = True  # A read that is under way may have missed this.

    async def _wait(self) -> set[Path] | None:
        holding = [reader.active_at for reader in self._readers.values() if reader.parser.holding]
        with anyio.move_on_after(min(holding) + HOLD_SECONDS - time.monotonic() if holding else None):
            return await self._watcher.changed()
        return None

    async def _read(
        self, paths: Iterable[str], *, release: bool = False, finish: bool = False
    ) -> dict[str, int]:
        """Delivers one batch from the oldest session among these files. Returns the bytes read of each."""
        ranks = {path: self._due[path] for path in paths}
        oldest = min(ranks.values(), default=0)
        chunks: dict[Reader, bytes] = {}
        for path in (path for path, rank in ranks.items() if rank == oldest):
            if path not in self._readers:
                self._readers[path] = Reader(
                    path, self._ledger, self._memory, self._turn_of, self._is_old, debug=self._debug
                )
            chunks[self._readers[path]] = await self._read_one(self._readers[path])
            if len(chunks) >= _FILES_PER_BATCH or sum(map(len, chunks.values())) >= READ_BYTES:
                break
        if any(chunks.values()):
            self._release(
                reader
                for reader in self._readers.values()
                if reader.parser.holding
                and reader.path not in self._due
                and self._sessions.rank(reader.path) < oldest
            )
        for reader in chunks:
            if not reader.behind:
                del self._due[reader.path]
        self._hand_over(
            {
                reader: reader.parse(chunk)
                if reader.behind
                else reader.parse(chunk, release=release, finish=finish)
                for reader, chunk in chunks.items()
            }
        )
        return {reader.path: len(chunk) for reader, chunk in chunks.items()}

    async def _read_one(self, reader: Reader) -> bytes:
        before = reader.identity
        try:
            chunk = await reader.read()
        except OSError as error:
            # The next poll tries again.
            if reader.path not in self._failing:
                log.warning("cannot read the transcript", path=reader.path, error=error.strerror)
            self._failing.add(reader.path)
            reader.behind = False
            return b""
        self._failing.discard(reader.path)
        if reader.identity != before:
            for other in self._readers.values():
                if other is not reader and other.identity == reader.identity:
                    other.close()  # It was moved here.
        return chunk

    def _release(self, readers: Iterable[Reader], *, unfinished: bool = False) -> None:
        waiting = (r for r in readers if r.parser.holding or (unfinished and r.parser.mid_message))
        self._hand_over({reader: reader.release(unfinished=unfinished) for reader in waiting})

    def _hand_over(self, parsed: dict[Reader, list[StreamEvent]]) -> None:
        batch = Batch([], [], [], {})
        for reader, events in parsed.items():
            batch.spent += reader.parser.spent
            batch.facts += reader.parser.facts
            batch.folders.update(reader.parser.folders)
            reader.parser.spent, reader.parser.facts, reader.parser.folders = [], [], set()
            position = reader.position()
            if position == self._ledger.positions.get(reader.path, Position()):
                continue
            self._ledger.positions[reader.path] = position
            # While old records are being skipped, the stored position is the better one to restart from.
            if events or not (reader.parser.rereading and reader.behind):
                batch.positions[reader.path] = position
        # Each file keeps its own order, even where its timestamps step back or are missing.
        streams = [events for events in parsed.values() if events]
        batch.events = streams[0] if len(streams) == 1 else list(heapq.merge(*streams, key=attrgetter("ts")))
        if batch.events or batch.positions:
            self._deliver(batch)

    def _finish_quiet_files(self) -> None:
        since = time.monotonic() - HOLD_SECONDS
        self._release(r for r in self._readers.values() if r.active_at <= since and r.path not in self._due)
        self._retire()

    def _retire(self) -> None:
        """Closes the quiet files. Their positions are enough to go on from."""
        since = time.monotonic() - IDLE_SECONDS
        for reader in sorted(self._readers.values(), key=attrgetter("active_at")):
            if len(self._readers) <= MAX_OPEN_FILES and reader.active_at > since:
                break
            # One block of a message can take minutes to stream.
            is_writing = reader.parser.mid_message and len(self._readers) <= MAX_OPEN_FILES
            if reader.path != self._sessions.current and reader.path not in self._due and not is_writing:
                self._release([reader], unfinished=True)
                reader.close()
                del self._readers[reader.path]
                self._failing.discard(reader.path)

    def _close(self) -> None:
        for reader in self._readers.values():
            reader.close()

    def _unread_bytes(self, path: str) -> int:
        reader = self._readers.get(path)
        if reader and reader.identity:
            return reader.unread_bytes()
        return max(0, _size(path) - self._ledger.positions.get(path, Position()).offset)


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0
