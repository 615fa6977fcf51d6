"""The journals of removed sessions. Their events are kept for 30 days, and their costs for good.

Each is one file, `.removed/NAME/TIME.log.sqlite`, which becomes `TIME.costs.sqlite` when its events go.
"""

import contextlib
import re
import shutil
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wrapper.base.errors import CcwError
from wrapper.store.folder import SessionDir, make_private
from wrapper.store.migrations import migrate, refuse_newer

FOLDER = ".removed"
LOG_SECONDS = 30 * 86_400
_FILE = re.compile(r"(\d+)\.(?:log|costs)\.sqlite")


class Removed(NamedTuple):
    name: str
    path: Path
    removed_at: int  # in nanoseconds since 1970

    @property
    def has_log(self) -> bool:
        """False as soon as its time is up, though only `expire` deletes it."""
        return ".log." in self.path.name and time.time() < self.removed_at / 1e9 + LOG_SECONDS


def journals(root: Path) -> list[Removed]:
    """By name, and then oldest first. A name can have been used and removed many times."""
    found = []
    for path in (root / FOLDER).glob("*/*.sqlite"):
        if named := _FILE.fullmatch(path.name):
            found.append(Removed(path.parent.name, path, int(named[1])))
    return sorted(found)


def keep(where: SessionDir) -> None:
    """Moves the journal out of the session's folder, without the little in it that is not masked."""
    if not where.journal.exists():
        return
    folder = where.path.parent / FOLDER / where.name
    try:
        with _rewriting(where.journal) as db:
            db.execute("UPDATE turns SET callback_url = NULL WHERE callback_url IS NOT NULL")
            _empty_all_but(db, {"events", "filters", "turns", "costs", "counters"})
        for each in (folder.parent, folder):
            make_private(each)
        where.journal.rename(folder / f"{time.time_ns()}.log.sqlite")
    except (sqlite3.Error, OSError) as error:
        raise CcwError(f"cannot keep {where.name}'s log and costs ({error}); --forget deletes them") from None


def expire(root: Path) -> None:
    """Deletes the events whose time is up. One that fails is tried again by the next command."""
    for journal in journals(root):
        if ".log." in journal.path.name and not journal.has_log:
            with contextlib.suppress(sqlite3.Error, OSError, CcwError):
                with _rewriting(journal.path) as db:
                    _empty_all_but(db, {"costs"})
                journal.path.rename(journal.path.with_name(f"{journal.removed_at}.costs.sqlite"))


def forget(root: Path, name: str) -> None:
    try:
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(root / FOLDER / name)
    except OSError as error:
        raise CcwError(f"cannot remove {error.filename}: {error.strerror}") from None


@contextlib.contextmanager
def _rewriting(path: Path) -> Iterator[sqlite3.Connection]:
    """Afterwards the journal is one file, with no trace of what was deleted."""
    with contextlib.closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True)) as db:
        refuse_newer(db, path)
        migrate(db)
        with db:
            yield db
        db.execute("VACUUM")
        # The page may be reading it, so closing it is not enough to empty the write-ahead log.
        [(is_busy, _, _)] = db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        if is_busy:
            raise sqlite3.OperationalError("another program is reading the journal")


def _empty_all_but(db: sqlite3.Connection, kept: set[str]) -> None:
    """Names what stays, so that a table of a later version is not kept by oversight."""
    for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        if table not in kept:
            db.execute(f'DELETE FROM "{table}"')
