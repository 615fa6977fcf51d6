"""An index for searches, which can only rule events out.

The events are cut into stretches. Each has a Bloom filter of the four-byte pieces of its words, in the table
`filters`. A text cannot be in a stretch whose filter lacks one of the text's own pieces.
"""

import re
import sqlite3
import zlib

from wrapper.store.history import JournalReader, SeqRange

STRETCH_BYTES = 128 * 1024
# A longer stretch would hold up the session while it is indexed. Its filter is NULL, which rules out nothing.
MAX_STRETCH_BYTES = 1024 * 1024
FILTER_BITS = 32_000  # With this many, a row fits in one of SQLite's pages.
MAX_TESTED_BITS = 16  # Each one makes the query slower, and more would rule out little.

# A table for `bytes.translate`, which turns each byte that cannot be in a word into a space.
_WORD_BYTES = bytes(byte if byte >= 0x80 or chr(byte).isalnum() else ord(" ") for byte in range(256))
_PIECES = re.compile(rb"(?=([^ ]{4}))")
_BYTES_WITH_BIT = [bytes(byte for byte in range(256) if byte >> bit & 1) for bit in range(8)]
_UNINDEXED = "FROM events WHERE last_seq > (SELECT ifnull(max(last_seq), 0) FROM filters)"


def index_next(db: sqlite3.Connection) -> bool:
    """Indexes one stretch. Returns False when no whole stretch is left."""
    db.execute("DELETE FROM filters WHERE last_seq < (SELECT min(last_seq) FROM events)")
    start = None
    size = 0
    for first_seq, last_seq, length in db.execute(f"SELECT first_seq, last_seq, length(lines) {_UNINDEXED}"):
        if start is None:
            start = first_seq
        size += length
        if size >= STRETCH_BYTES:
            bits = _filter_through(db, last_seq) if size < MAX_STRETCH_BYTES else None
            db.execute("INSERT INTO filters VALUES (?, ?, ?)", (last_seq, start, bits))
            return True
    return False


def possible_ranges(journal: JournalReader, within: SeqRange, text: str) -> list[SeqRange]:
    """What is left of the range without the stretches that cannot hold the text."""
    wanted = sorted(_bits_of(text.encode(errors="replace")))[:MAX_TESTED_BITS]
    if not wanted:
        return [within]
    after, through = within
    # SQL cannot read a blob's byte as a number, so the byte is looked for among all those that have the bit.
    has_every_bit = " AND ".join(f"instr(?, substr(bits, {bit // 8 + 1}, 1))" for bit in wanted)
    stretches = journal.query(
        "SELECT first_seq - 1, last_seq FROM filters "
        f"WHERE last_seq > ? AND first_seq <= ? AND (bits IS NULL OR ({has_every_bit})) "
        "UNION ALL SELECT ifnull(max(last_seq), 0), ? FROM filters",  # This is what is not indexed yet.
        after,
        through,
        *(_BYTES_WITH_BIT[bit % 8] for bit in wanted),
        through,
    )
    clipped = [(max(start, after), min(end, through)) for start, end in sorted(stretches)]
    return [(start, end) for start, end in clipped if start < end]


def _filter_through(db: sqlite3.Connection, last_seq: int) -> bytearray:
    rows = db.execute(f"SELECT lines {_UNINDEXED} AND last_seq <= ?", (last_seq,))
    bits = bytearray(FILTER_BITS // 8)
    for bit in _bits_of(b"".join(lines for (lines,) in rows)):
        bits[bit // 8] |= 1 << (bit % 8)
    return bits


def _bits_of(data: bytes) -> set[int]:
    words = set(data.translate(_WORD_BYTES).split())
    folded = b" ".join(words).decode(errors="replace").casefold().encode()
    return {zlib.crc32(piece) % FILTER_BITS for piece in _PIECES.findall(folded)}
