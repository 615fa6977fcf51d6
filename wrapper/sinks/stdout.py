"""Prints the journal's events, with ccw's own log lines in their places among them."""

import contextlib
import os
import select
from collections import deque
from functools import partial
from typing import Any

import structlog

from wrapper.base.stdio import write_all
from wrapper.base.threads import off_loop
from wrapper.config.settings import Settings
from wrapper.feed.deltas import Reader
from wrapper.feed.formats import shows_live_words, stdout_format
from wrapper.feed.live import Feed
from wrapper.feed.logs import route_logs
from wrapper.feed.renderer import Renderer
from wrapper.store.history import MOVED_AT
from wrapper.store.journal import Journal

MAX_WAITING_LOGS = 1000
MAX_HELD_WARNINGS = 20

log = structlog.get_logger()


class Printer:
    def __init__(self, settings: Settings, renderer: Renderer, journal: Journal) -> None:
        self._renderer = renderer
        self._format = stdout_format(settings)
        self._shows_live_words = journal.printing and shows_live_words(settings)
        self._logs: deque[tuple[int, bytes]] = deque()  # each with the event that it follows
        self._logs_dropped = 0
        self._held_warnings: deque[bytes] = deque(maxlen=MAX_HELD_WARNINGS)  # while stdout is not ours
        self._writing = False
        self._journal = journal
        route_logs(settings.log_level, self._log)

    @property
    def lag(self) -> int:
        return max(self._journal.last_seq - self._journal.printed_seq, 0)

    async def run(self, feed: Feed) -> None:
        with feed.live(deltas=self._shows_live_words, output=self._shows_live_words) as live:
            await self._print(live)

    async def _print(self, live: Reader) -> None:
        journal = self._journal
        while journal.printing:
            await journal.changed.until(lambda: self._logs or self.lag or live.waiting)
            printed = journal.printed_seq
            chunk = journal.read(printed)
            # The numbers that a move to another machine skips were no events of this one.
            missing = chunk.first_seq - 1 - max(printed, journal.counters.get(MOVED_AT, 0)) if chunk else 0
            if missing > 0:
                log.error("events were lost before stdout took them", after_seq=printed, count=missing)
            words = b"".join(live.take(journal.last_seq))
            data = self._format(words + self._logs_through(printed) + (chunk.lines if chunk else b""))
            self._writing = True
            try:
                # From a thread, as a write to a full pipe would freeze the loop, and cannot be cancelled.
                await off_loop(partial(write_all, data))
                if chunk:
                    journal.mark_printed(chunk)
            except OSError as error:
                journal.printing = False
                _complain(
                    f"cannot write to stdout ({error.strerror}); events go on to the journal and the API"
                )
            self._writing = False
            journal.commit()

    async def flush(self) -> None:
        journal = self._journal
        await journal.changed.until(
            lambda: not (journal.printing and (self._writing or self._logs or self.lag))
        )

    def close(self) -> None:
        if self._journal.printing and self.lag:
            _complain(f"stdout is blocked: {self.lag} events wait in the journal for the next start")
        for line in self._held_warnings:
            _complain(self._format(line).decode().rstrip())

    def _log(self, entry: dict[str, Any]) -> None:
        if not self._journal.printing:
            if entry["level"] in ("warning", "error"):
                self._held_warnings.append(self._renderer.log(entry))
        elif len(self._logs) >= MAX_WAITING_LOGS:
            self._logs_dropped += 1
        else:
            self._logs.append((self._journal.last_seq, self._renderer.log(entry)))
            self._journal.changed.notify()

    def _logs_through(self, seq: int) -> bytes:
        lines = []
        while self._logs and self._logs[0][0] <= seq:
            lines.append(self._logs.popleft()[1])
        if self._logs_dropped and not self._logs:
            dropped, self._logs_dropped = self._logs_dropped, 0
            log.warning("log lines were dropped while stdout was blocked", count=dropped)
        return b"".join(lines)


def _complain(message: str) -> None:
    """For when stdout is no use. stderr may be the same full pipe, so this never waits for it."""
    with contextlib.suppress(OSError, ValueError):
        if select.select([], [2], [], 0)[1]:
            os.write(2, f"ccw: {message}\n".encode(errors="replace")[: select.PIPE_BUF])
