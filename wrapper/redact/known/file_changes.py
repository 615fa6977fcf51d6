"""Notices by their stamps that files have changed, so that only those are read again."""

import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

Item = TypeVar("Item")
_Stamp = tuple[int, int, int, int]
_SECOND = 1_000_000_000  # in nanoseconds


class Changes:
    def __init__(self) -> None:
        self._stamps: dict[str, _Stamp | None] = {}
        self._settled = False
        self._cache: dict[object, list[Any]] = {}
        self._old_cache = self._cache

    def any(self) -> bool:
        """Whether anything that was watched since `begin` has changed."""
        return not self._settled or any(_stamp(path) != stamp for path, stamp in self._stamps.items())

    def unsettle(self) -> None:
        self._settled = False

    def begin(self) -> None:
        """Starts a round of reading. What this round does not ask for is forgotten."""
        self._stamps = {}
        self._settled = True
        self._old_cache = self._cache
        self._cache = {}

    def watch(self, path: Path) -> object:
        """Call this before reading, so that a write during the read shows as a change.

        What it returns is equal to what it returned before only if the file is as it was.
        """
        name = os.fspath(path)
        stamp = _stamp(name)
        if not stamp and not os.path.islink(name) and path != path.parent:
            self.watch(path.parent)  # One stat of a folder then stands for all the files that it lacks.
            return self._unsettled() if _stamp(name) else None
        self._stamps.setdefault(name, stamp)
        # A second write within one tick of the file system's clock would leave the stamp as it is.
        changed = stamp[-1] if stamp else 0
        has_fractions = changed % _SECOND != 0
        tick = _SECOND // 50 if has_fractions else 2 * _SECOND
        return self._unsettled() if abs(time.time_ns() - changed) < tick else stamp

    def cached(self, read: Callable[..., Iterable[Item]], *paths: Path) -> list[Item]:
        """What `read` gives for these paths. It is called only if one has changed, and the first exists."""
        stamps = tuple(map(self.watch, paths))
        if stamps[0] is None:
            return []
        key = (read.__name__, paths, stamps)
        self._cache[key] = self._old_cache[key] if key in self._old_cache else list(read(*paths))
        return self._cache[key]

    def _unsettled(self) -> object:
        self._settled = False
        return object()


def _stamp(path: str) -> _Stamp | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
