"""Change notices on macOS, where a folder tells only of its names, and each file takes a descriptor."""

import contextlib
import os
import select
from pathlib import Path
from typing import Any

MAX_WATCHED = 40  # a process has 256 descriptors there, unless someone raised that
_bsd: Any = select  # it has these names only on macOS and the BSDs


def is_available() -> bool:
    return hasattr(select, "kqueue")


class Kqueue:
    def __init__(self) -> None:
        self._queue = _bsd.kqueue()
        self.fd: int = self._queue.fileno()
        self._watched: list[int] = []
        self._folders: set[int] = set()

    def place(self, folders: set[Path]) -> None:
        """Watches each folder, or else its nearest parent, and the files there that were written last."""
        self._release()
        nearest = {next(filter(os.path.isdir, (folder, *folder.parents))) for folder in folders}
        self._folders = {fd for folder in [*nearest][:MAX_WATCHED] for fd in self._watch(folder)}
        files: list[tuple[float, str]] = []
        for folder in nearest & folders:
            with contextlib.suppress(OSError), os.scandir(folder) as entries:
                files += ((entry.stat().st_mtime, entry.path) for entry in entries if entry.is_file())
        for _, file in sorted(files, reverse=True)[: MAX_WATCHED - len(self._watched)]:
            self._watch(file)

    def take(self) -> bool:
        """Clears the notices. True when a name came or went, so that `place` is due."""
        return any(event.ident in self._folders for event in self._queue.control(None, MAX_WATCHED, 0))

    def close(self) -> None:
        self._release()
        self._queue.close()

    def _watch(self, path: Path | str) -> list[int]:
        notes = _bsd.KQ_NOTE_WRITE | _bsd.KQ_NOTE_EXTEND | _bsd.KQ_NOTE_DELETE | _bsd.KQ_NOTE_RENAME
        try:
            self._watched.append(fd := os.open(path, os.O_RDONLY | os.O_NONBLOCK))
            event = _bsd.kevent(fd, _bsd.KQ_FILTER_VNODE, _bsd.KQ_EV_ADD | _bsd.KQ_EV_CLEAR, notes)
            self._queue.control([event], 0)
        except OSError:  # the slow poll covers it
            return []
        return [fd]

    def _release(self) -> None:
        while self._watched:
            os.close(self._watched.pop())  # which also takes it out of the queue
