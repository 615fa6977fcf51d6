"""An index for searches, which can only rule events out.

Each stretch of events has a Bloom filter of the four-byte runs in its words. A text cannot be in a stretch
whose filter lacks one of the text's own runs.
"""

import re
import sqlite3
import zlib

from wrapper.store.history import Span, Stored

# Like the costs, it is added to any journal that lacks it. A stretch that is too long to index has NULL.
TABLE = "CREATE TABLE IF NOT EXISTS filters (last_seq INTEGER PRIMARY KEY, first_seq INTEGER, bits BLOB)"
STRETCH_BYTES, MAX_STRETCH_BYTES = 128 * 1024, 1024 * 1024
FILTER_BITS = 32_000  # so that a row fits in one page
MAX_TESTED_BITS = 16
_BREAKS = bytes(byte if byte >= 0x80 or chr(byte).isalnum() else ord(" ") for byte in range(256))
_RUNS = re.compile(rb"(?=([^ ]{4}))")
_WITH_BIT = [bytes(byte for byte in range(256) if byte >> bit & 1) for bit in range(8)]


def index_next(db: sqlite3.Connection) -> bool:
    """Returns False when no whole stretch is left."""
    db.execute(TABLE)
    db.execute("DELETE FROM filters WHERE last_seq < (SELECT min(last_seq) FROM events)")
    unindexed = "FROM events WHERE last_seq > (SELECT ifnull(max(last_seq), 0) FROM filters)"
    start, size = None, 0
    for first_seq, last_seq, length in db.execute(f"SELECT first_seq, last_seq, length(lines) {unindexed}"):
        start, size = start or first_seq, size + length
        if size >= STRETCH_BYTES:
            bits = None
            if size < MAX_STRETCH_BYTES:
                rows = db.execute(f"SELECT lines {unindexed} AND last_seq <= ?", (last_seq,))
                bits = bytearray(FILTER_BITS // 8)
                for bit in _bits_of(b"".join(lines for (lines,) in rows)):
                    bits[bit >> 3] |= 1 << (bit & 7)
            db.execute("INSERT INTO filters VALUES (?, ?, ?)", (last_seq, start, bits))
            return True
    return False


def possible_spans(stored: Stored, span: Span, text: str) -> list[Span]:
    """The span, without the stretches that cannot hold the text."""
    wanted = sorted(_bits_of(text.encode(errors="replace")))[:MAX_TESTED_BITS]
    if not (wanted and stored.has_table("filters")):
        return [span]
    # SQL cannot read a blob's byte as a number, so it is looked for among those that have the bit.
    has = " AND ".join(f"instr(?, substr(bits, {(bit >> 3) + 1}, 1))" for bit in wanted)
    stretches = stored.query(
        "SELECT first_seq - 1, last_seq FROM filters "
        f"WHERE last_seq > ? AND first_seq <= ? AND (bits IS NULL OR ({has})) "
        "UNION ALL SELECT ifnull(max(last_seq), 0), ? FROM filters",  # what is not indexed yet
        *span,
        *(_WITH_BIT[bit & 7] for bit in wanted),
        span[1],
    )
    inside = ((max(after, span[0]), min(through, span[1])) for after, through in sorted(stretches))
    return [(after, through) for after, through in inside if after < through]


def _bits_of(data: bytes) -> set[int]:
    words = b" ".join(set(data.translate(_BREAKS).split())).decode(errors="replace").casefold().encode()
    return {number % FILTER_BITS for number in map(zlib.crc32, _RUNS.findall(words))}
