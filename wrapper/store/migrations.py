"""Every change to the journal's schema, in order. A journal's `user_version` says how many it has had.

To change the schema, append a function to `MIGRATIONS`. Never edit one that has been released.

A session migrates its journal as it opens it. A reader must not write, and a session on a full disk cannot.
They run the same functions in memory, on temporary tables that stand in front of the stored ones. So all
other code sees today's schema, and never asks whether a table exists.
"""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from wrapper.base.errors import CcwError


class Schema:
    """What a migration works with. Going through it is what lets the migration run in memory too."""

    def __init__(self, db: sqlite3.Connection, *, in_memory: bool) -> None:
        self.db = db
        self._in_memory = in_memory

    def add_table(self, name: str, definition: str) -> None:
        if not self._has("main", name):
            place = "temp" if self._in_memory else "main"
            self.db.execute(f"CREATE TABLE {place}.{name} {definition}")

    def add_index(self, name: str, definition: str) -> None:
        # An index only saves time, and SQLite cannot keep one in memory for a stored table.
        if not self._in_memory:
            self.db.execute(f"CREATE INDEX IF NOT EXISTS {name} {definition}")

    def will_change(self, table: str) -> None:
        """Call this before you alter a table or write to it through `db`. In memory, it copies the table."""
        if self._in_memory and not self._has("temp", table):
            self.db.execute(f"CREATE TABLE temp.{table} AS SELECT * FROM main.{table}")

    def _has(self, place: str, table: str) -> bool:
        found = self.db.execute(f"SELECT 1 FROM {place}.sqlite_master WHERE name = ?", (table,))
        return bool(found.fetchall())


def _add_events_and_turns(schema: Schema) -> None:
    """1: the journal of 0.1.0."""
    schema.add_table(
        "events", "(last_seq INTEGER PRIMARY KEY, first_seq INTEGER NOT NULL, lines BLOB NOT NULL)"
    )
    schema.add_table(
        "turns",
        """(
            number INTEGER PRIMARY KEY, turn_id TEXT NOT NULL UNIQUE, idempotency_key TEXT NOT NULL,
            ended INTEGER NOT NULL, callback_url TEXT, spending BLOB NOT NULL, body BLOB NOT NULL
        )""",
    )
    schema.add_index("turns_by_key", "ON turns (idempotency_key) WHERE idempotency_key != ''")
    schema.add_index("turns_unfinished", "ON turns (number) WHERE NOT ended OR callback_url IS NOT NULL")
    schema.add_table("positions", "(path TEXT NOT NULL UNIQUE, position BLOB NOT NULL)")
    schema.add_table("counters", "(name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID")


def _add_prompts_costs_and_filters(schema: Schema) -> None:
    """2: 0.2.0 made each of these when it first needed it, so a journal of version 1 can have any of them."""
    schema.add_table("prompts", "(turn_id TEXT PRIMARY KEY, prompt BLOB NOT NULL)")
    schema.add_table(
        "costs",
        """(
            time TEXT NOT NULL, model TEXT NOT NULL, cost_usd REAL, turns INTEGER NOT NULL,
            input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL,
            cache_creation_input_tokens INTEGER NOT NULL, cache_read_input_tokens INTEGER NOT NULL
        )""",
    )
    schema.add_index("costs_by_time", "ON costs (time)")
    schema.add_table("filters", "(last_seq INTEGER PRIMARY KEY, first_seq INTEGER, bits BLOB)")


def _book_turns_without_costs(schema: Schema) -> None:
    """3: 0.1.0 kept the tokens of its turns, but no row in `costs`. Their model and dollars stay unknown."""
    db = schema.db
    kinds = ("input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    counters = dict(db.execute("SELECT name, value FROM counters"))
    sums = ", ".join(f"total({name})" for name in ("turns", *kinds))
    [(last_booked_at, *booked)] = db.execute(f"SELECT ifnull(max(time), ''), {sums} FROM costs")
    # Like each row below, this is a count of turns and then one for each kind of token.
    unbooked = [
        counters.get(name, 0) - int(count)
        for name, count in zip(("turns_ended", *kinds), booked, strict=True)
    ]
    if last_booked_at and unbooked[0] <= 0:
        return

    tokens = ", ".join(f"ifnull(json_extract(turn, '$.usage.{kind}'), 0)" for kind in kinds)
    rows = db.execute(
        f"SELECT json_extract(turn, '$.completedAt') AS time, 1, {tokens} "
        "FROM (SELECT CAST(body AS TEXT) AS turn FROM turns WHERE ended) WHERE time > ? ORDER BY time",
        (last_booked_at,),
    ).fetchall()
    if not rows:
        return

    # Turns that were trimmed survive only in the counters. They get the time of the oldest that is left.
    times, *columns = zip(*rows, strict=True)
    trimmed = [max(total - sum(column), 0) for total, column in zip(unbooked, columns, strict=True)]
    if trimmed[0]:
        rows.insert(0, (times[0], *trimmed))
    schema.will_change("costs")
    db.executemany("INSERT INTO costs VALUES (?, '', NULL, ?, ?, ?, ?, ?)", rows)


def _mark_unknown_prices(schema: Schema) -> None:
    """4: whether the dollars are claude's guess for a model that it does not know."""
    schema.will_change("costs")
    schema.db.execute("ALTER TABLE costs ADD COLUMN unknown_price INTEGER NOT NULL DEFAULT 0")


MIGRATIONS: list[Callable[[Schema], None]] = [
    _add_events_and_turns,
    _add_prompts_costs_and_filters,
    _book_turns_without_costs,
    _mark_unknown_prices,
]


def refuse_newer(db: sqlite3.Connection, path: Path) -> None:
    if _version(db) > len(MIGRATIONS):
        raise CcwError(f"{path} was written by a newer ccw; upgrade, or choose another --name")


def migrate(db: sqlite3.Connection) -> None:
    """Stores all the missing migrations, or none. It replaces the work of `migrate_in_memory`."""
    missing = MIGRATIONS[_version(db) :]
    if not missing:
        return
    for (table,) in db.execute("SELECT name FROM temp.sqlite_master WHERE type = 'table'").fetchall():
        db.execute(f"DROP TABLE temp.{table}")
    with db:
        db.execute("BEGIN IMMEDIATE")  # Python begins no transaction for a change of the schema.
        for migration in missing:
            migration(Schema(db, in_memory=False))
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def migrate_in_memory(db: sqlite3.Connection) -> None:
    """Shows this one connection today's schema, and writes to no file."""
    db.execute("PRAGMA temp_store = MEMORY")
    with db:
        db.execute("BEGIN")  # A running session must not change the journal between two of the steps.
        for migration in MIGRATIONS[_version(db) :]:
            migration(Schema(db, in_memory=True))


def _version(db: sqlite3.Connection) -> int:
    [(version,)] = db.execute("PRAGMA user_version")
    return int(version)
