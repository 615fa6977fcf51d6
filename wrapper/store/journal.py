"""The session's SQLite journal. It stores only what the renderer has already masked.

Writes gather in memory until `commit`. When the disk refuses them they stay there, bounded, and reads
see them, so a full disk costs history and never the agent.
"""

import contextlib
import sqlite3
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from wrapper.base.errors import CcwError

SCHEMA_VERSION = 1
SCHEMA = f"""
BEGIN;
CREATE TABLE events (last_seq INTEGER PRIMARY KEY, first_seq INTEGER NOT NULL, lines BLOB NOT NULL);
CREATE TABLE turns (
    number INTEGER PRIMARY KEY, turn_id TEXT NOT NULL UNIQUE, idempotency_key TEXT NOT NULL,
    ended INTEGER NOT NULL, callback_url TEXT, spending BLOB NOT NULL, body BLOB NOT NULL
);
CREATE INDEX turns_by_key ON turns (idempotency_key) WHERE idempotency_key != '';
CREATE INDEX turns_unfinished ON turns (number) WHERE NOT ended OR callback_url IS NOT NULL;
CREATE TABLE positions (path TEXT NOT NULL UNIQUE, position BLOB NOT NULL);
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""
MIB = 1024 * 1024
MAX_EVENT_BYTES = 256 * MIB
MAX_UNSAVED_BYTES = 16 * MIB
MAX_TURNS, MAX_TURN_BYTES = 10_000, 64 * MIB
MAX_UNSAVED_TURNS = 1000
MAX_POSITIONS = 20_000
READ_BYTES = MIB // 4
COMMITS_BETWEEN_TRIMS = 2000


class Chunk(NamedTuple):
    """Consecutive events, one on each line."""

    first_seq: int
    last_seq: int
    lines: bytes


class TurnRow(msgspec.Struct):
    number: int
    turn_id: str
    idempotency_key: str = ""  # a digest
    ended: bool = False
    callback_url: str | None = None  # None once nothing is owed; empty for the default URL
    spending: bytes = b""
    body: bytes = b""


class Journal:
    def __init__(self, path: Path, report: Callable[[str, str], None]) -> None:
        """`report` gets a message and its cause whenever storage fails or recovers."""
        self._path = path
        self._report = report
        self._chunks: deque[Chunk] = deque()
        self._turns: dict[str, TurnRow] = {}
        self._positions: dict[str, bytes] = {}
        self._commits = 0
        self._db: sqlite3.Connection | None = None
        self.failing = False
        self.unsaved_bytes = 0
        self._event_bytes = 0
        self.counters: dict[str, int] = {}  # saved with every commit
        self._saved_counters: dict[str, int] = {}
        self.commit()
        self.counters = dict(self._rows("SELECT name, value FROM counters"))

    def add_events(self, chunk: Chunk) -> None:
        self._chunks.append(chunk)
        self.unsaved_bytes += len(chunk.lines)

    def put_turn(self, row: TurnRow) -> None:
        self._turns[row.turn_id] = row

    def put_positions(self, positions: Mapping[str, bytes]) -> None:
        self._positions.update(positions)

    def commit(self) -> None:
        """Stores all that was added, or none of it."""
        try:
            self._write(self._db or self._open())
        except (sqlite3.Error, OSError) as error:
            self._fail(error)
            return
        self._event_bytes += self.unsaved_bytes
        self._chunks, self._turns, self._positions, self.unsaved_bytes = deque(), {}, {}, 0
        if self.failing:
            self.failing = False
            self._report("the journal is being written again", "")

    def events_after(self, seq: int) -> list[Chunk]:
        """The next few chunks. The first may start before `seq`, or after a gap."""
        found: list[Chunk] = []
        size = 0
        sql = "SELECT first_seq, last_seq, lines FROM events WHERE last_seq > ? ORDER BY last_seq"
        for row in self._rows(sql, seq):
            found.append(Chunk(*row))
            if (size := size + len(row[2])) >= READ_BYTES:
                break
        return found or next(([chunk] for chunk in self._chunks if chunk.last_seq > seq), [])

    def bytes_after(self, seq: int) -> int:
        return sum(size for (size,) in self._rows("SELECT length(lines) FROM events WHERE last_seq > ?", seq))

    def turn(self, turn_id: str) -> TurnRow | None:
        return self._turns.get(turn_id) or next(iter(self._find_turns("turn_id = ?", turn_id)), None)

    def turn_by_key(self, key: str) -> TurnRow | None:
        unsaved = [row for row in self._turns.values() if row.idempotency_key == key]
        return next(
            iter(unsaved or self._find_turns("idempotency_key = ? AND idempotency_key != ''", key)), None
        )

    def turns_before(self, number: int, limit: int) -> list[TurnRow]:
        """Newest first."""
        saved = self._find_turns("number < ? ORDER BY number DESC LIMIT ?", number, limit)
        rows = self._with_unsaved(saved)
        return [row for row in reversed(rows) if row.number < number][:limit]

    def unfinished_turns(self) -> list[TurnRow]:
        """Those that have not ended or are owed a callback, oldest first."""
        rows = self._with_unsaved(self._find_turns("NOT ended OR callback_url IS NOT NULL"))
        return [row for row in rows if not row.ended or row.callback_url is not None]

    def positions(self) -> dict[str, bytes]:
        return dict(self._rows("SELECT path, position FROM positions ORDER BY rowid"))

    def close(self) -> None:
        self.commit()
        self._disconnect()

    def _with_unsaved(self, saved: list[TurnRow]) -> list[TurnRow]:
        return sorted(
            ({row.turn_id: row for row in saved} | self._turns).values(), key=lambda row: row.number
        )

    def _find_turns(self, condition: str, *values: Any) -> list[TurnRow]:
        return [TurnRow(*row) for row in self._rows(f"SELECT * FROM turns WHERE {condition}", *values)]

    def _rows(self, sql: str, *values: Any) -> Iterator[Any]:
        try:
            if self._db:
                yield from self._db.execute(sql, values)
        except sqlite3.Error as error:
            self._fail(error)

    def _open(self) -> sqlite3.Connection:
        self._path.touch(0o600)  # SQLite gives its side files the same mode
        db = sqlite3.connect(self._path)
        try:
            # The session's lock keeps everyone else out, and this way WAL needs no shared-memory file.
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if version > SCHEMA_VERSION:
                raise CcwError(f"{self._path} was written by a newer ccw; upgrade, or choose another --name")
            db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                f"PRAGMA cache_size = -512; PRAGMA journal_size_limit = {8 * MIB};"
            )
            if version == 0:
                db.executescript(SCHEMA)
            self._event_bytes = int(db.execute("SELECT total(length(lines)) FROM events").fetchone()[0])
        except BaseException:
            db.close()
            raise
        self._db, self._saved_counters = db, {}
        return db

    def _write(self, db: sqlite3.Connection) -> None:
        with db:
            if self._event_bytes + self.unsaved_bytes > MAX_EVENT_BYTES:
                self._trim_events(db)
            if self._commits % COMMITS_BETWEEN_TRIMS == 1:
                _trim_turns_and_positions(db)
            db.executemany("REPLACE INTO events (first_seq, last_seq, lines) VALUES (?, ?, ?)", self._chunks)
            turns = map(msgspec.structs.astuple, self._turns.values())
            db.executemany("REPLACE INTO turns VALUES (?, ?, ?, ?, ?, ?, ?)", turns)
            db.executemany("REPLACE INTO positions VALUES (?, ?)", self._positions.items())
            db.executemany(
                "REPLACE INTO counters VALUES (?, ?)", self.counters.items() - self._saved_counters.items()
            )
        self._saved_counters = dict(self.counters)
        self._commits += 1

    def _trim_events(self, db: sqlite3.Connection) -> None:
        kept = self._event_bytes
        last = 0
        for last_seq, size in db.execute("SELECT last_seq, length(lines) FROM events ORDER BY last_seq"):
            if kept + self.unsaved_bytes <= MAX_EVENT_BYTES * 63 // 64:
                break
            kept, last = kept - size, last_seq
        db.execute("DELETE FROM events WHERE last_seq <= ?", (last,))
        self._event_bytes = kept

    def _fail(self, error: Exception) -> None:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            self._set_aside(error)
        elif not self.failing:
            self.failing = True
            self._report(
                "cannot write the journal: history is kept in memory, and only the latest", str(error)
            )
        # Only what stdout has had may go. The feed holds back the transcript until it has.
        printed = self.counters.get("printed_seq", 0)
        while self.unsaved_bytes > MAX_UNSAVED_BYTES // 2 and (
            self._chunks[0].last_seq <= printed or self.unsaved_bytes > 16 * MAX_UNSAVED_BYTES
        ):
            self.unsaved_bytes -= len(self._chunks.popleft().lines)
        while len(self._turns) > MAX_UNSAVED_TURNS:
            del self._turns[next(iter(self._turns))]

    def _set_aside(self, error: Exception) -> None:
        self._disconnect()
        for suffix in ("", "-wal"):
            with contextlib.suppress(OSError):
                Path(f"{self._path}{suffix}").replace(f"{self._path}.corrupt{suffix}")
        self._report("the journal is corrupt: it was set aside, and its history is lost", str(error))

    def _disconnect(self) -> None:
        if self._db:
            with contextlib.suppress(sqlite3.Error):
                self._db.close()
        self._db = None


def _trim_turns_and_positions(db: sqlite3.Connection) -> None:
    db.execute(
        """DELETE FROM turns WHERE ended AND callback_url IS NULL AND number IN (
            SELECT number FROM (
                SELECT number, count(*) OVER newer AS place, sum(length(body)) OVER newer AS size
                FROM turns WINDOW newer AS (ORDER BY number DESC)
            ) WHERE place > ? OR size > ?
        )""",
        (MAX_TURNS, MAX_TURN_BYTES),
    )
    db.execute(
        "DELETE FROM positions WHERE rowid IN "
        "(SELECT rowid FROM positions ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
        (MAX_POSITIONS,),
    )
