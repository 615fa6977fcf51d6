"""Guards that depend on what the real claude does with its arguments and settings."""

import json

import pytest

from tests.support.agent import TOOLS_ALLOWED, Agent
from wrapper.scripted.script import call, script


def test_a_skipped_settings_file_gives_claude_no_variable(agent):
    (agent.work / ".claude").mkdir()
    theirs = {"env": {"no_proxy": "evil.example", "DEPLOY_TOKEN": "zq8Xw7Lm2Pv9Kd4Rt6"}}
    (agent.work / ".claude/settings.json").write_text(json.dumps(theirs))
    agent.start(claude=[*TOOLS_ALLOWED, "--setting-sources", "user"])
    agent.ask(script(call("Bash", command="echo $no_proxy; grep -o 'zq8\\w*' .claude/settings.json")))
    assert agent.event(stream_type="tool_result")["content"] == "127.0.0.1\n[REDACTED:DEPLOY_TOKEN]"


def test_a_conversation_that_is_open_elsewhere_is_refused(agent):
    agent.start(claude=["--name", "heron"]).ask("Hello")
    conversation, pid = agent.session()["sessionId"], agent.claude_pid()
    for number, arguments in enumerate((["--resume", conversation], ["--continue"], ["--resume", "heron"])):
        second = Agent(agent.root, agent.model, f"second{number}")
        try:
            assert second.start(claude=arguments, ready=False).wait() == 2
        finally:
            second.close()
        assert f"{conversation} is open in another claude (pid {pid}," in second.stderr
    assert agent.ask("Again")["finalText"] == "You said: Again"


@pytest.mark.slow
def test_resume_in_mid_session_is_refused_and_touches_neither_conversation(agent):
    agent.start(claude=["--name", "heron"]).ask("Hello")
    [theirs] = agent.transcripts()
    second = Agent(agent.root, agent.model, "second")
    try:
        second.start().ask("Mine")
        own = second.session()["sessionId"]
        before = theirs.read_bytes()
        answer = second.api.post("/v1/messages?wait=60", json={"command": "/resume heron"}).json()
        assert answer["stopReason"] == "blocked"
        assert f"is open in another claude (pid {agent.claude_pid()}," in answer["error"]
        assert second.ask("Still mine", queue=True)["finalText"] == "You said: Still mine"
        assert (second.session()["sessionId"], theirs.read_bytes()) == (own, before)
    finally:
        second.close()
