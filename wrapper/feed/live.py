"""The running session's feed. Events go to the journal first; stdout and SSE are readers of it.

So a slow reader holds up nobody, and a `seq` that has been seen is never given to another event.
"""

import contextlib
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import structlog

from wrapper.base.wakeup import Wakeup
from wrapper.config.settings import Settings
from wrapper.feed.formats import stdout_format
from wrapper.feed.logs import route_logs
from wrapper.feed.renderer import Renderer
from wrapper.protocol.events import Event
from wrapper.sinks.stdout import Stdout, complain
from wrapper.store import journal
from wrapper.store.journal import Chunk, Journal

MAX_WAITING_LOGS = 1000
MAX_HELD_WARNINGS = 20

log = structlog.get_logger()


class Feed:
    def __init__(
        self, settings: Settings, renderer: Renderer, journal_path: Path, *, to_stdout: bool
    ) -> None:
        self.renderer = renderer
        self.changed = Wakeup()
        self.closed = False
        self._format = stdout_format(settings)
        self._printing = to_stdout
        self._logs: deque[tuple[int, bytes]] = deque()  # each with the event that it follows
        self._logs_dropped = 0
        self._held_warnings: deque[bytes] = deque(maxlen=MAX_HELD_WARNINGS)  # while stdout is not ours
        self._to_print = Wakeup()
        self._printed = Wakeup()
        self._writing = False
        route_logs(settings.log_level, self._log)

        self.journal = Journal(journal_path, lambda message, cause: log.error(message, cause=cause))
        self._counters = self.journal.counters
        self.renderer.last_seq = self._counters.get("last_seq", 0)
        # What an earlier run stored under a looser policy stays stored, and is not served by this one.
        allowed = {
            "last_full_seq": settings.stream_policy == "full",
            "last_transcript_seq": settings.log_transcript,
        }
        self._marks = ["last_seq", *(mark for mark in allowed if allowed[mark])]
        self._hidden_through = max(0 if allowed[mark] else self._counters.get(mark, 0) for mark in allowed)
        self._unprinted_bytes = self.journal.bytes_after(self._printed_seq)

    @property
    def last_seq(self) -> int:
        return self.renderer.last_seq

    @property
    def unprinted(self) -> int:
        return self.last_seq - self._printed_seq

    def emit(self, events: Sequence[Event], positions: Mapping[str, object] = {}) -> None:
        """Stores the events, the positions, and whatever was put in the journal before, as one."""
        first_seq = self.last_seq + 1
        if lines := self.renderer.render(events):
            self.journal.add_events(Chunk(first_seq, self.last_seq, lines))
            self._unprinted_bytes += len(lines)
            self._counters.update(dict.fromkeys(self._marks, self.last_seq))
        if not self._printing:
            self._counters["printed_seq"], self._unprinted_bytes = self.last_seq, 0
        self.journal.put_positions({path: msgspec.json.encode(at) for path, at in positions.items()})
        self.journal.commit()
        self._to_print.notify()
        self.changed.notify()

    async def room(self) -> None:
        """Waits while more events would push out ones that stdout has not had. The transcript keeps them."""
        await self._printed.until(lambda: self._unprinted_bytes < self._backlog_limit())

    def read(self, after: int) -> Chunk | None:
        """The next events, or None when there are none yet. History is missing if they start late."""
        if after >= self.last_seq:
            return None
        start = max(after, self._hidden_through)
        chunks = self.journal.events_after(start)
        if not chunks:
            return Chunk(self.last_seq + 1, self.last_seq, b"")
        first_seq, last_seq, lines = chunks[0]
        pieces = [lines.split(b"\n", start + 1 - first_seq)[-1] if first_seq <= start else lines]
        for chunk in chunks[1:]:
            if chunk.first_seq != last_seq + 1:
                break
            last_seq = chunk.last_seq
            pieces.append(chunk.lines)
        return Chunk(max(first_seq, start + 1), last_seq, b"".join(pieces))

    async def print_forever(self) -> None:
        with contextlib.closing(Stdout()) as stdout:
            while self._printing:
                await self._to_print.until(self._has_unprinted)
                chunk = self._next_to_print()
                lines = self._logs_through(self._printed_seq) + (chunk.lines if chunk else b"")
                self._writing = True
                if error := await stdout.write(self._format(lines)):
                    self._printing, self._unprinted_bytes = False, 0
                    complain(
                        f"cannot write to stdout ({error.strerror}); events go on to the journal and the API"
                    )
                elif chunk:
                    self._counters["printed_seq"] = chunk.last_seq
                    behind = chunk.last_seq < self.last_seq
                    self._unprinted_bytes = behind * max(0, self._unprinted_bytes - len(chunk.lines))
                    self.journal.commit()
                self._writing = False
                self._printed.notify()

    def end_streams(self) -> None:
        self.closed = True
        self.changed.notify()

    async def flush(self) -> None:
        await self._printed.until(lambda: not (self._printing and (self._writing or self._has_unprinted())))

    def close(self) -> None:
        if self._printing and self.unprinted:
            complain(f"stdout is blocked: {self.unprinted} events wait in the journal for the next start")
        self.journal.close()
        for line in self._held_warnings:
            complain(self._format(line).decode().rstrip())

    @property
    def _printed_seq(self) -> int:
        return self._counters.get("printed_seq", 0)

    def _backlog_limit(self) -> int:
        return (journal.MAX_UNSAVED_BYTES if self.journal.failing else journal.MAX_EVENT_BYTES) // 2

    def _has_unprinted(self) -> bool:
        return bool(self._logs) or self.unprinted > 0

    def _next_to_print(self) -> Chunk | None:
        chunk = self.read(self._printed_seq)
        if chunk and (missing := chunk.first_seq - self._printed_seq - 1):
            log.error("events were lost before stdout took them", after_seq=self._printed_seq, count=missing)
        return chunk

    def _logs_through(self, seq: int) -> bytes:
        lines = []
        while self._logs and self._logs[0][0] <= seq:
            lines.append(self._logs.popleft()[1])
        if self._logs_dropped and not self._logs:
            dropped, self._logs_dropped = self._logs_dropped, 0
            log.warning("log lines were dropped while stdout was blocked", count=dropped)
        return b"".join(lines)

    def _log(self, entry: dict[str, Any]) -> None:
        if self._printing and len(self._logs) >= MAX_WAITING_LOGS:
            self._logs_dropped += 1
        elif self._printing:
            self._logs.append((self.last_seq, self.renderer.log(entry)))
            self._to_print.notify()
        elif entry["level"] in ("warning", "error"):
            self._held_warnings.append(self.renderer.log(entry))
