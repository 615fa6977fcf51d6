"""What waits for the backup: a turn's start, its result, and the answer to whoever submitted it.

The gate stands open unless the session has a backup, whose writer then closes it and tells it of each write.
"""

from collections.abc import Callable
from typing import NamedTuple

import anyio

from wrapper.session.machine import messages as msg
from wrapper.session.machine.turn_machine import Machine
from wrapper.store.journal import Journal
from wrapper.store.turn_rows import STARTING_TURN

# A caller is not kept waiting for a store that hangs. Its turn still does not start before the write.
MAX_WAIT_SECONDS = 5.0


class Promise(NamedTuple):
    """What a write that begins now is sure to hold."""

    last_seq: int
    starting_turn: str
    requests: int


class BackupGate:
    def __init__(self, machine: Machine, journal: Journal, step: Callable[[msg.Input], None]) -> None:
        self.is_closed = False
        self.is_down = False  # The last write failed.
        self.has_ended = False  # There will be no further write, so what waits now is never told.
        self._machine = machine
        self._journal = journal
        self._step = step
        self._requests = 0
        self._requests_written = 0

    async def written(self) -> None:
        """Returns once the backup has what is in the journal now, or it is clear that this will take long."""
        if not self.is_closed:
            return
        self._requests += 1
        request = self._requests
        self._journal.changed.notify()
        with anyio.move_on_after(MAX_WAIT_SECONDS):
            await self._journal.changed.until(
                lambda: self._requests_written >= request or self.is_down or self.has_ended
            )

    # For the writer.

    def close(self, seq_ceiling: int) -> None:
        self.is_closed = True
        self._journal.release(self._journal.newest_seq, seq_ceiling)
        self._step(msg.ClearEachTurn())

    @property
    def is_awaited(self) -> bool:
        is_requested = self._requests > self._requests_written
        return is_requested or self._journal.is_holding or bool(self._machine.turn_to_clear)

    def begin_write(self) -> Promise:
        turn_id = self._machine.turn_to_clear
        row = self._journal.turn(turn_id) if turn_id else None
        if row:
            # If the machine is lost from now on, nobody can know that this turn did not run.
            self._journal.counters[STARTING_TURN] = row.number
        self._journal.commit()
        return Promise(self._journal.newest_seq, turn_id, self._requests)

    def end_write(self, promise: Promise, seq_ceiling: int) -> None:
        self._requests_written = promise.requests
        self._journal.release(promise.last_seq, seq_ceiling)
        if promise.starting_turn:
            self._step(msg.Cleared(promise.starting_turn))

    def set_down(self, is_down: bool) -> None:
        if is_down != self.is_down:
            self.is_down = is_down
            self._journal.changed.notify()

    def end(self) -> None:
        self.has_ended = True
        self._journal.hold_for_good()
