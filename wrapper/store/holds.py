"""Keeps stored events from their readers until a backup has them. No I/O.

A result that was told, and then lost with its machine, would be followed by another from the next machine.
Events are read in order, so all that follow a held one wait too.
"""

import math


class Holds:
    def __init__(self) -> None:
        self.is_for_good = False
        self._seq_ceiling = math.inf  # It is finite once there is a backup.
        self._results: dict[str, int] = {}  # for each held turn, the seq just before its `turn_end`
        self._at_ceiling: int | None = None  # the last seq before those that the backup has not reserved

    @property
    def after(self) -> int | None:
        """The last seq that may be told, or None if all may."""
        limits = list(self._results.values())
        if self._at_ceiling is not None:
            limits.append(self._at_ceiling)
        return min(limits, default=None)

    def has_result(self, turn_id: str) -> bool:
        return turn_id in self._results

    def give_up(self) -> None:
        self.is_for_good = True

    def hold_result(self, turn_id: str, newest_seq: int) -> None:
        if self._seq_ceiling < math.inf:
            self._results[turn_id] = newest_seq

    def note_events(self, first_seq: int, last_seq: int) -> None:
        if last_seq > self._seq_ceiling and self._at_ceiling is None:
            self._at_ceiling = first_seq - 1

    def release(self, through_seq: int, seq_ceiling: int, newest_seq: int) -> None:
        """The backup now has all through that seq, and has reserved the numbers up to the ceiling."""
        self._seq_ceiling = seq_ceiling
        self._results = {turn_id: seq for turn_id, seq in self._results.items() if seq >= through_seq}
        if newest_seq <= seq_ceiling:
            self._at_ceiling = None
