"""The session's own connection to its journal's file: opening, migrating, and giving up on a corrupt one."""

import contextlib
import sqlite3
from pathlib import Path

from wrapper.store.migrations import migrate, migrate_in_memory, refuse_newer

CACHE_KIB = 512
MAX_IDLE_LOG_BYTES = 8 * 1024 * 1024  # SQLite cuts the write-ahead log back to this after a burst.
LOCK_MILLISECONDS = 100  # A reader that is stopped in the middle of a query must not stall the session.


def is_corruption(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


class Database:
    def __init__(self, path: Path) -> None:
        # It can be read whenever it is open, even if it could not be migrated.
        self.connection: sqlite3.Connection | None = None
        self._path = path
        self._is_migrated = False

    def writable(self) -> sqlite3.Connection:
        """Opens and migrates the file, unless that is done. Raises sqlite3.Error and OSError."""
        if self.connection is None:
            self.connection = self._open()
        if not self._is_migrated:
            try:
                migrate(self.connection)
            except sqlite3.OperationalError:  # such as a full disk
                migrate_in_memory(self.connection)
                raise
            self._is_migrated = True
        return self.connection

    def set_aside(self) -> None:
        """Keeps the file under another name. The next `writable` begins a new one."""
        self.close()
        for suffix in ("", "-wal", "-shm"):
            with contextlib.suppress(OSError):
                Path(f"{self._path}{suffix}").replace(f"{self._path}.corrupt{suffix}")

    def close(self) -> None:
        if self.connection:
            with contextlib.suppress(sqlite3.Error):
                self.connection.close()
        self.connection = None
        self._is_migrated = False

    def _open(self) -> sqlite3.Connection:
        self._path.touch(0o600)  # SQLite gives its side files the same mode.
        try:
            return self._connect(locking="NORMAL")
        except sqlite3.OperationalError:
            # Readers need a shared-memory file. Where there can be none, as on a full disk, they make a copy.
            return self._connect(locking="EXCLUSIVE")

    def _connect(self, *, locking: str) -> sqlite3.Connection:
        db = sqlite3.connect(self._path)
        try:
            db.execute(f"PRAGMA locking_mode = {locking}")
            refuse_newer(db, self._path)
            db.executescript(
                f"""
                PRAGMA journal_mode = WAL;
                PRAGMA synchronous = NORMAL;
                PRAGMA cache_size = -{CACHE_KIB};
                PRAGMA journal_size_limit = {MAX_IDLE_LOG_BYTES};
                PRAGMA busy_timeout = {LOCK_MILLISECONDS};
                """
            )
        except BaseException:
            db.close()
            raise
        return db
