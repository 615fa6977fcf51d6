"""Says so when claude cannot write its transcript, as on a full disk.

claude goes on without a word, and never writes the lost records later. Its hooks still end the turn, which
would then look whole with few or none of its events.
"""

from pathlib import Path

from wrapper.base.files import why_unwritable
from wrapper.feed.live import Feed
from wrapper.protocol.events import TranscriptGap
from wrapper.session.turns.turn_log import Turns


class TranscriptGaps:
    def __init__(self, feed: Feed, turns: Turns) -> None:
        self._feed = feed
        self._turns = turns
        self._reported_turn = ""

    def check(self, transcript: Path | None, turn_id: str) -> None:
        """Call it all through a turn, since the disk can have room again by its end. It reports once."""
        if not transcript or not turn_id or turn_id == self._reported_turn:
            return
        cause = why_unwritable(transcript)
        if cause:
            self._reported_turn = turn_id
            self._turns.note_gap(turn_id, cause)
            self._feed.emit([TranscriptGap(turn_id=turn_id, cause=cause)])
