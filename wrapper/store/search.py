"""Finds stored events by time, and those that may hold a text, without decoding any."""

import bisect
import itertools
import json
import re
import threading
from collections.abc import Iterator
from typing import Any

from wrapper.store.history import History

BLOCK_EVENTS = 256
LARGE_ROW_BYTES = 32 * 1024  # larger rows are read one at a time, which bounds a block at 8 MiB
MAPPED_BYTES = 8 * 1024 * 1024
MAX_SPELLINGS, MAX_CHARACTERS = 32, 64
_TIME = re.compile(rb'"time": ?"([^"]*)"')

Span = tuple[int, int]  # the events after the first seq, through the second


def time_of(line: bytes) -> str:
    return found[1].decode() if (found := _TIME.search(line)) else ""


def span_between(history: History, since: str, until: str) -> Span:
    """It holds every event of that time, and may hold a few more at each end."""

    def time_at(seq: int) -> str:
        rows = history.query("SELECT substr(lines, 1, 80) FROM events WHERE last_seq >= ? LIMIT 1", seq)
        return time_of(rows[0][0]) if rows else "~"

    def first_at(time: str) -> int:
        return bisect.bisect_left(range(history.last_seq + 1), time, key=time_at)

    after = max(first_at(since) - 2, 0) if since else 0
    if after:  # back to the start of that row, whose later events can be newer than its first
        after = history.query("SELECT first_seq - 1 FROM events WHERE last_seq > ? LIMIT 1", after)[0][0]
    through = min(first_at(until), history.last_seq) if until != "~" else history.last_seq
    return max(after, history.hidden_through), through


def lines_in(history: History, span: Span) -> Iterator[bytes]:
    after, through = span
    while after < through and (chunk := history.read(after)):
        yield from chunk.lines.splitlines()[: max(through + 1 - chunk.first_seq, 0)]
        after = chunk.last_seq


class Needle:
    """Never misses JSON in which some string holds the text in any case. It may pass a little more."""

    def __init__(self, text: str) -> None:
        import hyperscan

        # This mode compiles several times faster than the default one.
        self._database: Any = hyperscan.Database(mode=hyperscan.HS_MODE_VECTORED)
        literals = sorted(spellings(text))
        flags = hyperscan.HS_FLAG_CASELESS | hyperscan.HS_FLAG_SINGLEMATCH
        self._database.compile(expressions=literals, ids=[0] * len(literals), flags=flags, literal=True)
        self._own = threading.local()

    def may_be_in(self, data: bytes) -> bool:
        if not hasattr(self._own, "scratch"):
            self._own.scratch = self._database.scratch.clone()
        hits: list[object] = []
        self._database.scan([data], lambda *hit: hits.append(hit), scratch=self._own.scratch)
        return bool(hits)

    def spans_in(self, history: History, span: Span) -> list[Span]:
        """The parts of the span that are worth reading. SQLite and the scan both let other threads run."""
        found: list[Span] = []
        oldest = history.query("SELECT first_seq - 1 FROM events ORDER BY last_seq LIMIT 1")
        start, through = max(span[0], oldest[0][0] if oldest else span[1]), span[1]
        mapped = MAPPED_BYTES
        while start < through:
            if mapped >= MAPPED_BYTES:  # mapped pages are quicker to read, but count as this process's memory
                history.query("PRAGMA mmap_size = 0")
                history.query(f"PRAGMA mmap_size = {1 << 30}")
                mapped = 0
            ends = history.query(
                "SELECT last_seq FROM events WHERE last_seq >= ? LIMIT 1", start + BLOCK_EVENTS
            )
            end = ends[0][0] if ends else through
            for data in _block(history, start, end):
                mapped += len(data)
                if self.may_be_in(data):
                    first = found.pop()[0] if found and found[-1][1] == start else start
                    found.append((first, min(end, through)))
                    break
            start = end
        history.query("PRAGMA mmap_size = 0")
        return found


def _block(history: History, after: int, through: int) -> Iterator[bytes]:
    """The rows' bytes in a few pieces, as handing each small row to Python costs more than the search."""
    rows = f"FROM events WHERE last_seq > {after:d} AND last_seq <= {through:d}"
    small = f"length(lines) < {LARGE_ROW_BYTES}"
    [(joined, large)] = history.query(
        f"SELECT CAST(group_concat(CASE WHEN {small} THEN lines END, '') AS BLOB), "
        f"group_concat(CASE WHEN NOT {small} THEN last_seq END) {rows}"
    )
    yield joined or b""
    for seq in large.split(",") if large else ():
        yield from (
            lines for (lines,) in history.query("SELECT lines FROM events WHERE last_seq = ?", int(seq))
        )


def spellings(text: str) -> set[bytes]:
    """One of these is in the JSON of any string that holds the text, once ASCII's case is ignored."""
    folded, starts = text.casefold()[:MAX_CHARACTERS], [""]
    for character in folded:
        cases = {character} if character.isascii() else {character, character.upper(), character.lower()}
        if len(starts) * len(cases) > MAX_SPELLINGS:
            break
        starts = [start + case for start in starts for case in cases]
    # A few, such as ß and the Kelvin sign, fold to letters whose own cases do not lead back to them.
    for character in map(chr, itertools.chain(range(0x80, 0x2200), range(0xFB00, 0xFB18))):
        fold = character.casefold()
        is_odd = fold != character and (len(fold) > 1 or character not in (fold.upper(), fold.lower()))
        if is_odd and not set(fold).isdisjoint(folded):
            starts.append(character)
    return {json.dumps(start, ensure_ascii=False)[1:-1].encode(errors="replace") for start in starts}
