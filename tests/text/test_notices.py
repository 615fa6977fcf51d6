"""Which events are worth a notification, and its words."""

import pytest

from wrapper.protocol import events as ev
from wrapper.text.notices import notice_of

DIALOG = "It shows a dialog, which `ccw attach` can answer."


def request(**fields):
    return ev.ApprovalRequest(approval_id="a", turn_id="t", tool="Tool", input={}, **fields)


def end(state, stop_reason):
    fields = {"turn_id": "t", "origin": "api", "duration_ms": 1, "background_tasks": []}
    return ev.TurnEnd(state=state, stop_reason=stop_reason, final_text="answer", error="cause", **fields)


@pytest.mark.parametrize(
    ("event", "notice"),
    [
        (request(unasked=True, kind="question"), None),
        (request(kind="question"), ("needs you", "It has a question.")),
        (request(kind="question", summary="Which?"), ("needs you", "Which?")),
        (request(summary="ls"), ("needs you", "Approve Tool? ls")),
        (ev.SessionState(state="waiting", session_id="s", activity="dialog"), ("needs you", DIALOG)),
        (ev.SessionState(state="waiting", session_id="s", activity="approval"), None),
        (end("complete", "end_turn"), ("finished", "answer")),
        (end("failed", "timeout"), ("failed", "timeout: cause")),
    ],
)
def test_the_notice(event, notice):
    assert notice_of(event) == notice
