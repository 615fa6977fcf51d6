"""Adds up tokens. One API message spans several records, and only the usage in its last one counts."""

import sys
from collections.abc import MutableMapping

import msgspec
from msgspec.structs import asdict

from wrapper.protocol.events import Usage

# More messages than can be in flight at once. An older one gets no further record.
RECENT_MESSAGES = 128


class Tally(msgspec.Struct):
    """The tokens of a run of messages. A running turn's is stored in the journal, under these names."""

    settled: Usage = Usage()
    recent: dict[str, Usage] = {}

    def note(self, message_id: str, usage: Usage) -> None:
        self.take(message_id)  # It then moves to the end, where the newest are.
        self.recent[message_id] = usage
        if len(self.recent) > RECENT_MESSAGES:
            oldest = next(iter(self.recent))
            self.settled = add(self.settled, self.recent.pop(oldest))

    def take(self, message_id: str) -> Usage | None:
        return self.recent.pop(message_id, None)

    def total(self) -> Usage:
        return add(self.settled, *self.recent.values())


class StoredTotal:
    """The session's tokens outside its running turns, which the journal's counters keep through restarts."""

    def __init__(self, counters: MutableMapping[str, int]) -> None:
        self._counters = counters

    def read(self) -> Usage:
        return Usage(**{name: self._counters.get(name, 0) for name in Usage.__struct_fields__})

    def add(self, usage: Usage) -> None:
        for name, count in asdict(usage).items():
            # A gateway can report any number, and SQLite refuses one beyond 64 bits.
            self._counters[name] = min(self._counters.get(name, 0) + count, sys.maxsize)

    def subtract(self, usage: Usage) -> None:
        for name, count in asdict(usage).items():
            self._counters[name] = self._counters.get(name, 0) - count


def add(*usages: Usage) -> Usage:
    sums = {name: sum(getattr(usage, name) for usage in usages) for name in Usage.__struct_fields__}
    return Usage(**sums)


def growth(before: Usage, now: Usage) -> Usage:
    """What a message's later record adds to its earlier one."""
    return Usage(**{name: max(count - getattr(before, name), 0) for name, count in asdict(now).items()})
