"""Tells whether a checkout's files or its repository's refs have changed, without looking at them.

`git status` takes a tenth of a second for 50,000 files, which is too long for something that is polled.
"""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wrapper.base.checkouts import private_folder, shared_folder
from wrapper.workspace.status import ignored_in, is_sibling

assert sys.platform == "linux"  # mypy then skips this module when it checks another platform.

from asyncinotify import Inotify, Mask, Watch  # noqa: E402

# All of a user's programs share one allowance of watches, and editors need most of it.
SHARE_OF_WATCHES = 0.05
_ALLOWANCE = Path("/proc/sys/fs/inotify/max_user_watches")
_WRITES = Mask.MODIFY | Mask.ATTRIB | Mask.CREATE | Mask.DELETE | Mask.MOVE | Mask.MOVE_SELF | Mask.ONLYDIR
# After any of these, other folders may need watching.
_ABOUT_FOLDERS = Mask.ISDIR | Mask.MOVE_SELF | Mask.Q_OVERFLOW
_ABOUT_IGNORING = (".gitignore", "exclude")


class Changed(NamedTuple):
    files: bool
    refs: bool


class CheckoutNotices:
    """Its methods block. They raise OSError when the system has too few watches to give."""

    def __init__(self, root: Path, state: Path) -> None:
        self._root = root
        self._state = str(state.resolve())
        self._inotify = Inotify(cache_size=256, sync_timeout=0)
        self._watches: set[Watch] = set()
        self._on_refs: set[Watch] = set()
        self._ignored: set[str] = set()
        self.descriptor = self._inotify.fd  # It is readable while there is something to take.

    def take(self) -> Changed:
        """What may have changed since the last call."""
        files = False
        refs = False
        must_place = not self._watches
        for event in self._inotify:
            name = str(event.name or "")
            if str(event.path) in self._ignored or Mask.IGNORED in event.mask:
                continue
            if event.watch in self._on_refs:
                refs = True
            else:
                files = True
            if event.mask & _ABOUT_FOLDERS or name in _ABOUT_IGNORING:
                must_place = True
        if must_place:
            self._place()
        return Changed(files or must_place, refs)

    def close(self) -> None:
        self._inotify.close()

    def _place(self) -> None:
        before = self._watches
        self._watches = set()
        self._ignored = ignored_in(self._root) | {self._state}
        shared = shared_folder(self._root)
        private = private_folder(self._root).resolve()
        of_refs = [folder for name in ("refs", "reftable") for folder, _, _ in os.walk(shared / name)]
        if shared.resolve() != private:
            of_refs.append(str(shared))
        self._on_refs = self._watch(iter(of_refs))
        self._watches = self._on_refs | self._watch(self._folders(shared / "info"))
        for watch in before - self._watches:
            with contextlib.suppress(OSError):  # The kernel drops the watch of a deleted folder itself.
                self._inotify.rm_watch(watch)

    def _watch(self, folders: Iterator[str]) -> set[Watch]:
        limit = int(_ALLOWANCE.read_text()) * SHARE_OF_WATCHES
        watches: set[Watch] = set()
        for folder in folders:
            with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                watches.add(self._inotify.add_watch(folder, _WRITES))
            if len(watches) > limit:
                raise OSError("there are too many folders to watch")
        return watches

    def _folders(self, info: Path) -> Iterator[str]:
        """Each comes before it is listed, so that a folder which is made in it meanwhile is not missed."""
        yield str(info)
        waiting = [str(self._root)]
        while waiting:
            folder = waiting.pop()
            yield folder
            with contextlib.suppress(OSError), os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing}
                if entries.pop(".git", None):
                    if folder != str(self._root) and is_sibling(self._root, Path(folder)):
                        continue
                    yield str(private_folder(Path(folder)))
                for entry in entries.values():
                    if entry.is_dir(follow_symlinks=False) and entry.path not in self._ignored:
                        waiting.append(entry.path)
