"""Which files belong to the followed sessions, and which of them may have changed."""

import contextlib
import os
import time
from pathlib import Path

from wrapper.base.watch import Watcher
from wrapper.transcript.parse.parser import agent_of

# After /clear the old transcript still gets lines, so the last few stay followed.
MAX_SESSIONS = 4
MAX_NESTED_FOLDERS = 32  # Each takes a watch, of which a user has only so many. Polls cover the rest.
# Polls list the folders at most this share of the time, however many files those hold.
_SWEEP_SHARE = 0.001

Found = dict[str, os.stat_result | None]  # None when the file is known to have changed.


def subagent_folder(transcript: str) -> str:
    return os.path.join(transcript.removesuffix(".jsonl"), "subagents")


def list_subagents(transcript: str) -> tuple[dict[str, os.stat_result], dict[str, os.stat_result]]:
    """A session's subagent files, and the folders nested among them."""
    files: dict[str, os.stat_result] = {}
    folders: dict[str, os.stat_result] = {}
    unlisted = [subagent_folder(transcript)]
    while unlisted:
        with contextlib.suppress(OSError), os.scandir(unlisted.pop()) as entries:
            for entry in entries:
                with contextlib.suppress(OSError):
                    if entry.is_dir(follow_symlinks=False):
                        folders[entry.path] = entry.stat()
                        unlisted.append(entry.path)
                    elif agent_of(entry.name):
                        # A linked file is followed once, under its real path.
                        path = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
                        files[path] = entry.stat()
    return files, folders


class Sessions:
    """A sweep lists all their files. It is needed where the watcher's report is not enough."""

    def __init__(self, watcher: Watcher, *, subagents: bool) -> None:
        self.current = ""
        self._watcher = watcher
        self._subagents = subagents
        self._ranks: dict[str, int] = {}  # By transcript, oldest first.
        self._folders: set[Path] = set()
        self._all_watched = True
        self._must_sweep = False
        self._next_sweep = 0.0

    def follow(self, transcript: str) -> None:
        if transcript != self.current:
            rank = self._ranks.get(self.current, 0) + 1
            self._ranks.pop(transcript, None)
            self._ranks[transcript] = rank
            self.current = transcript
            self._must_sweep = True
            self._watcher.wake()

    def rank(self, path: str) -> int:
        """Higher for a file of a later session, and 0 for any other file."""
        if path in self._ranks:
            return self._ranks[path]
        for transcript, rank in self._ranks.items():
            if path.startswith(subagent_folder(transcript) + os.sep):
                return rank
        return 0

    def look(self, changes: set[Path] | None, *, thorough: bool = False) -> Found:
        """The files to check after the watcher's report. `thorough` misses none, whatever that costs."""
        found: Found = {}
        must_sweep = self._is_sweep_due(is_poll=changes is None, thorough=thorough)
        for changed in changes or ():
            path = str(changed)
            if path in self._ranks:
                found[path] = None
            elif agent_of(path) and self.rank(path):
                found[os.path.realpath(path) if os.path.islink(path) else path] = None
            elif changed in self._folders or (self.rank(path) and os.path.isdir(path)):
                must_sweep = True  # A folder has come or gone, with any files in it.
        if must_sweep:
            return self._sweep() | found
        return found

    def _is_sweep_due(self, *, is_poll: bool, thorough: bool) -> bool:
        if self._must_sweep:
            return True
        if thorough:
            return is_poll or not self._all_watched
        return is_poll and time.monotonic() >= self._next_sweep

    def _sweep(self) -> Found:
        started = time.thread_time()
        files: dict[str, os.stat_result] = {}
        nested: dict[str, os.stat_result] = {}
        for transcript in self._ranks:
            with contextlib.suppress(OSError):
                files[transcript] = os.stat(transcript)
            if self._subagents:
                its_files, its_folders = list_subagents(transcript)
                files |= its_files
                nested |= its_folders
        # An old session is dropped only now, so that it has had this last look.
        kept = list(self._ranks)[-MAX_SESSIONS:]
        folders = [os.path.dirname(transcript) for transcript in kept]
        if self._subagents:
            folders += map(subagent_folder, kept)
            folders += sorted(nested, key=lambda folder: nested[folder].st_mtime)[-MAX_NESTED_FOLDERS:]
        self._all_watched = {*nested, *map(os.path.dirname, files)} <= {*folders}
        # The watcher reports each new folder, so a file made since the listing gets another sweep.
        self._watch({Path(folder) for folder in folders})
        self._ranks = {transcript: self._ranks[transcript] for transcript in kept}
        self._must_sweep = False
        self._next_sweep = time.monotonic() + (time.thread_time() - started) / _SWEEP_SHARE
        return dict(files)

    def _watch(self, folders: set[Path]) -> None:
        for folder in self._folders - folders:
            self._watcher.unwatch(folder)
        for folder in folders - self._folders:
            self._watcher.watch(folder)
        self._folders = folders
