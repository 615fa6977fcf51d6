"""The parser and the hook reader, against what the real claude wrote. `testdata/record.py` renews it."""

import json
import subprocess

import pytest

from testdata.record import SCRIPTS, scrub
from tests.support.agent import CCW
from tests.support.paths import PROJECT
from wrapper.claude import signals
from wrapper.claude.hooks import payloads
from wrapper.claude.launch.launcher import HTTP_HOOKS
from wrapper.protocol.events import BackgroundTask
from wrapper.scripted.model import USAGE

DATA = PROJECT / "testdata"
(SESSION,) = (DATA / "session").glob("*.jsonl")
(SUBAGENT,) = (DATA / "session").glob("*/subagents/*.jsonl")
AGENT_ID = SUBAGENT.stem.removeprefix("agent-")
MESSAGE_TYPES = ("text", "thinking", "tool_use", "tool_result", "message_end")


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def tail(path, *flags):
    done = subprocess.run([*CCW, "tail", str(path), *flags], env={}, cwd="/", capture_output=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def story(events):
    return [
        (e["stream_type"], e.get("text") or e.get("content") or e.get("tool") or e.get("stop_reason"))
        for e in events
        if e.get("stream_type") in MESSAGE_TYPES
    ]


def payload(name):
    return payloads.parse((DATA / "hooks" / f"{name}.json").read_bytes())


def test_an_assistant_line_is_its_text_and_its_end():
    (record,) = records(DATA / "transcript_assistant_line.jsonl")
    text, end = tail(DATA / "transcript_assistant_line.jsonl")
    assert story([text, end]) == [("text", "The first note says alpha."), ("message_end", "end_turn")]
    assert (text["role"], end["usage"]) == ("assistant", USAGE)
    assert (text["session_id"], text["transcript_uuid"]) == (SESSION.stem, record["uuid"])
    assert text["ts"] == record["timestamp"]


def test_a_session_gives_every_block_once():
    events = [e for e in tail(SESSION) if "agent_id" not in e]
    notification = payload("user_prompt_submit_notification").prompt
    assert story(events) == [
        ("text", "Count the notes."),
        ("thinking", "A line count will do."),
        ("text", "Counting."),
        ("tool_use", "Bash"),
        ("message_end", "tool_use"),
        ("tool_result", "2"),
        ("text", "There are 2 notes."),
        ("message_end", "end_turn"),
        ("text", "Get a second opinion."),
        ("tool_use", "Agent"),
        ("message_end", "tool_use"),
        ("tool_result", "[removed]"),
        ("text", "Waiting for the check."),
        ("message_end", "end_turn"),
        ("text", notification),
        ("text", "The first note says alpha."),
        ("message_end", "end_turn"),
    ]
    # Nothing is raw, and every kind of bookkeeping record is known, so stays below the info level.
    assert {e["stream_type"] for e in events} == {*MESSAGE_TYPES, "system"}


def test_a_subagents_events_carry_its_id():
    events = tail(SUBAGENT)
    assert {e["agent_id"] for e in events} == {AGENT_ID}
    assert [words for kind, words in story(events) if kind != "message_end"] == [
        "Read the first note.",
        "Bash",
        "alpha",
        "It says alpha.",
    ]


def test_hooks_become_signals_with_the_transcripts_ids():
    first, second, third = dict.fromkeys(r["promptId"] for r in records(SESSION) if r["type"] == "user")
    use = next(e["tool_use_id"] for e in tail(SESSION) if e["stream_type"] == "tool_use")
    errand = BackgroundTask(AGENT_ID, "subagent", "Check the notes")
    expected = {
        "session_start": signals.SessionStarted(),
        "user_prompt_submit": signals.Prompted(prompt_id=first, text="Count the notes."),
        "pre_tool_use": signals.ToolStarted(
            prompt_id=first, tool_use_id=use, tool="Bash", input=payload("pre_tool_use").tool_input
        ),
        "post_tool_use": signals.ToolEnded(
            prompt_id=first, tool_use_id=use, output=payload("post_tool_use").tool_response
        ),
        "stop": signals.Stopped(prompt_id=first, text="There are 2 notes."),
        "subagent_start": signals.SubagentStarted(prompt_id=second, agent_id=AGENT_ID),
        "stop_with_subagent": signals.Stopped(
            prompt_id=second, text="Waiting for the check.", tasks=(errand,)
        ),
        "subagent_stop": signals.SubagentStopped(prompt_id=second, agent_id=AGENT_ID),
        "user_prompt_submit_notification": signals.Prompted(prompt_id=third, notifies=frozenset([AGENT_ID])),
    }
    assert {name: payloads.signal_of(payload(name)) for name in expected} == expected


def test_hooks_for_an_approval_failures_compaction_and_the_end():
    asked = payload("permission_request")
    assert (asked.asks_permission, asked.tool_name) == (True, "Bash")
    assert asked.tool_input == {"command": "rm draft.txt"}
    failed = payloads.signal_of(payload("post_tool_use_failure"))
    assert isinstance(failed, signals.ToolEnded) and failed.prompt_id == asked.prompt_id
    assert payloads.signal_of(payload("stop_failure")).error == "API Error: 400 Scripted failure."
    assert isinstance(payloads.signal_of(payload("pre_compact")), signals.Compacting)
    assert not payload("session_start_compact").resumes
    assert not payload("session_end").quits  # it got SIGTERM


def test_every_hook_is_recorded_and_names_the_transcript():
    payloads = [payload(path.stem) for path in (DATA / "hooks").iterdir()]
    assert {p.hook_event_name for p in payloads} == {*HTTP_HOOKS, "SessionStart", "PermissionRequest"}
    assert {(p.session_id, p.transcript) for p in payloads} == {
        (SESSION.stem, f"/scratch/home/.claude/projects/-scratch-work/{SESSION.name}")
    }


@pytest.mark.parametrize("path", [SESSION, SUBAGENT], ids=["session", "subagent"])
def test_only_the_scripts_prose_is_kept(path):
    assert scrub(records(path)) == records(path)
    prompt = next(iter(SCRIPTS))
    assert scrub({"new": [prompt, "word", "Words of claude's."]}) == {"new": [prompt, "word", "[removed]"]}
