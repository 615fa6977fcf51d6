"""The one decoder of event lines."""

import json

import msgspec
import pytest

from tests.support.paths import PROJECT
from wrapper.feed.parts import split_line
from wrapper.protocol import events as ev
from wrapper.protocol.decoding import decode
from wrapper.protocol.lines import with_action

IDS = {"session_id": "s", "transcript_uuid": "u", "ts": "", "turn_id": "t"}
ASKED = {"approval_id": "a", "turn_id": "t", "tool": "Bash"}
ENDED = {"final_text": "", "error": "late", "duration_ms": 1, "background_tasks": [ev.BackgroundTask("b")]}
EVENTS = [
    ev.Text(**IDS, role="user", text="words " * 200),
    ev.Thinking(**IDS, agent_id="a", text=""),
    ev.ToolUse(**IDS, tool="Bash", tool_use_id="x", input={"part": 1, "action": "gap"}),
    ev.ToolResult(**IDS, tool="Bash", tool_use_id="x", is_error=True, content="", attachments=[]),
    *(ev.Binary(**IDS, stream_type=kind, media_type="a/b", bytes=3) for kind in ("image", "document")),
    ev.MessageEnd(**IDS, role="assistant", stop_reason="anything", usage=ev.Usage(1, 2, 3, 4)),
    ev.Passthrough(**IDS, stream_type="turn_end", subtype=""),
    ev.Raw(**IDS, raw_line="{", parse_error="cut off"),
    ev.SessionState(state="ready", session_id="s", activity="idle"),
    ev.TurnStart(turn_id="t", origin="api"),
    ev.TurnEnd(turn_id="t", origin="agent", state="failed", stop_reason="timeout", **ENDED),
    ev.ApprovalRequest(**ASKED, input={}),
    ev.ApprovalResult(**ASKED, decision="deny", decided_by="timeout"),
    ev.ClaudeExit(exit_code=-9, expected=False),
    ev.Stall(turn_id="t", activity="model", quiet_seconds=3),
    ev.Gap(after_seq=1, next_seq=5),
]


@pytest.mark.parametrize("event", EVENTS, ids=lambda event: type(event).__name__)
def test_an_event_comes_back_as_it_was(event):
    assert decode(msgspec.json.encode(event)) == event


@pytest.mark.parametrize("name", ["stopped", "killed"])
def test_what_the_first_release_stored_decodes_unchanged(name):
    stored = json.loads((PROJECT / f"testdata/state-0.1.0/{name}.json").read_bytes())["events"]
    assert stored
    for event in stored:
        decoded = json.loads(msgspec.json.encode(decode(json.dumps(event))))
        assert {name: value for name, value in decoded.items() if value or name in event} == event


def test_the_parts_of_a_line_join_to_its_event():
    parts = [decode(line) for line in split_line(msgspec.json.encode(EVENTS[0]) + b"\n", 512).splitlines()]
    assert [part.part for part in parts] == list(range(1, parts[0].parts + 1))
    assert decode("".join(part.chunk for part in parts)) == EVENTS[0]


@pytest.mark.parametrize(
    "fields",
    [{"action": "log", "count": 2}, {"action": "novel"}, {"action": "turn_start", "origin": "novel"}],
)
def test_a_log_line_or_an_unknown_event_keeps_its_fields(fields):
    event = decode(json.dumps({"msg": "m"} | fields))
    assert isinstance(event, ev.Log)
    assert {"action": event.action} | event.fields == fields


def test_content_cannot_pass_for_an_action():
    head = b'{"time":"t","level":"info","msg":"m","action":'
    wanted, other = head + b'"turn_end","seq":1}', head + b'"log","a":{"action":"turn_end"}}'
    assert with_action("turn_end", "stall").findall(b"\n".join([other, wanted, other, b""])) == [wanted]
