"""An event of 0.1.0 gains the fields that later releases store."""

import json

import msgspec
import pytest

from wrapper.store.old_events import upgraded

HEAD = {"time": "t", "level": "info", "msg": "m", "action": "agent_stream", "seq": 1}
STREAM = {"session_id": "s", "transcript_uuid": "u", "ts": "", "turn_id": "t"}
PROMPT = STREAM | {"stream_type": "text", "role": "user"}
CALL = STREAM | {"stream_type": "tool_use", "tool": "Bash", "tool_use_id": "c"}
RESULT = CALL | {"stream_type": "tool_result", "is_error": True, "attachments": []}
APPROVAL = {"approval_id": "a", "turn_id": "t", "tool": "ExitPlanMode", "tool_use_id": ""}
INTERRUPT = "[Request interrupted by user]"
COMMAND = "<command-name>/model</command-name><command-args>opus</command-args>"
REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how, the user said:\nNot there."


def line(fields):
    return msgspec.json.encode(HEAD | fields) + b"\n"


@pytest.mark.parametrize(
    ("stored", "gained"),
    [
        (PROMPT | {"text": "Hello."}, {}),
        (PROMPT | {"text": INTERRUPT}, {"injected": True, "summary": INTERRUPT}),
        (PROMPT | {"text": COMMAND}, {"injected": True, "summary": "/model opus", "is_command": True}),
        (PROMPT | {"text": "Go on.", "injected": True}, {"summary": "Go on."}),
        (PROMPT | {"text": INTERRUPT, "role": "assistant"}, {}),
        (
            STREAM | {"stream_type": "system", "subtype": "local_command", "text": COMMAND},
            {"summary": "/model opus", "is_command": True},
        ),
        (CALL | {"input": {"command": "ls"}}, {"summary": "ls"}),
        (CALL | {"input": {"command": "x" * 501}}, {"summary": "x" * 499 + "…"}),
        (RESULT | {"content": REFUSAL}, {"feedback": "Not there."}),
        (RESULT | {"content": "<tool_use_error>No file.</tool_use_error>"}, {"summary": "No file."}),
        (
            APPROVAL | {"action": "approval_request", "input": {"plan": "Tidy."}},
            {"kind": "plan", "summary": "Tidy."},
        ),
        (
            APPROVAL | {"action": "approval_result", "decision": "allow", "decided_by": "api"},
            {"kind": "plan"},
        ),
    ],
)
def test_what_an_event_gains(stored, gained):
    assert json.loads(upgraded(line(stored))) == HEAD | stored | gained


def test_an_event_of_a_later_release_is_left_alone():
    stored = line({"session": "shop"} | PROMPT | {"text": INTERRUPT})
    assert upgraded(stored) == stored


def test_each_line_of_a_row_is_upgraded_and_a_damaged_one_is_kept():
    first, damaged, last = upgraded(
        line(PROMPT | {"text": "Hi."}) + b"{\n" + line(CALL | {"input": {"command": "ls"}})
    ).splitlines()
    assert (json.loads(first)["text"], damaged, json.loads(last)["summary"]) == ("Hi.", b"{", "ls")
