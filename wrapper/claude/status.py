"""Follows claude's status file: the one signal for an open dialog, and for an end that fires no hook."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from wrapper.base.watch import Watcher
from wrapper.claude.home import Home
from wrapper.claude.running import read_status
from wrapper.claude.signals import Status
from wrapper.terminal.child import Child
from wrapper.terminal.tree import family


class StatusFile:
    def __init__(self, home: Home, child: Child) -> None:
        self.version = ""
        self.pid = 0  # claude's own, where the binary is a script that starts it
        self._home = home
        self._pid = child.pid
        self._launched_at = child.started_at
        self._path: Path | None = None
        self._seen = ("", 0.0)

    async def follow(self, on_change: Callable[[Status], None]) -> None:
        with Watcher() as watcher:
            watcher.watch(self._home.sessions)
            while True:
                await watcher.changed()
                if status := self.poll():
                    on_change(status)

    def poll(self) -> Status | None:
        """The status, if it is news."""
        self._path = self._path or self._find()
        found = self._path and read_status(self._path)
        if not found or not found.status or (found.status, found.updated_at) == self._seen:
            return None
        self.version = found.version
        self.pid = found.pid
        self._seen = (found.status, found.updated_at)
        age = time.time() - found.updated_at if found.updated_at else 0
        return Status(found.mode, max(age, 0))

    def _find(self) -> Path | None:
        for pid in self._pids():
            path = self._home.status_file(pid)
            # Containers reuse pids, so a killed claude's file can have the right name.
            if (found := read_status(path)) and found.started_at >= self._launched_at:
                return path
        return None

    def _pids(self) -> Iterator[int]:
        """The binary may be a launcher script, with claude as its child. Finding those reads all of /proc."""
        yield self._pid
        yield from (process.pid for process in family(self._pid)[1:])
