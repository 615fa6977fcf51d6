"""The main job, on the real claude: every event, with its turn, masked."""

import json

from tests.support.agent import TOKEN
from wrapper.scripted.model import USAGE
from wrapper.scripted.script import call, script

SECRET = "pl4nted-" + "Zq8xV2mN7rT5wK"
MESSAGE_TYPES = ("text", "thinking", "tool_use", "tool_result", "message_end")


def story(agent, turn, agent_id=None):
    events = agent.events(action="agent_stream", turn_id=turn["turnId"], agent_id=agent_id)
    return [
        (e["stream_type"], e.get("text") or e.get("content") or e.get("tool") or e.get("stop_reason"))
        for e in events
        if e["stream_type"] in MESSAGE_TYPES
    ]


def times(count):
    return {name: tokens * count for name, tokens in USAGE.items()}


def test_turns_with_thinking_tools_and_a_subagent(agent):
    agent.start(env={"DEPLOY_TOKEN": SECRET})
    first_prompt = script(
        {"thinking": "Let me look.", "text": "Looking."} | call("Bash", command="echo $DEPLOY_TOKEN"),
        {"text": f"It is {SECRET}."},
    )
    errand = script(call("Bash", command="echo inner"), {"text": "Errand done."})
    second_prompt = script(call("Agent", description="errand", prompt=errand), {"text": "Waiting."})
    ids = [agent.submit(text, queue=True) for text in (first_prompt, second_prompt, "three")]
    first, second, third = map(agent.result, ids)

    masked = "[REDACTED:DEPLOY_TOKEN]"
    assert story(agent, first) == [
        ("text", first_prompt.replace(SECRET, masked)),
        ("thinking", "Let me look."),
        ("text", "Looking."),
        ("tool_use", "Bash"),
        *sorted([("tool_result", masked), ("message_end", "tool_use")], key=story(agent, first).index),
        ("text", f"It is {masked}."),
        ("message_end", "end_turn"),
    ]
    assert (first["state"], first["finalText"], first["usage"]) == ("complete", f"It is {masked}.", times(2))

    subagent = next(e["agent_id"] for e in agent.lines if "agent_id" in e)
    told = story(agent, second, subagent)
    assert [entry for entry in told if entry[0] != "message_end"] == [
        ("text", errand),
        ("tool_use", "Bash"),
        ("tool_result", "inner"),
        ("text", "Errand done."),
    ]
    assert second["usage"] == times(len(agent.events(turn_id=ids[1], stream_type="message_end")))
    assert story(agent, third) == [
        ("text", "three"),
        ("text", "You said: three"),
        ("message_end", "end_turn"),
    ]

    metrics = agent.api.get("/metrics").text
    assert f'ccw_stream_events_total{{stream_type="tool_use"}} {3.0}' in metrics
    assert 'ccw_turns_total{result="complete"} 3.0' in metrics
    assert agent.stop() == 0
    assert SECRET not in json.dumps(agent.lines) + metrics
    assert all(SECRET.encode() not in file.read_bytes() for file in agent.where.path.iterdir())
    assert not agent.events(stream_type="raw")

    numbered = [line for line in agent.lines if "seq" in line]
    assert [event["seq"] for event in numbered] == list(range(1, len(numbered) + 1))
    open_turn = ""
    for event in numbered:
        if event["action"] == "turn_start":
            open_turn = event["turn_id"]
        elif event["action"] == "turn_end":
            assert event["turn_id"] == open_turn
            open_turn = ""
        elif event.get("stream_type") in MESSAGE_TYPES:
            assert event["turn_id"] == open_turn != ""
    types = {(key, type(value)) for line in agent.lines for key, value in line.items()}
    assert len(types) == len(dict(types)), "a field changed its JSON type"
    assert all({"time", "level", "msg", "action"} <= line.keys() for line in agent.lines)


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
    assert all(b"HIDDEN" not in file.read_bytes() for file in agent.where.path.iterdir())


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
