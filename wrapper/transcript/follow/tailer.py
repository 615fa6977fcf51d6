"""Follows a session's transcript and its subagents' files, and delivers each event once.

The watcher's reports make files due. Each round reads a bounded piece of some due files, and delivers their
events as one batch, together with the positions behind them. Nothing waits between parsing and delivering,
so a cancellation can neither lose an event nor double one.
"""

import contextlib
import heapq
import math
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
from wrapper.transcript.follow.position import Position, Positions
from wrapper.transcript.follow.reader import FileReader
from wrapper.transcript.follow.sessions import Found, Sessions, list_subagents
from wrapper.transcript.parse.facts import Fact, Ruling
from wrapper.transcript.parse.lines import HOLD_SECONDS, READ_BYTES
from wrapper.transcript.parse.memory import ParserMemory
from wrapper.transcript.parse.parser import agent_of
from wrapper.transcript.parse.turn_parser import IsOld, Spent, TurnOf

MAX_OPEN_FILES = 32
IDLE_SECONDS = 30  # A file that is quiet for so long is closed, unless it is the session's own.
_FILES_PER_BATCH = 16  # A batch holds up the event loop, so hundreds of subagents must not share one.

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
        prepare: Callable[[list[list[StreamEvent]]], Awaitable[None]] | None = None,
        turn_of: TurnOf = lambda *_: "",
        is_old: IsOld = lambda *_: False,
        positions: Mapping[str, Position] = {},
        subagents: bool = True,
        debug: bool = True,
    ) -> None:
        """`room` is awaited before each read, and `prepare` with its events before they are delivered.

        `prepare` must shield itself from cancellation. Without `debug`, most events of that level are never
        made.
        """
        self._debug = debug
        self._is_old = is_old
        self._deliver = deliver
        self._room = room
        self._prepare = prepare
        self._turn_of = turn_of
        self._positions = Positions(dict(positions))
        self._memory = ParserMemory()
        self._watcher = Watcher()
        self._sessions = Sessions(self._watcher, subagents=subagents)
        self._readers: dict[str, FileReader] = {}
        self._due: dict[str, int] = {}  # The files to read, each with its session's rank.
        self._failing: set[str] = set()  # The files whose failure has been logged.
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
        files, _ = list_subagents(main)
        with contextlib.suppress(OSError):
            files[main] = os.stat(main)
        self._mark_due(dict(files))
        for path in (main, *files):
            # A file that has not grown can still owe a `message_end`.
            if self._positions.position_of(path).context.held:
                self._due[path] = 0

    def last_record(self, transcript: Path) -> str:
        """The uuid of the last one that has been delivered, or ""."""
        return self._positions.position_of(os.path.realpath(transcript)).context.last_uuid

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
                    has_work = bool(self._due)
                    if has_work:
                        await self._room()
                    async with self._reading:
                        if has_work:
                            await self._read(self._due)
                        # The waits may have been long, and a file must still be quiet now.
                        self._note(self._watcher.take() or set())
                        self._finish_quiet_files()
                    changes = set() if self._due else await self._wait()
        finally:
            self._running = False
            if not self._reading.locked():  # Or else a drain is reading, and closes them after it.
                self._close()

    async def drain(self, *, final: bool = False, ends_unfinished: bool = True) -> None:
        """Delivers all that is on disk now, with every held `message_end`.

        `final` says that the writer is dead, so a partial last line is delivered too.
        Without `ends_unfinished`, a message that has no stop reason stays open.
        """
        async with self._reading:
            try:
                self._note(self._watcher.take(), thorough=True)
                if final:  # There is no later chance, so the watcher is not trusted.
                    self._note(None, thorough=True)
                # A budget for each file, so that a writer that never pauses cannot hold this up.
                budgets = {path: self._unread_bytes(path) + _size(path) for path in self._due}
                while budgets:
                    await self._room()
                    sizes = await self._read(budgets, release=True, finish=final)
                    for path, size in sizes.items():
                        budgets[path] -= size
                        if path not in self._due or budgets[path] < 0:
                            del budgets[path]
                    self._retire()
                self._release(self._readers.values(), unfinished=ends_unfinished)
            finally:
                if not self._running:
                    self._close()
                elif self._due:
                    self._watcher.wake()

    def _note(self, changes: set[Path] | None, *, thorough: bool = False) -> None:
        """Takes the watcher's report, which is None when it does not know what has changed."""
        found = self._sessions.look(changes, thorough=thorough)
        for path, reader in self._readers.items():
            if thorough or (changes is None and not reader.looks_unchanged()):
                found[path] = None
        current = self._sessions.current
        if current and current not in self._readers:
            found[current] = None
        self._mark_due(found)

    def _mark_due(self, found: Found) -> None:
        def main_first_then_oldest(path: str) -> tuple[bool, float, str]:
            status = found[path]
            return bool(agent_of(path)), status.st_mtime if status else 0, path

        changed = [path for path, status in found.items() if not self._is_delivered(path, status)]
        for path in sorted(changed, key=main_first_then_oldest):
            self._due[path] = self._sessions.rank(path)
            if path in self._readers:
                self._readers[path].behind = True  # A read that is under way may have missed this.

    def _is_delivered(self, path: str, status: os.stat_result | None) -> bool:
        position = self._positions.by_path.get(path)
        if status is None or position is None:
            return False
        return status.st_size == position.offset and status.st_ino == position.inode

    async def _wait(self) -> set[Path] | None:
        """Waits for a change, or until a held `message_end` is due."""
        holding_since = [reader.active_at for reader in self._readers.values() if reader.parser.holding]
        release_at = min(holding_since, default=math.inf) + HOLD_SECONDS
        with anyio.move_on_after(release_at - time.monotonic()):
            return await self._watcher.changed()
        return None

    async def _read(
        self, paths: Iterable[str], *, release: bool = False, finish: bool = False
    ) -> dict[str, int]:
        """Delivers one batch from the oldest session among these files. Returns the bytes read of each."""
        ranks = {path: self._due[path] for path in paths}
        oldest = min(ranks.values(), default=0)
        chunks = await self._read_chunks([path for path, rank in ranks.items() if rank == oldest])
        if any(chunks.values()):
            self._release_sessions_before(oldest)
        parsed = {}
        for reader, chunk in chunks.items():
            if reader.behind:
                parsed[reader] = reader.parse(chunk)
            else:
                del self._due[reader.path]
                parsed[reader] = reader.parse(chunk, release=release, finish=finish)
        if self._prepare:
            await self._prepare(list(parsed.values()))
        self._hand_over(parsed)
        return {reader.path: len(chunk) for reader, chunk in chunks.items()}

    async def _read_chunks(self, paths: list[str]) -> dict[FileReader, bytes]:
        """The next chunk of as many of these files as fit in a batch."""
        chunks: dict[FileReader, bytes] = {}
        for path in paths[:_FILES_PER_BATCH]:
            if path not in self._readers:
                self._readers[path] = FileReader(
                    path, self._positions, self._memory, self._turn_of, self._is_old, debug=self._debug
                )
            reader = self._readers[path]
            chunks[reader] = await self._read_one(reader)
            if sum(map(len, chunks.values())) >= READ_BYTES:
                break
        return chunks

    def _release_sessions_before(self, rank: int) -> None:
        """What an earlier conversation holds back must leave ahead of a later one's events."""
        holding = [reader for reader in self._readers.values() if reader.parser.holding]
        self._release(
            reader
            for reader in holding
            if reader.path not in self._due and self._sessions.rank(reader.path) < rank
        )

    async def _read_one(self, reader: FileReader) -> bytes:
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

    def _release(self, readers: Iterable[FileReader], *, unfinished: bool = False) -> None:
        """Delivers their held `message_end`s. With `unfinished`, also of messages with no stop reason."""
        released = {}
        for reader in readers:
            if reader.parser.holding or (unfinished and reader.parser.mid_message):
                released[reader] = reader.release(unfinished=unfinished)
        self._hand_over(released)

    def _hand_over(self, parsed: dict[FileReader, list[StreamEvent]]) -> None:
        batch = Batch(_merged(parsed.values()), spent=[], facts=[], positions={})
        for reader, events in parsed.items():
            gathered = reader.parser.take_gathered()
            batch.spent += gathered.spent
            batch.facts += gathered.facts
            batch.folders |= gathered.folders
            position = reader.position()
            if position == self._positions.position_of(reader.path):
                continue
            self._positions.by_path[reader.path] = position
            # While old records are being skipped, the stored position is the better one to restart from.
            is_skipping = reader.parser.rereading and reader.behind and not events
            if not is_skipping:
                batch.positions[reader.path] = position
        if batch.events or batch.positions:
            self._deliver(batch)

    def _finish_quiet_files(self) -> None:
        since = time.monotonic() - HOLD_SECONDS
        quiet = [reader for reader in self._readers.values() if reader.active_at <= since]
        self._release(reader for reader in quiet if reader.path not in self._due)
        self._retire()

    def _retire(self) -> None:
        """Closes the idle files, and the quietest of too many. Their positions are enough to go on from."""
        since = time.monotonic() - IDLE_SECONDS
        for reader in sorted(self._readers.values(), key=attrgetter("active_at")):
            has_too_many = len(self._readers) > MAX_OPEN_FILES
            if not has_too_many and reader.active_at > since:
                break
            if reader.path == self._sessions.current or reader.path in self._due:
                continue
            if reader.parser.mid_message and not has_too_many:
                continue  # One block of a message can take minutes to stream.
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
        return max(0, _size(path) - self._positions.position_of(path).offset)


def _merged(streams: Iterable[list[StreamEvent]]) -> list[StreamEvent]:
    """By time, but each file keeps its own order, even where its timestamps step back or are missing."""
    return list(heapq.merge(*streams, key=attrgetter("ts")))


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0
