"""Adds up a turn's tokens. One API message spans several records, and only its last usage counts."""

import msgspec

from wrapper.protocol.events import Usage

RECENT_MESSAGES = 128  # more than can be in flight at once


class Spending(msgspec.Struct):
    settled: Usage = Usage()
    recent: dict[str, Usage] = {}

    def note(self, message_id: str, usage: Usage) -> None:
        self.recent.pop(message_id, None)
        self.recent[message_id] = usage
        if len(self.recent) > RECENT_MESSAGES:
            self.settled = add(self.settled, self.recent.pop(next(iter(self.recent))))

    def total(self) -> Usage:
        return add(self.settled, *self.recent.values())


def add(*usages: Usage) -> Usage:
    return Usage(*map(sum, zip(*map(msgspec.structs.astuple, usages), strict=True)))
