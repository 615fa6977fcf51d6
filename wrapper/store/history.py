"""Reads a journal, and keeps back what a stricter stream policy than its writer's must not show."""

import contextlib
import math
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from wrapper.base.errors import CcwError
from wrapper.config.settings import Settings

SCHEMA_VERSION = 1
READ_BYTES = 256 * 1024
ATTEMPTS = 5
TOKEN_KINDS = ("input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
NANO = 10**9

T = TypeVar("T")
Span = tuple[int, int]  # the events after the first seq, through the second


class Chunk(NamedTuple):
    """Consecutive events, one on each line."""

    first_seq: int
    last_seq: int
    lines: bytes


def allowances(settings: Settings) -> dict[str, bool]:
    """What a policy may forbid, by the name of the counter that holds the last seq stored with it."""
    return {"last_full_seq": settings.stream_policy == "full", "last_transcript_seq": settings.log_transcript}


def check_version(db: sqlite3.Connection, path: Path) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > SCHEMA_VERSION:
        raise CcwError(f"{path} was written by a newer ccw; upgrade, or choose another --name")
    return version


class Stored:
    """The reading that a session's own journal and a read-only history share."""

    counters: dict[str, int]
    hidden_through = 0

    @property
    def last_seq(self) -> int:
        return self.counters.get("last_seq", 0)

    @property
    def cost_usd(self) -> float | None:
        """Of all the runs under this name. None if claude never gave a figure."""
        return self.counters["cost_nanodollars"] / NANO if "cost_nanodollars" in self.counters else None

    def last_failure(self) -> str:
        """The stop reason of the last turn that ended, if it failed. A cancelled one never ran."""
        rows = self.query(
            "SELECT json_extract(turn, '$.state'), json_extract(turn, '$.stopReason') AS reason "
            "FROM (SELECT number, CAST(body AS TEXT) AS turn FROM turns WHERE ended) "
            "WHERE reason != 'cancelled' ORDER BY number DESC LIMIT 1"
        )
        return next((reason for state, reason in rows if state == "failed"), "")

    def query(self, sql: str, *values: Any) -> list[Any]:
        """For the store's own modules, which must heed `hidden_through`."""
        return list(self._rows(sql, *values))

    def has_table(self, name: str) -> bool:
        return bool(self.query("SELECT 1 FROM sqlite_master WHERE name = ?", name))

    def read(self, after: int, enough: float = math.inf) -> Chunk | None:
        """The next events, or None when there are none yet. History is missing if they start late.

        It may stop at the seq that is `enough`.
        """
        if after >= self.last_seq:
            return None
        start = max(after, self.hidden_through)
        chunks = self._chunks_after(start, enough)
        if not chunks:
            return Chunk(self.last_seq + 1, self.last_seq, b"")
        first_seq, last_seq, lines = chunks[0]
        pieces = [lines.split(b"\n", start + 1 - first_seq)[-1] if first_seq <= start else lines]
        for chunk in chunks[1:]:
            if chunk.first_seq != last_seq + 1:
                break
            last_seq = chunk.last_seq
            pieces.append(chunk.lines)
        return Chunk(max(first_seq, start + 1), last_seq, b"".join(pieces))

    def _hide(self, allowed: dict[str, bool]) -> None:
        self.hidden_through = max(0 if allowed[mark] else self.counters.get(mark, 0) for mark in allowed)

    def _chunks_after(self, seq: int, enough: float) -> list[Chunk]:
        found, size = [], 0
        sql = "SELECT first_seq, last_seq, lines FROM events WHERE last_seq > ? ORDER BY last_seq"
        for row in self._rows(sql, seq):
            found.append(Chunk(*row))
            if (size := size + len(row[2])) >= READ_BYTES or row[1] >= enough:
                break
        return found

    def _rows(self, sql: str, *values: Any) -> Iterator[Any]:
        raise NotImplementedError


class History(Stored):
    """A journal as it was when this was made, whether its session runs, ended or was killed.

    Nothing in the session's folder is written or created, and a session that writes is never held up.
    """

    def __init__(self, path: Path, settings: Settings) -> None:
        self._path = path
        self._held = contextlib.ExitStack()
        self._db: sqlite3.Connection | None = None
        self._unlocked_at: int | None = None  # the file's time, while it is read without a lock
        self._open()
        self.counters = dict(self.query("SELECT name, value FROM counters"))
        # The session's own latest policy holds too: it is stricter where the latest events lack the mark.
        allowed = allowances(settings)
        self._hide({mark: allowed[mark] and self.counters.get(mark) == self.last_seq for mark in allowed})

    def has_open_turn(self) -> bool:
        # In the index's own words, or SQLite would not use it.
        return (0,) in self.query("SELECT ended FROM turns WHERE NOT ended OR callback_url IS NOT NULL")

    def close(self) -> None:
        self._db = None
        self._held.close()

    def _rows(self, sql: str, *values: Any) -> Iterator[Any]:
        try:
            yield from self._db.execute(sql, values) if self._db else ()
        except sqlite3.Error as error:
            raise CcwError(f"cannot read {self._path}: {error}") from None

    def query(self, sql: str, *values: Any) -> list[Any]:
        return self._undisturbed(lambda: Stored.query(self, sql, *values))

    def _chunks_after(self, seq: int, enough: float) -> list[Chunk]:
        return self._undisturbed(lambda: Stored._chunks_after(self, seq, enough))

    def _undisturbed(self, read: Callable[[], T]) -> T:
        # A session that started in the middle of a read may have moved pages under it.
        with contextlib.suppress(CcwError):
            found = read()
            if not self._is_stale():
                return found
        self._open()
        return read()

    def _is_stale(self) -> bool:
        return self._unlocked_at is not None and self._unlocked_at != _changed_at(self._path)

    def _open(self) -> None:
        path, self._unlocked_at = self._path, None
        self.close()
        try:
            changed_at = _changed_at(path)
            if not Path(f"{path}-wal").exists():
                # An ended session. Any other way to open it would create the side files.
                self._unlocked_at = changed_at
                return self._connect(path, "immutable=1") if changed_at else None
            with contextlib.suppress(sqlite3.OperationalError):
                return self._connect(path, "mode=ro&readonly_shm=1")
            return self._connect(self._copy(), "mode=rw")
        except (sqlite3.Error, OSError) as error:
            self.close()
            raise CcwError(f"cannot read {path}: {error}") from None

    def _connect(self, path: Path, how: str) -> None:
        db = sqlite3.connect(
            f"{path.absolute().as_uri()}?{how}", timeout=0.1, uri=True, check_same_thread=False
        )
        self._held.callback(db.close)
        db.execute("PRAGMA cache_size = -64")  # many can be open at once
        self._db = db if check_version(db, self._path) else None

    def _copy(self) -> Path:
        """For a write-ahead log with no shared index, as 0.1.0 keeps it: SQLite must write to read that."""
        import shutil
        import tempfile

        copy = Path(self._held.enter_context(tempfile.TemporaryDirectory(prefix="ccw-")), "journal")
        for _ in range(ATTEMPTS):
            changed_at = _changed_at(self._path)
            for suffix in ("", "-wal"):
                with contextlib.suppress(FileNotFoundError):  # the session has just ended
                    shutil.copyfile(f"{self._path}{suffix}", f"{copy}{suffix}")
            if changed_at == _changed_at(self._path):
                return copy
        raise OSError("it changes too fast")


def _changed_at(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:
        return 0
