"""Serves a session's events from its journal, for when the session cannot: it has ended, or hangs."""

import contextlib
from collections.abc import Iterator

import msgspec

from wrapper.base.errors import CcwError
from wrapper.config.settings import Settings
from wrapper.protocol.events import Gap
from wrapper.store.folder import SessionDir
from wrapper.store.history import History


def stored_events(where: SessionDir, settings: Settings, after: int) -> Iterator[bytes]:
    """Framed as `GET /v1/events` frames them. A journal that cannot be opened raises at once."""
    if not where.journal.exists():
        raise CcwError(f"{where.name} has no journal")
    return _frames(History(where.journal, settings), after)


def _frames(history: History, after: int) -> Iterator[bytes]:
    # After an error the stream ends short of the session's `lastSeq`, and the page says so.
    with contextlib.closing(history), contextlib.suppress(CcwError):
        if after > history.last_seq:
            yield _gap(after, 1)
            after = 0
        while chunk := history.read(after):
            if chunk.first_seq > after + 1:
                yield _gap(after, chunk.first_seq)
            yield b"".join(b"data: %b\n\n" % line for line in chunk.lines.splitlines())
            after = chunk.last_seq


def _gap(after: int, next_seq: int) -> bytes:
    return b"event: gap\ndata: %b\n\n" % msgspec.json.encode(Gap(after_seq=after, next_seq=next_seq))
