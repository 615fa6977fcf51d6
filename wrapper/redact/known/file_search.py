"""Finds the files that hold secrets in a repository and its worktrees, without holding up the start.

The nearest folders are listed at once, and watched. The rest of a large repository is walked in a thread,
and walked again from time to time while events keep coming.
"""

import contextlib
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from wrapper.base.checkouts import checkout_of, linked_worktrees, main_checkout, shared_folder
from wrapper.redact.known.file_changes import Changes
from wrapper.redact.names import word_set

NEAR_FOLDERS = 64
NEAR_ENTRIES = 500  # A folder with more is left to the thread.
MAX_FOLDERS = 500_000
MAX_FOLDERS_OUTSIDE_GIT = 2000
MAX_FILES = 1000
MAX_WAIT_SECONDS = 5.0
MIN_PAUSE_SECONDS = 1.0
PAUSE_PER_WALK = 50  # So that walking takes at most 2% of a core.

_DEPENDENCIES = word_set(
    ".bundle .cache .cargo .git .gradle .hg .m2 .next .nox .npm .pnpm-store .svn .terraform .tox .venv "
    ".yarn __pycache__ bower_components Carthage dist-packages jspm_packages node_modules Pods "
    "site-packages vendor venv"
)
# A folder that has one of these is an environment or a cache, whatever its name.
_DEPENDENCY_MARKS = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"})


class Finder:
    def __init__(self, changes: Changes, is_wanted: Callable[[str, str], bool], home: str) -> None:
        self._changes = changes
        self._is_wanted = is_wanted
        self._never_walked = {Path("/"), Path(home or "/")}
        self._roots: list[Path] = []
        self._far_folders: list[str] = []
        self._far_files: list[str] = []
        self._limit = MAX_FOLDERS
        self._walk: _Walk | None = None
        self._awaited = False
        self._next_walk = 0.0

    def search(self, folders: Sequence[Path]) -> list[Path]:
        """The wanted files, the nearest first, as far as they are known by now."""
        files: list[Path] = []
        roots = list(dict.fromkeys(root for folder in folders for root in self._roots_of(folder, files)))
        waiting = deque(roots)
        far = []
        for _ in range(max(NEAR_FOLDERS, len(roots))):
            if not waiting:
                break
            folder = waiting.popleft()
            read = self._list_all if folder in folders else self._list_near
            for path, is_folder in self._changes.cached(read, folder):
                if path == str(folder):
                    far.append(path)
                elif not is_folder:
                    files.append(Path(path))
                elif folder not in self._never_walked and Path(path) not in roots:
                    waiting.append(Path(path))
        self._far_folders = [*far, *map(str, waiting)]
        self._limit = MAX_FOLDERS if any(map(checkout_of, folders)) else MAX_FOLDERS_OUTSIDE_GIT
        if roots != self._roots:
            self._roots = roots
            self._awaited = True
            self._start_walk()
        return list(dict.fromkeys([*files, *map(Path, self._far_files)]))[:MAX_FILES]

    def has_news(self, *, wait: bool) -> bool:
        """True when a walk has found other files than the last. Only the first for a root is waited for."""
        if not self._walk:
            if self._far_folders and time.monotonic() >= self._next_walk:
                self._start_walk()
            return False
        if wait and self._awaited:
            self._awaited = False
            self._walk.join(MAX_WAIT_SECONDS)
        known = self._far_files
        if self._walk.is_alive():
            self._far_files = list(dict.fromkeys([*known, *self._walk.files]))
        else:
            self._next_walk = time.monotonic() + max(MIN_PAUSE_SECONDS, self._walk.seconds * PAUSE_PER_WALK)
            self._far_files = self._walk.files
            self._walk = None
            self._awaited = False
        return self._far_files != known

    def _roots_of(self, folder: Path, files: list[Path]) -> Iterator[Path]:
        yield folder
        if checkout := checkout_of(folder):
            shared = shared_folder(checkout)
            files.append(shared / "config")  # A remote's URL may hold a token.
            yield from (checkout, main_checkout(folder))
            if self._changes.watch(shared / "worktrees"):
                yield from linked_worktrees(shared)

    def _start_walk(self) -> None:
        if self._walk:
            self._walk.limit = 0
        self._walk = _Walk(self._far_folders, self._list, self._limit) if self._far_folders else None

    def _list_all(self, folder: Path) -> list[tuple[str, bool]]:
        return sorted(self._list(str(folder), None, is_root=True))

    def _list_near(self, folder: Path) -> list[tuple[str, bool]]:
        return sorted(self._list(str(folder), NEAR_ENTRIES))

    def _list(
        self, folder: str, limit: int | None = None, *, is_root: bool = False
    ) -> list[tuple[str, bool]]:
        """Wanted files and subfolders, each with whether it is a folder. Past `limit`, only itself."""
        found = []
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for count, entry in enumerate(islice(entries, limit), 1):
                name = entry.name
                if count == limit:
                    return [(folder, True)]
                if name in _DEPENDENCY_MARKS and not is_root:
                    return []
                if entry.is_dir(follow_symlinks=False):
                    if name not in _DEPENDENCIES:
                        found.append((entry.path, True))
                elif self._is_wanted(folder, name):
                    found.append((entry.path, False))
        return found


class _Walk(threading.Thread):
    def __init__(self, folders: list[str], read: Callable[[str], list[tuple[str, bool]]], limit: int) -> None:
        super().__init__(name="secret-files", daemon=True)
        self.files: list[str] = []
        self.seconds = 0.0
        self.limit = limit
        self._waiting = deque(folders)
        self._read = read
        self.start()

    def run(self) -> None:
        count = 0
        while self._waiting and count < self.limit and len(self.files) < MAX_FILES:
            count += 1
            for path, is_folder in self._read(self._waiting.popleft()):
                if is_folder:
                    self._waiting.append(path)
                else:
                    self.files.append(path)
        self.seconds = time.thread_time()
