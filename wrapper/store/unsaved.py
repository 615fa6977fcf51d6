"""What the journal was given since its last successful commit. On a full disk, it is all the new history."""

import sqlite3
from collections import deque

from wrapper.store.costs import Cost, added, write_costs
from wrapper.store.history import Chunk
from wrapper.store.turn_rows import TurnRow, write_turn

KEPT_EVENT_BYTES = 8 * 1024 * 1024
# Events that stdout has not had are kept beyond that. The feed stops reading the transcript until stdout
# catches up, so only ccw's own events can reach this last bound.
MAX_EVENT_BYTES = 256 * 1024 * 1024
MAX_TURNS = 1000
MAX_COSTS = 1000


class Unsaved:
    def __init__(self) -> None:
        self.chunks: deque[Chunk] = deque()
        self.event_bytes = 0
        self.turns: dict[str, TurnRow] = {}  # by id
        self.costs: list[Cost] = []
        self.positions: dict[str, bytes] = {}  # by the transcript's path

    def add_events(self, chunk: Chunk) -> None:
        self.chunks.append(chunk)
        self.event_bytes += len(chunk.lines)

    def write(self, db: sqlite3.Connection) -> None:
        """The caller holds the transaction."""
        for chunk in self.chunks:
            # The lines are written in place: SQLite would make two more copies of a parameter, and they can
            # be huge.
            row = (chunk.last_seq, chunk.first_seq, len(chunk.lines))
            db.execute("REPLACE INTO events (last_seq, first_seq, lines) VALUES (?, ?, zeroblob(?))", row)
            with db.blobopen("events", "lines", chunk.last_seq) as blob:
                blob.write(chunk.lines)
        for turn in self.turns.values():
            write_turn(db, turn)
        write_costs(db, self.costs)
        db.executemany("REPLACE INTO positions VALUES (?, ?)", self.positions.items())

    def shrink(self, printed_seq: int) -> None:
        """Gives up the oldest of each kind, so that memory stays bounded while nothing can be stored."""
        while self.event_bytes > KEPT_EVENT_BYTES:
            is_printed = self.chunks[0].last_seq <= printed_seq
            if not is_printed and self.event_bytes <= MAX_EVENT_BYTES:
                break
            self.event_bytes -= len(self.chunks.popleft().lines)
        if len(self.costs) > MAX_COSTS:
            # The sum stays true, though no longer by model or by time.
            self.costs = [added(self.costs)._replace(model="")]
        while len(self.turns) > MAX_TURNS:
            oldest = next(iter(self.turns))
            del self.turns[oldest]
