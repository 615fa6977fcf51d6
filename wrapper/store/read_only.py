"""Opens a journal without writing or creating anything in its folder, whatever state it was left in."""

import contextlib
import shutil
import sqlite3
import tempfile
from pathlib import Path

from wrapper.base.errors import CcwError
from wrapper.store.migrations import migrate_in_memory, refuse_newer

COPY_ATTEMPTS = 5
MEMORY_FOLDER = "/dev/shm"  # On Linux, there is room here when the disk has none.
LOCK_SECONDS = 0.1


class ReadOnlyFile:
    def __init__(self, path: Path) -> None:
        self.db: sqlite3.Connection | None = None  # None if there is no journal, or after `close`.
        self._path = path
        self._held = contextlib.ExitStack()
        self._unlocked_at: int | None = None  # The file's time of change, while it is read without a lock.
        self.reopen()

    def is_stale(self) -> bool:
        """Whether a session has written to a file that was taken to be at rest."""
        return self._unlocked_at is not None and self._unlocked_at != _changed_at(self._path)

    def reopen(self) -> None:
        self.close()
        try:
            self._open()
        except (sqlite3.Error, OSError) as error:
            self.close()
            raise CcwError(f"cannot read {self._path}: {error}") from None
        except CcwError:
            self.close()
            raise

    def close(self) -> None:
        self.db = None
        self._unlocked_at = None
        self._held.close()

    def _open(self) -> None:
        changed_at = _changed_at(self._path)
        if not Path(f"{self._path}-wal").exists():
            # The session has ended. Any other way to open its journal would create the side files.
            self._unlocked_at = changed_at
            if changed_at:
                self._connect(self._path, "immutable=1")
            return
        try:
            self._connect(self._path, "mode=ro&readonly_shm=1")
        except sqlite3.OperationalError:
            # The write-ahead log has no shared index, which SQLite would have to write. A session on a full
            # disk keeps it so, and a killed 0.1.0 left it so.
            self._connect(self._copy(), "mode=rw")

    def _connect(self, path: Path, options: str) -> None:
        uri = f"{path.absolute().as_uri()}?{options}"
        db = sqlite3.connect(uri, timeout=LOCK_SECONDS, uri=True, check_same_thread=False)
        self._held.callback(db.close)
        db.execute("PRAGMA cache_size = -64")  # KiB. Many journals can be open at once.
        refuse_newer(db, self._path)
        migrate_in_memory(db)
        self.db = db

    def _copy(self) -> Path:
        try:
            return self._copy_into(None)
        except OSError:
            if not Path(MEMORY_FOLDER).is_dir():
                raise
            self._held.close()
            return self._copy_into(MEMORY_FOLDER)

    def _copy_into(self, parent: str | None) -> Path:
        folder = self._held.enter_context(tempfile.TemporaryDirectory(prefix="ccw-", dir=parent))
        copy = Path(folder, "journal")
        for _ in range(COPY_ATTEMPTS):
            changed_at = _changed_at(self._path)
            for suffix in ("", "-wal"):
                with contextlib.suppress(FileNotFoundError):  # The session has just ended.
                    shutil.copyfile(f"{self._path}{suffix}", f"{copy}{suffix}")
            if changed_at == _changed_at(self._path):
                return copy
        raise OSError("it changes too fast")


def _changed_at(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:
        return 0
