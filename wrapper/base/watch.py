"""Wakes a task when something changes in a folder."""

import contextlib
import sys
import time
from pathlib import Path
from typing import Any, Self

import anyio

from wrapper.base import kqueue

POLL_SECONDS = 0.05
KQUEUE_POLL_SECONDS = 1.0  # for the files that it has no room to watch
# Some file systems accept a watch and never report.
SAFETY_POLL_SECONDS = 5.0

if sys.platform == "linux":
    from asyncinotify import Inotify, Mask

    _WRITES = (
        Mask.MODIFY | Mask.ATTRIB | Mask.CREATE | Mask.DELETE | Mask.MOVE | Mask.MOVE_SELF | Mask.ONLYDIR
    )
    _FOLDERS = Mask.ISDIR | Mask.IGNORED | Mask.MOVE_SELF | Mask.Q_OVERFLOW
else:
    _WRITES = 0


class Watcher:
    """A sync context manager around inotify or kqueue. It polls where those are absent or used up."""

    def __init__(self) -> None:
        self._inotify: Any = None
        self._kqueue: kqueue.Kqueue | None = None
        self._folders: set[Path] = set()
        self._watches: set[Any] = set()
        self._watched: dict[Any, list[Path]] = {}  # The folders that exist, by their watch.
        self._polling = True
        self._changes: set[Path] = set()
        self._placed_at = 0.0
        self._woken = False
        self._wait: anyio.CancelScope | None = None

    def __enter__(self) -> Self:
        with contextlib.suppress(OSError):
            if kqueue.is_available():
                self._kqueue = kqueue.Kqueue()
            elif sys.platform == "linux":
                self._inotify = Inotify(cache_size=256, sync_timeout=0)
        self._place_watches()
        return self

    def __exit__(self, *_: object) -> None:
        if self._inotify is not None:
            self._inotify.close()
        if self._kqueue:
            self._kqueue.close()
            self._kqueue = None
        self._inotify, self._watches, self._watched, self._polling = None, set(), {}, True

    def watch(self, folder: Path) -> None:
        """The folder need not exist yet."""
        if folder not in self._folders:
            self._folders.add(folder)
            self._place_watches()
            self.wake()

    def unwatch(self, folder: Path) -> None:
        if folder in self._folders:
            self._folders.remove(folder)
            self._place_watches()

    def wake(self) -> None:
        """Ends the current or the next `changed`."""
        self._woken = True
        if self._wait is not None:
            self._wait.cancel()

    async def changed(self) -> set[Path] | None:
        """Waits for a change directly in a watched folder. Returns as `take` does, and None after a poll."""
        poll = KQUEUE_POLL_SECONDS if self._kqueue else POLL_SECONDS
        try:
            with anyio.move_on_after(poll if self._polling else SAFETY_POLL_SECONDS) as self._wait:
                if self._woken or self._changes:
                    self.wake()
                if self._kqueue:  # it does not say what changed, so it only brings the next poll forward
                    await anyio.wait_readable(self._kqueue.fd)
                    if self._kqueue.take():
                        self._place_watches()
                    return None
                if self._inotify is None:
                    await anyio.sleep_forever()
                while True:
                    await anyio.wait_readable(self._inotify.fd)
                    if (paths := self.take()) != set():
                        return paths
            if self._woken:
                return self.take()
            if time.monotonic() - self._placed_at >= SAFETY_POLL_SECONDS:
                self._place_watches()
            return None
        finally:
            self._wait, self._woken = None, False

    def take(self) -> set[Path] | None:
        """What has changed since the last look, or None when that is not known. Does not wait.

        A watched folder is listed itself when it appears, or when anything in it may have changed.
        """
        if sys.platform == "linux" and self._inotify is not None:
            folders_changed = False
            for event in self._inotify:
                folders_changed |= bool(event.mask & _FOLDERS)
                if Mask.Q_OVERFLOW in event.mask:
                    self._changes |= self._folders
                elif event.name is not None:
                    self._changes.update(folder / event.name for folder in self._watched.get(event.watch, ()))
            if folders_changed:
                self._place_watches()
        paths, self._changes = self._changes, set()
        return None if self._polling else paths

    def _place_watches(self) -> None:
        """Watches each folder, or else its nearest parent. One that came or went counts as a change."""
        self._placed_at = time.monotonic()
        if self._kqueue:
            self._kqueue.place(self._folders)
        if self._inotify is None:
            return
        before, stale = self._watched, self._watches
        self._watched, self._watches, self._polling = {}, set(), False
        for folder in self._folders:
            try:
                watch, exists = self._watch_nearest(folder, stale)
            except OSError:
                self._polling = True
                continue
            self._watches.add(watch)
            if exists:
                self._watched.setdefault(watch, []).append(folder)
        for watch in stale - self._watches:
            with contextlib.suppress(OSError):  # The kernel drops the watch of a deleted folder itself.
                self._inotify.rm_watch(watch)
        self._changes |= {folder for _, folder in _pairs(before) ^ _pairs(self._watched)} & self._folders

    def _watch_nearest(self, folder: Path, placed: set[Any]) -> tuple[Any, bool]:
        nearest = watch = None
        while True:
            found = next((path for path in (folder, *folder.parents) if path.is_dir()), folder)
            # Look again after each watch: the next folder down may have been made just before it.
            if found == nearest:
                return watch, found == folder
            nearest = found
            watch = self._inotify.add_watch(nearest, _WRITES)
            placed.add(watch)


def _pairs(watched: dict[Any, list[Path]]) -> set[tuple[Any, Path]]:
    return {(watch, folder) for watch, folders in watched.items() for folder in folders}
