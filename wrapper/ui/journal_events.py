"""Serves a session's events from its journal, for when the session cannot: it has ended, or hangs."""

import contextlib
from collections.abc import AsyncIterator

import msgspec

from wrapper.api.pages import SERVER_SENT, Pages, Place
from wrapper.base.errors import CcwError
from wrapper.config.settings import Settings
from wrapper.store.folder import SessionDir
from wrapper.store.history import History


def stored_events(where: SessionDir, settings: Settings, after: int) -> AsyncIterator[bytes]:
    """Framed as `GET /v1/events` frames them. A journal that cannot be opened raises at once."""
    if not where.journal.exists():
        raise CcwError(f"{where.name} has no journal")
    return _frames(History(where.journal, settings), after)


async def _frames(history: History, after: int) -> AsyncIterator[bytes]:
    pages = Pages(history, SERVER_SENT, msgspec.json.encode)
    # After an error the stream ends short of the session's `lastSeq`, and the page says so.
    with contextlib.closing(history), contextlib.suppress(CcwError):
        async for piece in pages.up_to(history.last_seq, Place(after)):
            yield piece
