"""The session's SQLite journal. It stores only what the renderer has already masked.

Writes gather in memory until `commit`. When the disk refuses them they stay there, bounded, and reads
see them, so a full disk costs history and never the agent. `migrations.py` has the schema.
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
from wrapper.store import index, unsaved
from wrapper.store.costs import Cost, dollars_since
from wrapper.store.database import Database, is_corruption
from wrapper.store.history import HELD_AFTER, NANO, Chunk, JournalReader, allowances
from wrapper.store.holds import Holds
from wrapper.store.turn_rows import SELECT_TURNS, TurnRow, trim_turns

MAX_EVENT_BYTES = 256 * 1024 * 1024
MAX_POSITIONS = 20_000
COMMITS_BETWEEN_TRIMS = 2000  # Trimming the turns reads them all, which is too slow for every commit.
# The latest few small chunks stay in memory, so that a reader that keeps up needs no query.
LATEST_CHUNKS = 4
MAX_LATEST_CHUNK_BYTES = 1024 * 1024
QUIET_SECONDS = 2.0  # Tidying waits for so long a pause in the events, to stay out of a turn's way.
MAX_TOKENS = 2**53  # A transcript can claim any count. This one fits SQLite and every reader of JSON.

log = structlog.get_logger()


class Journal(JournalReader):
    def __init__(self, path: Path, settings: Settings, *, printing: bool = False) -> None:
        self.printing = printing  # Whether stdout takes the events, which must then be kept until it has.
        self.changed = Wakeup()  # It fires at each commit.
        self.callback_owed = Wakeup()
        self.failing = False  # Whether the last commit was refused.
        self.counters = {}  # They are saved with every commit.
        self._database = Database(path)
        self._unsaved = unsaved.Unsaved()
        self._latest: deque[Chunk] = deque(maxlen=LATEST_CHUNKS)
        self._allowed = allowances(settings)
        self._holds = Holds()
        self._commits = 0
        self._saved_counters: dict[str, int] = {}
        self._saved_event_bytes: int | None = None  # None until the file's events have been measured.
        self._unprinted_bytes = 0

    def open(self) -> None:
        """Call it once logs have somewhere to go: a failure to store is logged, and never raised."""
        self.commit()
        self.counters.update(self._rows("SELECT name, value FROM counters"))
        self._note_holds()  # What the last run held is in the backup by now, or this run has no backup.
        self._hide_what_is_forbidden(self._allowed)
        sizes = self._rows("SELECT length(lines) FROM events WHERE last_seq > ?", self.printed_seq)
        self._unprinted_bytes = sum(size for (size,) in sizes)

    def commit(self) -> None:
        """Stores all that was added, or none of it."""
        self.changed.notify()
        try:
            self._write(self._database.writable())
        except (sqlite3.Error, OSError) as error:
            self._fail(error)
            return
        self._unsaved = unsaved.Unsaved()
        if self.failing:
            self.failing = False
            log.error("the journal is being written again", cause="")

    def close(self) -> None:
        self.commit()
        self._database.close()

    # Events, and stdout's place among them.

    def add_events(self, chunk: Chunk) -> None:
        self._unsaved.add_events(chunk)
        if len(chunk.lines) <= MAX_LATEST_CHUNK_BYTES:
            self._latest.append(chunk)
        self._unprinted_bytes += len(chunk.lines)
        self.counters["last_seq"] = chunk.last_seq
        self._holds.note_events(chunk.first_seq, chunk.last_seq)
        self._note_holds()
        for counter, is_allowed in self._allowed.items():
            if is_allowed:
                self.counters[counter] = chunk.last_seq
        if not self.printing:
            self.mark_printed(chunk)

    async def next_after(self, after: int) -> Chunk:
        """As `read`, but it waits until there are newer events."""
        while True:
            chunk = self.read(after)
            if chunk:
                return chunk
            await self.changed.wait()

    @property
    def printed_seq(self) -> int:
        return self.counters.get("printed_seq", 0)

    def mark_printed(self, chunk: Chunk) -> None:
        self.counters["printed_seq"] = chunk.last_seq
        if chunk.last_seq < self.newest_seq:
            self._unprinted_bytes = max(0, self._unprinted_bytes - len(chunk.lines))
        else:
            self._unprinted_bytes = 0

    def has_room(self) -> bool:
        """False while more events would push out ones that stdout has not had."""
        if not self.printing:
            return True
        limit = unsaved.KEPT_EVENT_BYTES if self.failing else MAX_EVENT_BYTES // 2
        return self._unprinted_bytes < limit

    # What waits for a backup.

    @property
    def is_holding(self) -> bool:
        return self._holds.after is not None

    @property
    def is_holding_for_good(self) -> bool:
        return self._holds.is_for_good

    def hold_result(self, turn_id: str) -> None:
        """Call it just before the turn's ending is added. Without a backup, it does nothing."""
        self._holds.hold_result(turn_id, self.newest_seq)

    def is_held(self, turn_id: str) -> bool:
        return self._holds.has_result(turn_id)

    def release(self, through_seq: int, seq_ceiling: int) -> None:
        """A backup now has all through that seq, and has reserved the numbers up to the ceiling."""
        self._holds.release(through_seq, seq_ceiling, self.newest_seq)
        self._note_holds()
        self.commit()
        self.callback_owed.notify()

    def hold_for_good(self) -> None:
        """Tells whoever waits for a held result that this process will never give it."""
        self._holds.give_up()
        self.changed.notify()

    def last_failure(self) -> str:
        return "" if self.is_holding else super().last_failure()  # It would tell of a held result.

    def _note_holds(self) -> None:
        if self.is_holding or HELD_AFTER in self.counters:
            self.counters[HELD_AFTER] = self._holds.after or 0

    # Turns, and the callbacks that are owed for them.

    def put_turn(self, row: TurnRow) -> None:
        self._unsaved.turns[row.turn_id] = row
        if row.ended and row.callback_url is not None:
            self.callback_owed.notify()

    def turn(self, turn_id: str) -> TurnRow | None:
        if turn_id in self._unsaved.turns:
            return self._unsaved.turns[turn_id]
        return next(iter(self._saved_turns("turn_id = ?", turn_id)), None)

    def turn_by_key(self, key: str) -> TurnRow | None:
        for row in self._unsaved.turns.values():
            if row.idempotency_key == key:
                return row
        # The second condition lets SQLite use the partial index `turns_by_key`.
        return next(iter(self._saved_turns("idempotency_key = ? AND idempotency_key != ''", key)), None)

    def turns_before(self, number: int, limit: int) -> list[TurnRow]:
        """Newest first."""
        saved = self._saved_turns("number < ? ORDER BY number DESC LIMIT ?", number, limit)
        rows = self._with_unsaved(saved)
        return [row for row in reversed(rows) if row.number < number][:limit]

    def unfinished_turns(self) -> list[TurnRow]:
        """Those that have not ended or are owed a callback, oldest first."""
        rows = self._with_unsaved(self._saved_turns("NOT ended OR callback_url IS NOT NULL"))
        return [row for row in rows if not row.is_finished]

    def owed_callbacks(self) -> dict[str, str]:
        """The URL for each undelivered result, oldest first. Empty means the default URL."""
        told = [row for row in self.unfinished_turns() if row.ended and not self.is_held(row.turn_id)]
        return {row.turn_id: row.callback_url or "" for row in told}

    def clear_callback(self, turn_id: str) -> None:
        row = self.turn(turn_id)
        if row:
            self.put_turn(msgspec.structs.replace(row, callback_url=None))
            self.commit()

    # Costs.

    def add_cost(
        self, model: str, usage: Usage, cost_usd: float | None, turns: int = 0, *, unknown_price: bool = False
    ) -> None:
        """Each ended turn is counted in exactly one call."""
        tokens = [min(max(count, 0), MAX_TOKENS) for count in msgspec.structs.astuple(usage)]
        self._unsaved.costs.append(Cost(timestamp(), model, cost_usd, (turns, *tokens), unknown_price))
        if unknown_price:
            self.counters["unknown_price"] = 1
        if cost_usd is not None:
            before = self.counters.get("cost_nanodollars", 0)
            self.counters["cost_nanodollars"] = before + round(cost_usd * NANO)

    def cost_since(self, time: str) -> float:
        """`time` is a timestamp or its start, such as a UTC date."""
        unsaved_dollars = sum(cost.cost_usd or 0 for cost in self._unsaved.costs if cost.time >= time)
        return dollars_since(self, time) + unsaved_dollars

    # How far each transcript has been read.

    def put_positions(self, positions: Mapping[str, bytes]) -> None:
        self._unsaved.positions.update(positions)

    def positions(self) -> dict[str, bytes]:
        return dict(self._rows("SELECT path, position FROM positions ORDER BY rowid"))

    # Work that only makes reading quicker.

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
        """Takes one short step. Returns whether there is more to do."""
        db = self._database.connection
        if db is None or self.failing:
            return False
        with contextlib.suppress(sqlite3.Error):  # The next commit reports what is wrong.
            with db:
                if index.index_next(db):
                    return True
            # After a kill, every reader must replay what is left in the write-ahead log.
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return False

    def _chunks_after(self, seq: int, enough: float) -> list[Chunk]:
        latest = [chunk for chunk in self._latest if chunk.first_seq > seq]
        if latest and latest[0].first_seq == seq + 1:
            return latest
        saved = super()._chunks_after(seq, enough)
        if saved:
            return saved
        for chunk in self._unsaved.chunks:
            if chunk.last_seq > seq:
                return [chunk]
        return []

    def _saved_turns(self, condition: str, *values: Any) -> list[TurnRow]:
        return [TurnRow(*row) for row in self._rows(f"{SELECT_TURNS} WHERE {condition}", *values)]

    def _with_unsaved(self, saved: list[TurnRow]) -> list[TurnRow]:
        """Oldest first. An unsaved turn replaces its saved self."""
        by_id = {row.turn_id: row for row in saved} | self._unsaved.turns
        return sorted(by_id.values(), key=lambda row: row.number)

    def _rows(self, sql: str, *values: Any) -> Iterator[Any]:
        try:
            if self._database.connection:
                yield from self._database.connection.execute(sql, values)
        except sqlite3.Error as error:
            self._fail(error)

    def _write(self, db: sqlite3.Connection) -> None:
        if self._saved_event_bytes is None:
            [(total,)] = db.execute("SELECT total(length(lines)) FROM events")
            self._saved_event_bytes = int(total)
        event_bytes = self._saved_event_bytes + self._unsaved.event_bytes
        with db:
            if event_bytes > MAX_EVENT_BYTES:
                # A little more goes than must, or every commit from now on would have to trim.
                event_bytes -= _trim_events(db, event_bytes - MAX_EVENT_BYTES * 63 // 64)
            if self._commits % COMMITS_BETWEEN_TRIMS == 1:  # Not at 0, which would slow the opening.
                trim_turns(db)
                _trim_positions(db)
            self._unsaved.write(db)
            changed_counters = self.counters.items() - self._saved_counters.items()
            db.executemany("REPLACE INTO counters VALUES (?, ?)", changed_counters)
        self._saved_event_bytes = event_bytes
        self._saved_counters = dict(self.counters)
        self._commits += 1

    def _fail(self, error: Exception) -> None:
        if is_corruption(error):
            self._database.set_aside()
            self._saved_counters = {}
            self._saved_event_bytes = None
            log.error("the journal is corrupt: it was set aside, and its history is lost", cause=error)
        elif not self.failing:
            self.failing = True
            log.error("cannot write the journal: history is kept in memory, and only the latest", cause=error)
        self._unsaved.shrink(self.printed_seq)


def _trim_events(db: sqlite3.Connection, wanted_bytes: int) -> int:
    """Deletes the oldest events until so many bytes are free, or none is left. Returns the bytes freed."""
    freed = 0
    through = 0
    for last_seq, size in db.execute("SELECT last_seq, length(lines) FROM events ORDER BY last_seq"):
        if freed >= wanted_bytes:
            break
        freed += size
        through = last_seq
    db.execute("DELETE FROM events WHERE last_seq <= ?", (through,))
    return freed


def _trim_positions(db: sqlite3.Connection) -> None:
    db.execute(
        "DELETE FROM positions WHERE rowid IN "
        "(SELECT rowid FROM positions ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
        (MAX_POSITIONS,),
    )
