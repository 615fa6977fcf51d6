"""Finds stored events by time, and those that may hold a text, without decoding any."""

import bisect
import contextlib
import itertools
import json
import re
import threading
from collections.abc import Iterator
from typing import Any

from wrapper.base.clock import END_OF_TIME
from wrapper.base.cpu import need_x86_64_v2
from wrapper.store.history import History, Span
from wrapper.store.index import possible_spans

BLOCK_EVENTS = 256
NEAR_EVENTS = 16  # hits that are closer than this are read again in one span
LARGE_ROW_BYTES = 32 * 1024  # larger rows are read one at a time, which bounds a block at 8 MiB
MAPPED_BYTES = 8 * 1024 * 1024
MAX_SPELLINGS, MAX_CHARACTERS = 32, 64
_BLOCK = f"""SELECT
    CAST(group_concat(CASE WHEN length(lines) < {LARGE_ROW_BYTES} THEN lines END, '') AS BLOB),
    group_concat(CASE WHEN length(lines) >= {LARGE_ROW_BYTES} THEN last_seq END)
FROM events WHERE last_seq > ? AND last_seq <= ?"""
_SEQ = re.compile(rb'"seq": ?(\d+)')
_TIME = re.compile(rb'"time": ?"([^"]*)"')


def time_of(line: bytes) -> str:
    return found[1].decode() if (found := _TIME.search(line)) else ""


def span_between(history: History, since: str, until: str) -> Span:
    """It holds every event of that time, and may hold a few more at each end."""

    def time_at(seq: int) -> str:
        rows = history.query("SELECT substr(lines, 1, 80) FROM events WHERE last_seq >= ? LIMIT 1", seq)
        return time_of(rows[0][0]) if rows else END_OF_TIME

    def first_at(time: str) -> int:
        return bisect.bisect_left(range(history.last_seq + 1), time, key=time_at)

    after = max(first_at(since) - 2, 0) if since else 0
    if after:  # back to the start of that row, whose later events can be newer than its first
        after = history.query("SELECT first_seq - 1 FROM events WHERE last_seq > ? LIMIT 1", after)[0][0]
    through = min(first_at(until), history.last_seq) if until != END_OF_TIME else history.last_seq
    return max(after, history.hidden_through), through


def lines_in(history: History, span: Span) -> Iterator[bytes]:
    after, through = span
    while after < through and (chunk := history.read(after, through)):
        yield from chunk.lines.split(b"\n")[:-1][: max(through + 1 - chunk.first_seq, 0)]
        after = chunk.last_seq


class TextSearch:
    """Never misses JSON in which some string holds the text in any case. It may pass a little more."""

    def __init__(self, text: str) -> None:
        import hyperscan

        need_x86_64_v2()
        self._text, self._stopped = text, hyperscan.ScanTerminated
        # This mode compiles several times faster than the default one.
        self._database: Any = hyperscan.Database(mode=hyperscan.HS_MODE_VECTORED)
        literals = sorted(spellings(text))
        self._database.compile(expressions=literals, flags=hyperscan.HS_FLAG_CASELESS, literal=True)
        self._own = threading.local()

    def may_be_in(self, data: bytes) -> bool:
        return bool(self._first_end(data))

    def spans_in(self, history: History, span: Span) -> list[Span]:
        """The parts of the span that are worth reading. SQLite and the scan both let other threads run."""
        found: list[Span] = []
        rows = _Rows(history)
        with contextlib.closing(rows):
            for possible in possible_spans(history, span, self._text):
                for block in rows.blocks(possible):
                    for seq in sorted(seq for lines in block for seq in self._seqs_in(lines)):
                        if possible[0] < seq <= possible[1]:
                            is_near = found and seq - found[-1][1] <= NEAR_EVENTS
                            found.append((found.pop()[0] if is_near else seq - 1, seq))
        return found

    def _seqs_in(self, lines: bytes) -> Iterator[int]:
        done = 0
        while end := self._first_end(memoryview(lines)[done:]):
            seq = _SEQ.search(lines, lines.rfind(b"\n", 0, done + end) + 1)
            assert seq
            yield int(seq[1])
            done = lines.index(b"\n", done + end) + 1

    def _first_end(self, data: bytes | memoryview) -> int:
        """Where the first hit ends, or 0."""
        if not hasattr(self._own, "scratch"):
            self._own.scratch = self._database.scratch.clone()
        ends = [0]

        def stop(_id: int, _start: int, end: int, *_: object) -> bool:
            ends[0] = end
            return True

        with contextlib.suppress(self._stopped):
            self._database.scan([data], stop, scratch=self._own.scratch)
        return ends[0]


class _Rows:
    """Reads rows in a few large pieces, as handing each one to Python would cost more than searching it."""

    def __init__(self, history: History) -> None:
        self._query = history.query
        self._mapped = MAPPED_BYTES

    def blocks(self, span: Span) -> Iterator[Iterator[bytes]]:
        """The rows that hold the span's events, in order from block to block but not within one."""
        sql = "SELECT last_seq FROM events WHERE last_seq >= ? LIMIT 1"
        first, last = self._query(sql, span[0] + 1), self._query(sql, span[1])
        through = last[0][0] if last else span[1]
        for after in range(first[0][0] - 1, through, BLOCK_EVENTS) if first else ():
            if self._mapped >= MAPPED_BYTES:  # mapped pages are quicker to read, but count as our memory
                self.close()
                self._query(f"PRAGMA mmap_size = {1 << 30}")
            [(joined, large)] = self._query(_BLOCK, after, min(after + BLOCK_EVENTS, through))
            self._mapped += len(joined or b"")
            yield itertools.chain([joined or b""], map(self._large_row, large.split(",") if large else ()))

    def close(self) -> None:
        self._query("PRAGMA mmap_size = 0")
        self._mapped = 0

    def _large_row(self, seq: str) -> bytes:
        lines = b"".join(
            row[0] for row in self._query("SELECT lines FROM events WHERE last_seq = ?", int(seq))
        )
        self._mapped += len(lines)
        return lines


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
