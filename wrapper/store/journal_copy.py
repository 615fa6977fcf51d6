"""A small copy of a journal for a backup, and what makes such a copy a journal again on another machine."""

import contextlib
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from wrapper.base.clock import timestamp
from wrapper.base.errors import CcwError
from wrapper.config.settings import Settings
from wrapper.store.database import Database, is_corruption
from wrapper.store.history import HELD_AFTER, MOVED_AT, History, allowances
from wrapper.store.migrations import migrate, refuse_newer
from wrapper.store.turn_rows import STARTING_TURN

LATEST_EVENT_BYTES = 4 * 1024 * 1024


class Copy(NamedTuple):
    content: bytes
    last_seq: int


def copy_of(path: Path, meanwhile: Callable[[], None]) -> Copy:
    """All of it but the older events. `meanwhile` is called at the moment that the copy shows."""
    with contextlib.closing(sqlite3.connect("file::memory:", uri=True)) as db:
        db.execute("ATTACH ? AS live", (f"{path.absolute().as_uri()}?mode=ro",))
        with db:
            db.execute("BEGIN")
            schema = db.execute("SELECT type, name, sql FROM live.sqlite_master WHERE sql != ''").fetchall()
            meanwhile()
            [(version,)] = db.execute("PRAGMA live.user_version")
            db.execute(f"PRAGMA main.user_version = {version}")
            for kind, name, definition in schema:
                db.execute(definition)
                if kind == "table" and name not in ("events", "filters"):
                    db.execute(f"INSERT INTO main.{name} SELECT * FROM live.{name}")
            db.execute("INSERT INTO main.events SELECT * FROM live.events WHERE last_seq >= ?", (_first(db),))
            db.execute("DELETE FROM main.counters WHERE name = ?", (HELD_AFTER,))
        return Copy(db.serialize(), _counters(db).get("last_seq", 0))


def _first(db: sqlite3.Connection) -> int:
    """The oldest row of events that is copied. The newest always is, as it may be a turn's result."""
    first = 0
    size = 0
    newest_first = db.execute("SELECT last_seq, length(lines) FROM live.events ORDER BY last_seq DESC")
    for last_seq, length in newest_first:
        size += length
        if first and size > LATEST_EVENT_BYTES:
            break
        first = last_seq
    newest_first.close()
    return first


def create_journal(path: Path) -> None:
    """The first backup is written before the session has opened its journal."""
    database = Database(path)
    with contextlib.closing(database):
        try:
            database.writable()
        except sqlite3.Error as error:
            raise CcwError(f"cannot open {path}: {error}") from None


def set_aside_if_corrupt(path: Path) -> None:
    """A start then finds no journal, and takes the backup's."""
    database = Database(path)
    with contextlib.closing(database):
        try:
            if path.exists():
                database.writable()
        except sqlite3.Error as error:
            if is_corruption(error):
                database.set_aside()


def worked_turns(path: Path) -> list[tuple[int, str]]:
    """The number and the id of each turn in a journal that got an answer from the model, or completed."""
    with contextlib.closing(History(path, Settings())) as history:
        return history.query(
            "SELECT number, turn_id FROM (SELECT *, CAST(body AS TEXT) AS turn FROM turns) "
            "WHERE json_extract(turn, '$.state') = 'complete' OR json_extract(turn, '$.usage.output_tokens')"
        )


class UnpackedCopy:
    """A copy's file, which no session has opened yet."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as db:
            refuse_newer(db, Path("the backup's journal"))
            migrate(db)

    def turn_ids(self) -> set[str]:
        with self._open() as db:
            return {turn_id for (turn_id,) in db.execute("SELECT turn_id FROM turns")}

    def first_turn_number(self) -> int:
        with self._open() as db:
            [(number,)] = db.execute("SELECT ifnull(min(number), 0) FROM turns")
        return int(number)

    def positions(self) -> dict[str, bytes]:
        with self._open() as db:
            return dict(db.execute("SELECT path, position FROM positions"))

    def go_on(self, after_seq: int, positions: Mapping[str, bytes]) -> None:
        """The lost machine may have used each seq up to `after_seq`, and may have begun one more turn."""
        with self._open() as db:
            db.executemany("REPLACE INTO positions VALUES (?, ?)", positions.items())
            counters = _counters(db)
            last_seq = counters.get("last_seq", 0)
            # A policy's counter that was level with the last seq must stay so, or readers hide the events.
            level = [name for name in allowances(Settings()) if counters.get(name) == last_seq]
            moved = dict.fromkeys(["last_seq", MOVED_AT, *level], max(after_seq, last_seq))
            db.executemany("REPLACE INTO counters VALUES (?, ?)", moved.items())
            db.execute(
                "UPDATE turns SET body = CAST("
                "json_set(CAST(body AS TEXT), '$.state', 'running', '$.startedAt', ?) AS BLOB) "
                "WHERE number = ? AND json_extract(CAST(body AS TEXT), '$.state') = 'queued'",
                (timestamp(), counters.get(STARTING_TURN, 0)),
            )

    @contextlib.contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with contextlib.closing(sqlite3.connect(self.path)) as db, db:
            yield db


def _counters(db: sqlite3.Connection) -> dict[str, int]:
    return dict(db.execute("SELECT name, value FROM main.counters"))
