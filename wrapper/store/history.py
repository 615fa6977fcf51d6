"""Reads a journal, and keeps back what a stricter stream policy than its writer's must not show."""

import math
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from wrapper.base.errors import CcwError
from wrapper.config.settings import Settings
from wrapper.store.read_only import ReadOnlyFile

READ_BYTES = 256 * 1024  # One read returns about this much, or one row if that is larger.
TOKEN_KINDS = ("input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
NANO = 10**9  # The counters are integers, so they hold dollars in billionths.
# This counter is above 0 while the events after that seq wait for a backup. `holds.py` says why.
HELD_AFTER = "held_after_seq"
# This counter has the seq after which the session went on from a backup. Those just before it are unused.
MOVED_AT = "moved_at_seq"

T = TypeVar("T")
SeqRange = tuple[int, int]  # The events after the first seq, through the second.


class Chunk(NamedTuple):
    """Consecutive events, one on each line. It is also one row of the journal."""

    first_seq: int
    last_seq: int
    lines: bytes


class EndedTurn(NamedTuple):
    turn_id: str
    ended_at: str


def allowances(settings: Settings) -> dict[str, bool]:
    """Whether these settings allow each thing that a policy can forbid.

    The key is the name of a counter, which holds the last seq that was stored while the thing was allowed.
    """
    return {"last_full_seq": settings.stream_policy == "full", "last_transcript_seq": settings.log_transcript}


class JournalReader(ABC):
    """The reading that a session's own `Journal` and a read-only `History` share."""

    counters: dict[str, int]
    hidden_through = 0  # The events up to this seq were stored under a looser policy, and are not shown.

    @property
    def last_seq(self) -> int:
        """Of the events that readers may have."""
        return self.counters.get(HELD_AFTER) or self.newest_seq

    @property
    def newest_seq(self) -> int:
        return self.counters.get("last_seq", 0)

    @property
    def cost_usd(self) -> float | None:
        """Of all the runs under this name. None if claude never gave a figure."""
        if "cost_nanodollars" not in self.counters:
            return None
        return self.counters["cost_nanodollars"] / NANO

    @property
    def has_unknown_price(self) -> bool:
        """Whether some of `cost_usd` is claude's guess for a model that it does not know."""
        return "unknown_price" in self.counters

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

    def read(self, after: int, enough: float = math.inf) -> Chunk | None:
        """The next events, or None when there are none yet. It may stop at the seq that is `enough`.

        If the chunk starts later than `after + 1`, the events in between are gone or hidden.
        """
        if after >= self.last_seq:
            return None
        wanted = max(after, self.hidden_through) + 1
        chunks = [
            chunk for chunk in self._chunks_after(wanted - 1, enough) if chunk.last_seq <= self.last_seq
        ]
        if not chunks:
            return Chunk(self.last_seq + 1, self.last_seq, b"")

        first, *others = chunks
        unwanted_lines = max(wanted - first.first_seq, 0)
        pieces = [first.lines.split(b"\n", unwanted_lines)[-1]]
        last_seq = first.last_seq
        for chunk in others:
            if chunk.first_seq != last_seq + 1:
                break  # The next read starts behind this hole, and so shows it.
            pieces.append(chunk.lines)
            last_seq = chunk.last_seq
        return Chunk(first.first_seq + unwanted_lines, last_seq, b"".join(pieces))

    def _hide_what_is_forbidden(self, allowed: dict[str, bool]) -> None:
        forbidden = [counter for counter, is_allowed in allowed.items() if not is_allowed]
        self.hidden_through = max((self.counters.get(counter, 0) for counter in forbidden), default=0)

    def _chunks_after(self, seq: int, enough: float) -> list[Chunk]:
        from wrapper.store.old_events import upgraded  # `ls` and `cost` read no events, and start sooner.

        found = []
        size = 0
        sql = "SELECT first_seq, last_seq, lines FROM events WHERE last_seq > ? ORDER BY last_seq"
        for first_seq, last_seq, lines in self._rows(sql, seq):
            found.append(Chunk(first_seq, last_seq, upgraded(lines)))
            size += len(lines)
            if size >= READ_BYTES or last_seq >= enough:
                break
        return found

    @abstractmethod
    def _rows(self, sql: str, *values: Any) -> Iterator[Any]: ...


class History(JournalReader):
    """A journal as it was when this was made, whether its session runs, ended or was killed.

    Nothing in the session's folder is written or created, and a session that writes is never held up.
    """

    def __init__(self, path: Path, settings: Settings) -> None:
        self._path = path
        self._file = ReadOnlyFile(path)
        self.counters = dict(self.query("SELECT name, value FROM counters"))
        allowed = allowances(settings)
        for counter in allowed:
            # The session's own latest policy holds too. It forbade a thing if that counter stayed behind.
            if self.counters.get(counter) != self.newest_seq:
                allowed[counter] = False
        self._hide_what_is_forbidden(allowed)

    def has_open_turn(self) -> bool:
        # SQLite uses the partial index `turns_unfinished` only if the query repeats its whole condition.
        rows = self.query("SELECT ended FROM turns WHERE NOT ended OR callback_url IS NOT NULL")
        return any(not ended for (ended,) in rows)

    def last_turn_that_ran(self) -> EndedTurn | None:
        """Of those that have ended. A turn that claude begins can overtake those in the queue."""
        rows = self.query(
            "SELECT turn_id, json_extract(turn, '$.completedAt') AS ended_at FROM ("
            "SELECT *, CAST(body AS TEXT) AS turn FROM turns WHERE ended ORDER BY number DESC LIMIT 200) "
            "WHERE json_extract(turn, '$.startedAt') NOT NULL ORDER BY ended_at DESC, number DESC LIMIT 1"
        )
        return EndedTurn(*rows[0]) if rows else None

    def close(self) -> None:
        self._file.close()

    def query(self, sql: str, *values: Any) -> list[Any]:
        return self._undisturbed(lambda: JournalReader.query(self, sql, *values))

    def _chunks_after(self, seq: int, enough: float) -> list[Chunk]:
        return self._undisturbed(lambda: JournalReader._chunks_after(self, seq, enough))

    def _rows(self, sql: str, *values: Any) -> Iterator[Any]:
        try:
            if self._file.db:
                yield from self._file.db.execute(sql, values)
        except sqlite3.Error as error:
            raise CcwError(f"cannot read {self._path}: {error}") from None

    def _undisturbed(self, read: Callable[[], T]) -> T:
        """Reads once more if a session started meanwhile, as that may have moved pages under the read."""
        try:
            found = read()
            if not self._file.is_stale():
                return found
        except CcwError:
            pass  # A lasting fault is raised by the second read.
        self._file.reopen()
        return read()
