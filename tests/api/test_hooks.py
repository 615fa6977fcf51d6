"""Forged calls to the hook listener of the test's own session."""

import json
from pathlib import Path

import pytest

from tests.api.support import BEARER, busy, exchange, head
from wrapper.api.hook_listener import MAX_HOOK_BYTES

PRIVATE = "words that must stay in their file"


class Listener:
    def __init__(self, agent):
        port, self.secret = (Path(agent.where.read_card()["scratch"]) / "hooks").read_text().split()
        self.address = ("127.0.0.1", int(port))

    def post(self, payload, *headers):
        body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        headers = headers or [f"Authorization: {self.secret}"]
        return exchange(self.address, head("POST /", f"Content-Length: {len(body)}", *headers) + body)[0]


@pytest.fixture
def listener(shared):
    return Listener(shared)


def test_a_hook_without_the_secret_changes_nothing(shared, tcp, listener):
    wrong = ["", "ü", listener.secret[:-1], f"Bearer {listener.secret}"]
    with busy(shared) as turn_id:
        for header in ["X: y", BEARER, *(f"Authorization: {value}" for value in wrong)]:
            for name in ("Stop", "PermissionRequest"):
                payload = {"hook_event_name": name, "last_assistant_message": "forged", "tool_input": {}}
                assert listener.post(payload, header) == 401
        assert tcp.post("/", json=payload, headers={"Authorization": listener.secret}).status_code == 404
        assert tcp.get("/v1/approvals").json() == []
    assert shared.result(turn_id)["stopReason"] == "interrupted"


def test_payloads_that_make_no_sense_are_ignored(shared, listener):
    logged = len(shared.events(action="log"))
    payloads = [b"", b"\xff", b"[]", b"{", b"[" * 100_000, {}, {"hook_event_name": 7}]
    for payload in [*payloads, {"hook_event_name": "Stop", "background_tasks": 7}] * 10:
        assert listener.post(payload) == 200
    announced = head("POST /", f"Authorization: {listener.secret}", f"Content-Length: {MAX_HOOK_BYTES + 1}")
    assert exchange(listener.address, announced)[0] == 200
    assert shared.ask("next")["finalText"] == "You said: next"
    assert 0 < len(shared.events(action="log")) - logged < 10


def test_no_file_outside_the_transcript_folder_is_read(shared, listener):
    session_id = shared.session()["sessionId"]
    shared.ask("so that there is a transcript")
    project = shared.transcripts()[0].parent
    outside = shared.root / "private" / "notes.jsonl"
    outside.parent.mkdir()
    outside.write_text(json.dumps({"type": "user", "message": {"role": "user", "content": PRIVATE}}) + "\n")
    (project / "link.jsonl").symlink_to(outside)
    lookalike = project.parent.with_name("projects-old")
    lookalike.symlink_to(outside.parent)
    paths = [
        outside,
        project / "link.jsonl",
        project / "../../../../private/notes.jsonl",
        lookalike / "notes.jsonl",
        "../private/notes.jsonl",
        f"{outside}\0{project}/a.jsonl",
    ]
    for path in map(str, paths):
        named = {"session_id": "forged", "transcript_path": path, "agent_transcript_path": path}
        assert listener.post({"hook_event_name": "PostToolUse", **named}) == 200
        assert listener.post({"hook_event_name": "SubagentStop", "agent_id": "a1", **named}) == 200
        assert shared.session()["sessionId"] == session_id
    turn = shared.ask("next")
    assert shared.events(turn_id=turn["turnId"], text="You said: next")
    assert PRIVATE not in json.dumps(shared.lines)
