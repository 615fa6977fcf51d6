"""Follows claude's status file: the one signal for an open dialog, and for an end that fires no hook."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from wrapper.base.watch import Watcher
from wrapper.claude.signals import Mode, Status
from wrapper.terminal.child import Child
from wrapper.terminal.tree import family

MODES: dict[str, Mode] = {"idle": "rest", "shell": "rest", "waiting": "dialog"}


class _File(msgspec.Struct, rename="camel"):
    version: str = ""
    status: str = ""
    started_at: float = 0
    status_updated_at: float = 0


class StatusFile:
    def __init__(self, folder: Path, child: Child) -> None:
        self.version = ""
        self._folder = folder
        self._pid = child.pid
        self._launched_ms = child.started_at * 1000
        self._path: Path | None = None
        self._seen = ("", 0.0)

    async def follow(self, on_change: Callable[[Status], None]) -> None:
        with Watcher() as watcher:
            watcher.watch(self._folder)
            while True:
                await watcher.changed()
                if status := self.poll():
                    on_change(status)

    def poll(self) -> Status | None:
        """The status, if it is news."""
        self._path = self._path or self._find()
        found = self._path and _read(self._path)
        if not found or not found.status or (found.status, found.status_updated_at) == self._seen:
            return None
        self.version = found.version
        self._seen = (found.status, found.status_updated_at)
        age = time.time() - found.status_updated_at / 1000 if found.status_updated_at else 0
        return Status(MODES.get(found.status, "busy"), max(age, 0))

    def _find(self) -> Path | None:
        for pid in self._pids():
            path = self._folder / f"{pid}.json"
            # Containers reuse pids, so a killed claude's file can have the right name.
            if (found := _read(path)) and found.started_at >= self._launched_ms:
                return path
        return None

    def _pids(self) -> Iterator[int]:
        """The binary may be a launcher script, with claude as its child. Finding those reads all of /proc."""
        yield self._pid
        yield from (process.pid for process in family(self._pid)[1:])


def _read(path: Path) -> _File | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=_File)
    except (OSError, ValueError):  # absent, or caught in the middle of a write
        return None
