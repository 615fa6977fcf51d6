"""Says so when claude cannot write its transcript, as on a full disk, or when that is deleted under it.

claude goes on without a word, and never writes the lost records later. Its hooks still end the turn, which
would then look whole with few or none of its events.
"""

from pathlib import Path

from wrapper.base.files import why_unwritable
from wrapper.feed.live import Feed
from wrapper.protocol.events import TranscriptGap
from wrapper.session.turns.turn_log import Turns

DELETED = "claude's transcript was deleted or cut, so a later resume will lack what came before"


class TranscriptGaps:
    def __init__(self, feed: Feed, turns: Turns) -> None:
        self._feed = feed
        self._turns = turns
        self._reported_turn = ""
        self._last_seen: tuple[Path, int] | None = None  # the transcript and its size

    def check_not_deleted(self, transcript: Path | None) -> None:
        """Call it as a turn starts and ends. In between, claude can be moving the file to a worktree."""
        if not transcript:
            return
        try:
            size = transcript.stat().st_size
        except OSError:
            size = 0
        # claude itself can take back its last few records, so only a large loss counts.
        if self._last_seen and self._last_seen[0] == transcript and size < self._last_seen[1] / 2:
            self._feed.emit([TranscriptGap(msg=DELETED, turn_id="", cause=f"{transcript} has shrunk")])
        self._last_seen = (transcript, size)

    def check(self, transcript: Path | None, turn_id: str) -> None:
        """Call it all through a turn, since the disk can have room again by its end. It reports once."""
        if not transcript or not turn_id or turn_id == self._reported_turn:
            return
        cause = why_unwritable(transcript)
        if cause:
            self._reported_turn = turn_id
            self._turns.note_gap(turn_id, cause)
            self._feed.emit([TranscriptGap(turn_id=turn_id, cause=cause)])
