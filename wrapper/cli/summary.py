"""`ccw run --summary`: gathers what a turn did, and appends it to a file."""

import contextlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from wrapper.base.errors import CcwError, SettingError
from wrapper.feed.live import Feed
from wrapper.protocol import events as ev
from wrapper.protocol.decoding import decode
from wrapper.protocol.turns import Turn
from wrapper.text.summary import Calls, markdown

if TYPE_CHECKING:
    from wrapper.session.manager import Session


class Summary:
    def __init__(self, path: Path) -> None:
        """Make it before the turn, so that a bad path costs nothing."""
        self._path = path.absolute()
        self._append("", SettingError)

    async def write(
        self, turn: Turn, changes_of: str, answer: str, session: "Session", after: int, patch_failure: str
    ) -> None:
        """Once claude has gone. `after` is the last event from before the turn."""
        from wrapper.workspace.review import diff_text

        changes = None
        with contextlib.suppress(CcwError):  # no repository, or no git: the tools' own edits are listed
            changes = await session.changes.read(changes_of, partial(diff_text, stat=True))
        calls = Calls.of(_events_of(turn.turn_id, session.feed, after))
        self._append(markdown(turn, answer, calls, changes, patch_failure), CcwError)

    def _append(self, text: str, failure: type[CcwError]) -> None:
        try:
            with self._path.open("a", encoding="utf-8", errors="backslashreplace") as file:
                file.write(text)
        except OSError as error:
            raise failure(f"--summary: cannot write {self._path}: {error.strerror}") from None


def _events_of(turn_id: str, feed: Feed, after: int) -> Iterator[ev.AnyEvent]:
    while chunk := feed.journal.read(after):
        after = chunk.last_seq
        events = map(decode, chunk.lines.splitlines())
        yield from (event for event in events if getattr(event, "turn_id", "") == turn_id)
