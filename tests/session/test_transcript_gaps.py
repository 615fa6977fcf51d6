from types import SimpleNamespace

import pytest

from wrapper.protocol.events import TranscriptGap
from wrapper.session import transcript_gaps

FULL = "No space left on device"


@pytest.mark.parametrize(
    ("checks", "reported"),
    [
        ([("t1", ""), ("t2", "")], []),
        ([("t1", ""), ("t1", FULL), ("t1", FULL), ("t2", FULL), ("t3", "")], ["t1", "t2"]),
        ([("", FULL)], []),
    ],
)
def test_each_turn_without_room_is_marked_once(checks, reported, tmp_path, monkeypatch):
    emitted = []
    noted = {}
    turns = SimpleNamespace(note_gap=noted.__setitem__)
    gaps = transcript_gaps.TranscriptGaps(SimpleNamespace(emit=emitted.extend), turns)
    for turn_id, cause in checks:
        monkeypatch.setattr(transcript_gaps, "why_unwritable", lambda _, cause=cause: cause)
        gaps.check(tmp_path / "transcript.jsonl", turn_id)
    assert emitted == [TranscriptGap(turn_id=turn_id, cause=FULL) for turn_id in reported]
    assert noted == dict.fromkeys(reported, FULL)


def test_a_transcript_that_is_deleted_under_claude_is_reported_once(tmp_path):
    emitted = []
    gaps = transcript_gaps.TranscriptGaps(SimpleNamespace(emit=emitted.extend), None)
    transcript = tmp_path / "transcript.jsonl"
    gaps.check_not_deleted(transcript)
    transcript.write_text("a record\n")
    gaps.check_not_deleted(transcript)
    assert emitted == []
    transcript.unlink()
    for path in (transcript, transcript, tmp_path / "another.jsonl"):
        gaps.check_not_deleted(path)
    assert [(gap.turn_id, gap.msg) for gap in emitted] == [("", transcript_gaps.DELETED)]
