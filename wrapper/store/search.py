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
from wrapper.store.history import History, SeqRange
from wrapper.store.index import possible_ranges

BLOCK_EVENTS = 256  # So many events are fetched and scanned at once.
LARGE_ROW_BYTES = 32 * 1024  # Larger rows are fetched one at a time, which bounds a block at 8 MiB.
NEAR_EVENTS = 16  # Hits that are closer than this are read again as one range, which saves a query.
# Mapped pages are quicker to read, but count as our memory, so the map is dropped after so many bytes.
MAPPED_BYTES = 8 * 1024 * 1024
# Only the start of a text is looked for, as far as either of these allows. The caller checks each hit.
MAX_SPELLINGS = 32
MAX_CHARACTERS = 64

# The small rows of a block joined together, and the keys of its large ones.
_BLOCK = f"""SELECT
    CAST(group_concat(CASE WHEN length(lines) < {LARGE_ROW_BYTES} THEN lines END, '') AS BLOB),
    group_concat(CASE WHEN length(lines) >= {LARGE_ROW_BYTES} THEN last_seq END)
FROM events WHERE last_seq > ? AND last_seq <= ?"""
_SEQ = re.compile(rb'"seq": ?(\d+)')
_TIME = re.compile(rb'"time": ?"([^"]*)"')


def time_of(line: bytes) -> str:
    found = _TIME.search(line)
    return found[1].decode() if found else ""


def range_between(history: History, since: str, until: str) -> SeqRange:
    """It holds every event of that time, and may hold a few more at each end."""

    def time_of_row(seq: int) -> str:
        """The time of the first event in the row that holds this seq. It is at the start of its line."""
        rows = history.query("SELECT substr(lines, 1, 80) FROM events WHERE last_seq >= ? LIMIT 1", seq)
        return time_of(rows[0][0]) if rows else END_OF_TIME

    def first_seq_at(time: str) -> int:
        return bisect.bisect_left(range(history.last_seq + 1), time, key=time_of_row)

    after = 0
    if since:
        # The row before the first that begins in time can end in time, so the range starts with that row.
        in_row_before = first_seq_at(since) - 1
        if in_row_before > 1:
            sql = "SELECT first_seq - 1 FROM events WHERE last_seq >= ? LIMIT 1"
            [(after,)] = history.query(sql, in_row_before)
    through = history.last_seq
    if until != END_OF_TIME:
        through = min(first_seq_at(until), through)
    return max(after, history.hidden_through), through


def lines_in(history: History, seq_range: SeqRange) -> Iterator[bytes]:
    """The events of the range that are still kept, each without its newline."""
    after, through = seq_range
    while after < through:
        chunk = history.read(after, through)
        if chunk is None:
            return
        wanted = max(through + 1 - chunk.first_seq, 0)
        yield from chunk.lines.splitlines()[:wanted]
        after = chunk.last_seq


class TextSearch:
    """Never misses JSON in which some string holds the text in any case. It may pass a little more."""

    def __init__(self, text: str) -> None:
        import hyperscan

        need_x86_64_v2()
        self._text = text
        self._scan_stopped = hyperscan.ScanTerminated
        # This mode compiles several times faster than the default one.
        self._database: Any = hyperscan.Database(mode=hyperscan.HS_MODE_VECTORED)
        literals = sorted(spellings(text))
        self._database.compile(expressions=literals, flags=hyperscan.HS_FLAG_CASELESS, literal=True)
        self._per_thread = threading.local()  # Two scans at once cannot share a scratch space.

    def may_be_in(self, data: bytes) -> bool:
        return bool(self._first_end(data))

    def ranges_in(self, history: History, within: SeqRange) -> list[SeqRange]:
        """The parts of the range that are worth reading. SQLite and the scan both let other threads run."""
        found: list[SeqRange] = []
        for seq in self._hits(history, within):
            if found and seq - found[-1][1] <= NEAR_EVENTS:
                found[-1] = (found[-1][0], seq)
            else:
                found.append((seq - 1, seq))
        return found

    def _hits(self, history: History, within: SeqRange) -> Iterator[int]:
        """The seq of each event that may hold the text, in order."""
        with contextlib.closing(_Rows(history)) as rows:
            for after, through in possible_ranges(history, within, self._text):
                for block in rows.blocks((after, through)):
                    seqs = sorted(seq for lines in block for seq in self._seqs_in(lines))
                    yield from (seq for seq in seqs if after < seq <= through)

    def _seqs_in(self, lines: bytes) -> Iterator[int]:
        scanned = 0
        while end := self._first_end(memoryview(lines)[scanned:]):
            hit = scanned + end
            line_start = lines.rfind(b"\n", 0, hit) + 1
            seq = _SEQ.search(lines, line_start)
            assert seq, "every stored event has one"
            yield int(seq[1])
            scanned = lines.index(b"\n", hit) + 1

    def _first_end(self, data: bytes | memoryview) -> int:
        """Where the first hit ends, or 0."""
        if not hasattr(self._per_thread, "scratch"):
            self._per_thread.scratch = self._database.scratch.clone()
        ends = [0]

        def stop(_id: int, _start: int, end: int, *_: object) -> bool:
            ends[0] = end
            return True

        with contextlib.suppress(self._scan_stopped):
            self._database.scan([data], stop, scratch=self._per_thread.scratch)
        return ends[0]


class _Rows:
    """Reads rows in a few large pieces, as handing each one to Python would cost more than searching it."""

    def __init__(self, history: History) -> None:
        self._query = history.query
        self._mapped = MAPPED_BYTES

    def blocks(self, seq_range: SeqRange) -> Iterator[Iterator[bytes]]:
        """The rows that hold the range's events, in order from block to block but not within one."""
        first_row = self._row_with(seq_range[0] + 1)
        if first_row is None:
            return
        last_row = self._row_with(seq_range[1]) or seq_range[1]
        for after in range(first_row - 1, last_row, BLOCK_EVENTS):
            if self._mapped >= MAPPED_BYTES:
                self.close()
                self._query(f"PRAGMA mmap_size = {1 << 30}")
            [(small_rows, large_keys)] = self._query(_BLOCK, after, min(after + BLOCK_EVENTS, last_row))
            joined = small_rows or b""
            self._mapped += len(joined)
            keys = large_keys.split(",") if large_keys else []
            yield itertools.chain([joined], map(self._large_row, keys))

    def close(self) -> None:
        self._query("PRAGMA mmap_size = 0")
        self._mapped = 0

    def _row_with(self, seq: int) -> int | None:
        """The key of the row that holds this event, or else of the next one."""
        rows = self._query("SELECT last_seq FROM events WHERE last_seq >= ? LIMIT 1", seq)
        return rows[0][0] if rows else None

    def _large_row(self, key: str) -> bytes:
        rows = self._query("SELECT lines FROM events WHERE last_seq = ?", int(key))
        lines: bytes = rows[0][0] if rows else b""  # A running session may have trimmed it since.
        self._mapped += len(lines)
        return lines


def spellings(text: str) -> set[bytes]:
    """One of these is in the JSON of any string that holds the text, once ASCII's case is ignored."""
    folded = text.casefold()[:MAX_CHARACTERS]
    starts = [""]
    for character in folded:
        cases = {character} if character.isascii() else {character, character.upper(), character.lower()}
        if len(starts) * len(cases) > MAX_SPELLINGS:
            break
        starts = [start + case for start in starts for case in cases]
    # Any of these could stand for a part of the text, so each counts as a hit by itself.
    starts += [odd for odd in _oddly_folding() if not set(odd.casefold()).isdisjoint(folded)]
    return {json.dumps(start, ensure_ascii=False)[1:-1].encode(errors="replace") for start in starts}


def _oddly_folding() -> Iterator[str]:
    """Characters, such as ß and the Kelvin sign, whose folded form has no case that leads back to them."""
    for character in map(chr, itertools.chain(range(0x80, 0x2200), range(0xFB00, 0xFB18))):
        fold = character.casefold()
        leads_back = len(fold) == 1 and character in (fold, fold.upper(), fold.lower())
        if not leads_back:
            yield character
