"""What a trial reads from ccw's output, and the cause that each wait gives up with."""

import json
from unittest.mock import Mock

import pytest

from wrapper.base.errors import CcwError
from wrapper.doctor.trial import Trial


@pytest.fixture
def trial(tmp_path):
    trial = Trial(tmp_path, {"CCW_STATE_DIR": str(tmp_path)}, ())
    trial.process = Mock(poll=lambda: None)
    return trial


def test_a_line_counts_once_and_only_when_it_is_whole(trial):
    (trial.root / "stdout").write_text('{"n":1}\n{"n":2}')
    assert trial.events() == [{"n": 1}]
    (trial.root / "stdout").write_text('{"n":1}\n{"n":2}\n')
    assert trial.events() == [{"n": 1}, {"n": 2}]
    assert trial.events(n=2) == [{"n": 2}]


@pytest.mark.parametrize(
    ("turn_id", "cause"), [("t", "the turn failed (timeout): slow"), ("u", "the turn did not end")]
)
def test_a_turn_without_an_answer(trial, turn_id, cause):
    end = {"action": "turn_end", "turn_id": "t", "state": "failed", "stop_reason": "timeout", "error": "slow"}
    (trial.root / "stdout").write_text(json.dumps(end) + "\n")
    with pytest.raises(CcwError) as failure:
        trial.answer_to(turn_id)
    assert str(failure.value) == cause


@pytest.mark.parametrize(
    ("said", "cause"), [("first\nccw: last\n", "last"), ("", "ccw exited with status 3")]
)
def test_an_exit_ends_a_wait_with_the_last_words(trial, said, cause):
    trial.process = Mock(poll=lambda: 3, returncode=3)
    (trial.root / "stdout").touch()
    (trial.root / "stderr").write_text(said)
    with pytest.raises(CcwError) as failure:
        trial.until(bool, "too late")
    assert str(failure.value) == cause
