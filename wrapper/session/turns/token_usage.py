"""Adds up a turn's tokens. One API message spans several records, and only its last usage counts."""

import msgspec

from wrapper.protocol.events import Usage

RECENT_MESSAGES = 128  # more than can be in flight at once


class Spending(msgspec.Struct):
    older: Usage = msgspec.field(default=Usage(), name="settled")  # the name in the journal
    recent: dict[str, Usage] = {}

    def note(self, message_id: str, usage: Usage) -> None:
        self.recent.pop(message_id, None)
        self.recent[message_id] = usage
        if len(self.recent) > RECENT_MESSAGES:
            self.older = add(self.older, self.recent.pop(next(iter(self.recent))))

    def total(self) -> Usage:
        return add(self.older, *self.recent.values())


def add(*usages: Usage) -> Usage:
    return Usage(*map(sum, zip(*map(msgspec.structs.astuple, usages), strict=True)))
