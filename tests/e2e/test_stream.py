"""The main job, on the real claude: every event, with its turn, masked."""

import json
from types import SimpleNamespace

import pytest

from tests.support.agent import TOKEN, Agent
from wrapper.scripted.model import USAGE, ScriptedModel
from wrapper.scripted.script import call, script

SECRET = "pl4nted-" + "Zq8xV2mN7rT5wK"
MESSAGE_TYPES = ("text", "thinking", "tool_use", "tool_result", "message_end")

pytestmark = pytest.mark.claude


def story(agent, turn, agent_id=None):
    events = agent.events(action="agent_stream", turn_id=turn["turnId"], agent_id=agent_id)
    return [
        (e["stream_type"], e.get("text") or e.get("content") or e.get("tool") or e.get("stop_reason"))
        for e in events
        if e["stream_type"] in MESSAGE_TYPES
    ]


def times(count):
    return {name: tokens * count for name, tokens in USAGE.items()}


MASKED = "[REDACTED:DEPLOY_TOKEN]"
WITH_A_TOOL = script(
    {"thinking": "Let me look.", "text": "Looking."} | call("Bash", command="echo $DEPLOY_TOKEN"),
    {"text": f"It is {SECRET}."},
)
ERRAND = script(call("Bash", command="echo inner"), {"text": "Errand done."})
DELEGATING = script(call("Agent", description="errand", prompt=ERRAND), {"text": "Waiting."})


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """A session that has ended, after three queued turns: with a tool, with a subagent, and plain."""
    with ScriptedModel() as model:
        agent = Agent(tmp_path_factory.mktemp("played"), model)
        try:
            agent.start(env={"DEPLOY_TOKEN": SECRET})
            ids = [agent.submit(text, queue=True) for text in (WITH_A_TOOL, DELEGATING, "three")]
            turns = [agent.result(turn_id) for turn_id in ids]
            metrics = agent.api.get("/metrics").text
            assert agent.stop() == 0
        finally:
            agent.close()
    assert "Traceback" not in agent.stderr and not [line for line in agent.lines if "exception" in line]
    return SimpleNamespace(agent=agent, turns=turns, metrics=metrics)


def test_a_turn_with_a_tool_is_told_in_order(played):
    told = story(played.agent, played.turns[0])
    assert told == [
        ("text", WITH_A_TOOL.replace(SECRET, MASKED)),
        ("thinking", "Let me look."),
        ("text", "Looking."),
        ("tool_use", "Bash"),
        *sorted([("tool_result", MASKED), ("message_end", "tool_use")], key=told.index),
        ("text", f"It is {MASKED}."),
        ("message_end", "end_turn"),
    ]


def test_its_result_has_the_last_answer_and_the_tokens_of_both_messages(played):
    turn = played.turns[0]
    assert (turn["state"], turn["finalText"], turn["usage"]) == ("complete", f"It is {MASKED}.", times(2))


def test_a_subagents_events_and_tokens_are_its_turns(played):
    agent, turn = played.agent, played.turns[1]
    subagent = next(e["agent_id"] for e in agent.lines if "agent_id" in e)
    assert [entry for entry in story(agent, turn, subagent) if entry[0] != "message_end"] == [
        ("text", ERRAND),
        ("tool_use", "Bash"),
        ("tool_result", "inner"),
        ("text", "Errand done."),
    ]
    assert turn["usage"] == times(len(agent.events(turn_id=turn["turnId"], stream_type="message_end")))


def test_the_turn_after_it_has_only_its_own(played):
    told = story(played.agent, played.turns[2])
    assert told == [("text", "three"), ("text", "You said: three"), ("message_end", "end_turn")]


def test_the_metrics_count_calls_and_turns(played):
    assert 'ccw_stream_events_total{stream_type="tool_use"} 3.0' in played.metrics
    assert 'ccw_turns_total{result="complete"} 3.0' in played.metrics


def test_the_secret_is_in_no_output_and_no_stored_file(played):
    assert SECRET not in json.dumps(played.agent.lines) + played.metrics
    assert all(
        SECRET.encode() not in file.read_bytes()
        for file in played.agent.where.path.rglob("*")
        if file.is_file()
    )


def test_every_record_is_understood(played):
    assert not played.agent.events(stream_type="raw")


def test_events_are_numbered_with_no_hole(played):
    numbers = [line["seq"] for line in played.agent.lines if "seq" in line]
    assert numbers == list(range(1, len(numbers) + 1))


def test_each_message_lies_between_its_turns_start_and_end(played):
    open_turn = ""
    for event in played.agent.lines:
        if event["action"] == "turn_start":
            open_turn = event["turn_id"]
        elif event["action"] == "turn_end":
            assert event["turn_id"] == open_turn
            open_turn = ""
        elif event.get("stream_type") in MESSAGE_TYPES:
            assert event["turn_id"] == open_turn != ""


def test_all_lines_have_the_common_fields_and_each_field_keeps_its_type(played):
    lines = played.agent.lines
    types = {(key, type(value)) for line in lines for key, value in line.items()}
    assert len(types) == len(dict(types))
    assert all({"time", "level", "msg", "action"} <= line.keys() for line in lines)


@pytest.mark.slow
def test_no_transcript_event_exists_when_the_gate_is_off(agent):
    agent.start(env={"CCW_LOG_TRANSCRIPT": "OFF"})
    turn = agent.ask(script(call("Bash", command="echo hi"), {"text": "Finished."}))
    assert (turn["state"], turn["finalText"], turn["usage"]) == ("complete", "Finished.", None)
    assert agent.api.get("/v1/transcript").text == ""
    assert agent.stop() == 0
    assert not agent.events(action="agent_stream")


def test_own_secrets_are_masked_and_not_in_claudes_environment(agent, tmp_path):
    (tmp_path / "key").write_text("callback-" + "77aa01bc55\n")
    agent.start(env={"CCW_API_TOKEN": TOKEN, "CCW_CALLBACK_SECRET_FILE": str(tmp_path / "key")})
    agent.ask(script(call("Bash", command=f"env > seen; cat {tmp_path}/key"), {"text": TOKEN}))
    assert "CCW_API_TOKEN" not in (seen := (agent.work / "seen").read_text()) and "CCW_CALLBACK" not in seen
    assert agent.event(stream_type="tool_result")["content"] == "[REDACTED:CCW_CALLBACK_SECRET]"
    assert agent.event(action="turn_end")["final_text"] == "[REDACTED:CCW_API_TOKEN]"


def test_rationale_policy_lets_only_prose_out(agent):
    agent.start(
        env={"CCW_STREAM_POLICY": "rationale", "CCW_API_TOKEN": TOKEN, "CCW_HTTP_ADDR": "127.0.0.1:0"},
        claude=["--permission-mode", "manual"],
    )
    agent.model.scripts = {
        "Write the module": [
            {"thinking": "A small file will do."} | call("Bash", command="echo 'HIDDEN = 1' | tee mod.py"),
            {"text": "I wrote it:\n\n```python\nHIDDEN = 1\n```\n\nSee `mod.py`."},
        ]
    }
    turn_id = agent.submit("Write the module.")
    approval_id = agent.event(action="approval_request")["approval_id"]
    with agent.tcp() as remote:
        assert remote.get("/v1/approvals").json()[0]["input"] == {}
        assert "HIDDEN" in agent.api.get("/v1/approvals").text
        remote.post(f"/v1/approvals/{approval_id}", json={"decision": "allow"})
        assert agent.result(turn_id)["finalText"] == "I wrote it:\n\n[code redacted]\n\nSee `mod.py`."
        served = remote.get("/v1/transcript").text + remote.get("/v1/messages").text
    assert agent.event(action="turn_end")["paths"] == ["mod.py"]
    assert {e["stream_type"] for e in agent.events(action="agent_stream")} == {
        "text",
        "thinking",
        "message_end",
    }
    assert agent.stop() == 0
    assert "HIDDEN" not in served + json.dumps(agent.lines)
    assert all(b"HIDDEN" not in file.read_bytes() for file in agent.where.path.rglob("*") if file.is_file())


@pytest.mark.slow
def test_history_from_a_looser_policy_is_not_served(agent):
    agent.model.scripts = {"Run this": [call("Bash", command="echo HIDDEN"), {"text": "```\nHIDDEN\n```"}]}
    agent.start().ask("Run this:\n```\necho HIDDEN\n```")
    agent.stop()
    agent.start(env={"CCW_STREAM_POLICY": "rationale"})
    transcript = agent.api.get("/v1/transcript").text
    assert json.loads(transcript.splitlines()[0])["action"] == "gap"
    assert "HIDDEN" not in transcript + agent.api.get("/v1/messages").text + json.dumps(agent.lines)


def test_long_events_are_split_into_parts_that_join_back(agent):
    answer = 'é"\\😀 word\n' * 500 + SECRET
    agent.model.scripts = {"long": [{"text": answer}]}
    agent.start(
        "--prompt", "long", "--once", env={"CCW_MAX_EVENT_BYTES": "600", "A_KEY": SECRET}, ready=False
    )
    assert agent.wait() == 0
    assert all(
        len(json.dumps(e, ensure_ascii=False, separators=(",", ":")).encode()) < 600 for e in agent.lines
    )
    parts = [e for e in agent.events(stream_type="text") if "part" in e]
    assert [(e["part"], e["parts"]) for e in parts] == [(n + 1, len(parts)) for n in range(len(parts))]
    assert json.loads("".join(e["chunk"] for e in parts))["text"] == answer.replace(
        SECRET, "[REDACTED:A_KEY]"
    )
