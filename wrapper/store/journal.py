"""The session's SQLite journal. It stores only what the renderer has already masked.

Writes gather in memory until `commit`. When the disk refuses them they stay there, bounded, and reads
see them, so a full disk costs history and never the agent.
"""

import contextlib
import sqlite3
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import anyio
import msgspec
import structlog

from wrapper.base.clock import timestamp
from wrapper.base.wakeup import Wakeup
from wrapper.config.settings import Settings
from wrapper.protocol.events import Usage
from wrapper.protocol.turns import Turn
from wrapper.store import costs, index
from wrapper.store.costs import Cost
from wrapper.store.history import NANO, SCHEMA_VERSION, Chunk, Stored, allowances, check_version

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
# Added when missing, so that the schema's version stays. It has a row for each turn that has not ended.
PROMPTS = "CREATE TABLE IF NOT EXISTS prompts (turn_id TEXT PRIMARY KEY, prompt BLOB NOT NULL)"
MIB = 1024 * 1024
MAX_EVENT_BYTES = 256 * MIB
MAX_UNSAVED_BYTES = 16 * MIB
MAX_TURNS, MAX_TURN_BYTES = 10_000, 64 * MIB
MAX_UNSAVED_TURNS = MAX_UNSAVED_COSTS = 1000
MAX_POSITIONS = 20_000
LATEST_CHUNKS = 4
COMMITS_BETWEEN_TRIMS = 2000
QUIET_SECONDS = 2.0
LOCK_MILLISECONDS = 100  # a reader that is stopped in the middle of a query must not stall `tidy`

log = structlog.get_logger()


class TurnRow(msgspec.Struct):
    number: int
    turn_id: str
    idempotency_key: str = ""  # a digest
    ended: bool = False
    callback_url: str | None = None  # None once nothing is owed; empty for the default URL
    spending: bytes = b""
    body: bytes = b""
    # A running turn is saved at each message, so until it ends its text is kept apart, and written once.
    prompt: bytes | None = None  # an earlier `body`, which has the text

    def turn(self) -> Turn:
        turn = msgspec.json.decode(self.body, type=Turn)
        if self.prompt and not self.ended:
            turn.text = msgspec.json.decode(self.prompt, type=Turn).text
        return turn


class Journal(Stored):
    def __init__(self, path: Path, settings: Settings, *, printing: bool = False) -> None:
        self.printing = printing  # whether stdout takes the events, which must then be kept until it has
        self.changed = Wakeup()  # at each commit
        self.callback_owed = Wakeup()
        self._path = path
        self._chunks: deque[Chunk] = deque()
        self._latest: deque[Chunk] = deque(maxlen=LATEST_CHUNKS)  # for the readers that keep up
        self._turns: dict[str, TurnRow] = {}
        self._positions: dict[str, bytes] = {}
        self._costs: list[Cost] = []
        self._commits = 0
        self._db: sqlite3.Connection | None = None
        self.failing = False
        self.unsaved_bytes = 0
        self._event_bytes = 0
        self.counters = {}  # saved with every commit
        self._saved_counters: dict[str, int] = {}
        self._allowed = allowances(settings)
        self._marks = ["last_seq", *(mark for mark, allowed in self._allowed.items() if allowed)]
        self._unprinted_bytes = 0

    def open(self) -> None:
        """Call it once logs have somewhere to go: a failure to store is logged, and never raised."""
        self.commit()
        self.counters.update(self._rows("SELECT name, value FROM counters"))
        self._hide(self._allowed)
        self._costs = costs.unrecorded(self)
        sizes = self._rows("SELECT length(lines) FROM events WHERE last_seq > ?", self.printed_seq)
        self._unprinted_bytes = sum(size for (size,) in sizes)

    @property
    def printed_seq(self) -> int:
        return self.counters.get("printed_seq", 0)

    def mark_printed(self, chunk: Chunk) -> None:
        self.counters["printed_seq"] = chunk.last_seq
        is_behind = chunk.last_seq < self.last_seq
        self._unprinted_bytes = max(0, self._unprinted_bytes - len(chunk.lines)) if is_behind else 0

    def has_room(self) -> bool:
        """False while more events would push out ones that stdout has not had."""
        limit = (MAX_UNSAVED_BYTES if self.failing else MAX_EVENT_BYTES) // 2
        return not self.printing or self._unprinted_bytes < limit

    def add_events(self, chunk: Chunk) -> None:
        self._chunks.append(chunk)
        if len(chunk.lines) <= MIB:
            self._latest.append(chunk)
        self.unsaved_bytes += len(chunk.lines)
        self._unprinted_bytes += len(chunk.lines)
        self.counters.update(dict.fromkeys(self._marks, chunk.last_seq))
        if not self.printing:
            self.mark_printed(chunk)

    def put_turn(self, row: TurnRow) -> None:
        self._turns[row.turn_id] = row
        if row.ended and row.callback_url is not None:
            self.callback_owed.notify()

    def add_cost(self, model: str, usage: Usage, cost_usd: float | None, turns: int = 0) -> None:
        """Each ended turn is counted in exactly one call."""
        tokens = (min(max(count, 0), 2**53) for count in msgspec.structs.astuple(usage))
        self._costs.append(Cost(timestamp(), model, cost_usd, (turns, *tokens)))
        if cost_usd is not None:
            self.counters["cost_nanodollars"] = self.counters.get("cost_nanodollars", 0) + round(
                cost_usd * NANO
            )

    def cost_since(self, time: str) -> float:
        """`time` is a timestamp or its start, such as a UTC date."""
        return costs.dollars_since(self, time) + sum(c.cost_usd or 0 for c in self._costs if c.time >= time)

    def put_positions(self, positions: Mapping[str, bytes]) -> None:
        self._positions.update(positions)

    def commit(self) -> None:
        """Stores all that was added, or none of it."""
        self.changed.notify()
        try:
            self._write(self._db or self._reopen())
        except (sqlite3.Error, OSError) as error:
            self._fail(error)
            return
        self._event_bytes += self.unsaved_bytes
        self._chunks, self._turns, self._positions, self.unsaved_bytes = deque(), {}, {}, 0
        self._costs = []
        if self.failing:
            self.failing = False
            log.error("the journal is being written again", cause="")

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

    def owed_callbacks(self) -> dict[str, str]:
        """The URL for each undelivered result, oldest first. Empty means the default URL."""
        return {row.turn_id: row.callback_url or "" for row in self.unfinished_turns() if row.ended}

    def clear_callback(self, turn_id: str) -> None:
        if row := self.turn(turn_id):
            self.put_turn(msgspec.structs.replace(row, callback_url=None))
            self.commit()

    def positions(self) -> dict[str, bytes]:
        return dict(self._rows("SELECT path, position FROM positions ORDER BY rowid"))

    async def next_after(self, after: int) -> Chunk:
        """As `read`, but it waits until there are newer events."""
        while not (chunk := self.read(after)):
            await self.changed.wait()
        return chunk

    async def tidy_when_quiet(self) -> None:
        seen = -1
        while True:
            while seen == self.last_seq:
                await self.changed.wait()
            seen = self.last_seq
            await anyio.sleep(QUIET_SECONDS)
            while seen == self.last_seq and self.tidy():
                await anyio.sleep(0)

    def tidy(self) -> bool:
        """One short step of the work that only makes reading quicker. Returns whether there is more."""
        with contextlib.suppress(sqlite3.Error):  # the next commit reports what is wrong
            if db := self._db:
                with db:
                    if index.index_next(db):
                        return True
                # After a kill, every reader must replay what is left in the write-ahead log.
                db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return False

    def close(self) -> None:
        self.commit()
        self._disconnect()

    def _chunks_after(self, seq: int, enough: float) -> list[Chunk]:
        if (latest := [x for x in self._latest if x.first_seq > seq]) and latest[0].first_seq == seq + 1:
            return latest
        return super()._chunks_after(seq, enough) or next(([c] for c in self._chunks if c.last_seq > seq), [])

    def _with_unsaved(self, saved: list[TurnRow]) -> list[TurnRow]:
        return sorted(
            ({row.turn_id: row for row in saved} | self._turns).values(), key=lambda row: row.number
        )

    def _find_turns(self, condition: str, *values: Any) -> list[TurnRow]:
        tables = "turns LEFT JOIN prompts USING (turn_id)" if self.has_table("prompts") else "turns"
        return [TurnRow(*row) for row in self._rows(f"SELECT * FROM {tables} WHERE {condition}", *values)]

    def _rows(self, sql: str, *values: Any) -> Iterator[Any]:
        try:
            if self._db:
                yield from self._db.execute(sql, values)
        except sqlite3.Error as error:
            self._fail(error)

    def _reopen(self) -> sqlite3.Connection:
        self._path.touch(0o600)  # SQLite gives its side files the same mode
        try:
            return self._connect("NORMAL")
        except sqlite3.OperationalError:
            # Readers need a shared-memory file. Where there can be none, as on a full disk, they make a copy.
            return self._connect("EXCLUSIVE")

    def _connect(self, locking: str) -> sqlite3.Connection:
        db = sqlite3.connect(self._path)
        try:
            db.execute(f"PRAGMA locking_mode = {locking}")
            version = check_version(db, self._path)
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
        db.execute(f"PRAGMA busy_timeout = {LOCK_MILLISECONDS}")
        self._db, self._saved_counters = db, {}
        return db

    def _write(self, db: sqlite3.Connection) -> None:
        with db:
            if self._event_bytes + self.unsaved_bytes > MAX_EVENT_BYTES:
                self._trim_events(db)
            if self._commits % COMMITS_BETWEEN_TRIMS == 1:
                _trim_turns_and_positions(db)
            for chunk in self._chunks:
                # Written in place, as SQLite would make two more copies of a parameter, which may be huge.
                row = (chunk.last_seq, chunk.first_seq, len(chunk.lines))
                db.execute("REPLACE INTO events (last_seq, first_seq, lines) VALUES (?, ?, zeroblob(?))", row)
                with db.blobopen("events", "lines", chunk.last_seq) as blob:
                    blob.write(chunk.lines)
            for turn in self._turns.values():
                _write_turn(db, turn)
            if self._costs:
                db.execute(costs.TABLE)
                db.execute(costs.INDEX)
                rows = ((*cost[:3], *cost.counts) for cost in self._costs)
                db.executemany("INSERT INTO costs VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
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
            log.error("cannot write the journal: history is kept in memory, and only the latest", cause=error)
        # Only what stdout has had may go. The feed holds back the transcript until it has.
        while self.unsaved_bytes > MAX_UNSAVED_BYTES // 2 and (
            self._chunks[0].last_seq <= self.printed_seq or self.unsaved_bytes > 16 * MAX_UNSAVED_BYTES
        ):
            self.unsaved_bytes -= len(self._chunks.popleft().lines)
        if len(self._costs) > MAX_UNSAVED_COSTS:
            self._costs = [costs.added(self._costs)._replace(model="")]
        while len(self._turns) > MAX_UNSAVED_TURNS:
            del self._turns[next(iter(self._turns))]

    def _set_aside(self, error: Exception) -> None:
        self._disconnect()
        for suffix in ("", "-wal", "-shm"):
            with contextlib.suppress(OSError):
                Path(f"{self._path}{suffix}").replace(f"{self._path}.corrupt{suffix}")
        log.error("the journal is corrupt: it was set aside, and its history is lost", cause=error)

    def _disconnect(self) -> None:
        if self._db:
            with contextlib.suppress(sqlite3.Error):
                self._db.close()
        self._db = None


def _write_turn(db: sqlite3.Connection, row: TurnRow) -> None:
    *columns, prompt = msgspec.structs.astuple(row)
    db.execute("REPLACE INTO turns VALUES (?, ?, ?, ?, ?, ?, ?)", columns)
    db.execute(PROMPTS)  # Not on opening, or an older journal would not open on a full disk.
    if not prompt:
        db.execute("DELETE FROM prompts WHERE turn_id = ?", (row.turn_id,))
    elif not db.execute("SELECT 1 FROM prompts WHERE turn_id = ?", (row.turn_id,)).fetchone():
        db.execute("INSERT INTO prompts VALUES (?, ?)", (row.turn_id, prompt))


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
