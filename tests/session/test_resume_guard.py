"""`/resume` into a conversation that another claude has open."""

import signal
from unittest.mock import Mock, call

import pytest

from wrapper.claude.hooks.payloads import tell_person
from wrapper.claude.launch import open_elsewhere
from wrapper.session.resume_guard import ResumeGuard


@pytest.fixture(autouse=True)
def holders(monkeypatch):
    def holder_of(home, session_id, own_pid):
        return {("taken", 5): "another"}.get((session_id, own_pid))

    monkeypatch.setattr(open_elsewhere, "holder_of", holder_of)
    monkeypatch.setattr(open_elsewhere, "describe", lambda other: f"{other} has it")


def test_claude_is_killed_and_the_person_is_told_once():
    guard = ResumeGuard(Mock())
    claude = Mock(session_started=True, status=Mock(pid=5))
    assert guard.refuses(Mock(resumes=True, session_id="taken"), claude)
    assert claude.child.send.mock_calls == [call(signal.SIGKILL)]
    assert claude.refusal == "ccw refused /resume: another has it"
    assert [guard.tell_at_start(), guard.tell_at_start()] == [tell_person(claude.refusal), b""]


@pytest.mark.parametrize(
    ("resumes", "started", "session_id"),
    [(False, True, "taken"), (True, False, "taken"), (True, True, "free")],
)
def test_any_other_start_is_left_alone(resumes, started, session_id):
    claude = Mock(session_started=started, status=Mock(pid=5))
    assert not ResumeGuard(Mock()).refuses(Mock(resumes=resumes, session_id=session_id), claude)
    assert claude.child.send.mock_calls == []
