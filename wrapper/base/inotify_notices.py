"""Change notices on Linux."""

import contextlib
import sys
from pathlib import Path

import anyio
import anyio.lowlevel

from wrapper.base.files import nearest_folder

assert sys.platform == "linux"  # mypy then skips this module when it checks another platform.

from asyncinotify import Inotify, Mask, Watch  # noqa: E402

_WRITES = Mask.MODIFY | Mask.ATTRIB | Mask.CREATE | Mask.DELETE | Mask.MOVE | Mask.MOVE_SELF | Mask.ONLYDIR
# After any of these, a folder may have come or gone, so the watches may be in the wrong places.
_ABOUT_FOLDERS = Mask.ISDIR | Mask.IGNORED | Mask.MOVE_SELF | Mask.Q_OVERFLOW


class InotifyNotices:
    def __init__(self, fallback_seconds: float) -> None:
        """`fallback_seconds` is how often to poll while the kernel refuses a watch."""
        self.poll_seconds: float | None = None
        self._fallback_seconds = fallback_seconds
        self._inotify = Inotify(cache_size=256, sync_timeout=0)
        self._folders: set[Path] = set()
        self._watches: set[Watch] = set()  # With those on the parents of folders that do not exist.
        self._watch_of: dict[Path, Watch] = {}  # Only for the folders that exist. Two paths can share one.
        self._changes: set[Path] = set()

    def place(self, folders: set[Path]) -> None:
        before = self._watch_of
        ever_placed = self._watches
        self._folders = folders
        self._watch_of = {}
        self._watches = set()
        self.poll_seconds = None
        for folder in folders:
            try:
                self._watch_nearest(folder, ever_placed)
            except OSError:
                self.poll_seconds = self._fallback_seconds
        for watch in ever_placed - self._watches:
            with contextlib.suppress(OSError):  # The kernel drops the watch of a deleted folder itself.
                self._inotify.rm_watch(watch)
        # A folder that came, went or was replaced counts as a change.
        self._changes.update(folder for folder in folders if before.get(folder) != self._watch_of.get(folder))

    async def wait(self) -> None:
        if self._changes:
            await anyio.lowlevel.checkpoint()
        else:
            await anyio.wait_readable(self._inotify.fd)

    def take(self) -> set[Path] | None:
        must_place_again = False
        for event in self._inotify:
            if event.mask & _ABOUT_FOLDERS:
                must_place_again = True
            if Mask.Q_OVERFLOW in event.mask:
                self._changes |= self._folders
            elif event.name is not None:
                folders = [folder for folder, watch in self._watch_of.items() if watch is event.watch]
                self._changes.update(folder / event.name for folder in folders)
        if must_place_again:
            self.place(self._folders)
        changes = self._changes
        self._changes = set()
        return changes if self.poll_seconds is None else None

    def close(self) -> None:
        self._inotify.close()

    def _watch_nearest(self, folder: Path, ever_placed: set[Watch]) -> None:
        while True:
            nearest = nearest_folder(folder)
            watch = self._inotify.add_watch(nearest, _WRITES)
            ever_placed.add(watch)
            # The next folder down may have been made just before the watch, and would never be reported.
            if nearest_folder(folder) == nearest:
                break
        self._watches.add(watch)
        if nearest == folder:
            self._watch_of[folder] = watch
