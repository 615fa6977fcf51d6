"""What leads to a request is in the log ahead of it, and once, whatever happens next."""

import os
import re
import signal
from pathlib import Path

import pytest

from tests.support.agent import until
from wrapper.scripted.model import USAGE
from wrapper.scripted.script import call, script

ASKS = ("--permission-mode", "manual", "--allowedTools", "Agent")
QUESTION = {
    "question": "Which?",
    "header": "Pick",
    "multiSelect": False,
    "options": [{"label": "A", "description": "a"}, {"label": "B", "description": "b"}],
}


def reasoned(name, *commands, **more):
    tools = [{"name": "Bash", "input": {"command": command}} for command in commands]
    return {"thinking": f"thought {name}", "text": f"said {name}", "tools": tools} | more


def still_streaming(name):
    """claude asks while the rest of its message is on the way, and so has recorded none of it."""
    blocks = [{"tool": {"name": "Bash", "input": {"command": f"touch {name}"}}}, {"text": "x" * 20_000}]
    return reasoned(name, blocks=blocks, pace=400)


def story(events, agent_id=None):
    """The model's blocks and the requests of one agent, a few words for each."""
    told = []
    for event in events:
        if event.get("agent_id") != agent_id or event.get("role") == "user":
            continue
        if event["action"] == "approval_request":
            told.append("request")
        elif event.get("stream_type") in ("thinking", "text"):
            told.append(event["text"])
        elif event.get("stream_type") == "tool_use":
            told.append(event["input"].get("command", event["tool"]))
    return told


def allow(agent, number, **fields):
    request = until(lambda: agent.events(action="approval_request")[number:], "a request")[0]
    answer = agent.api.post(f"/v1/approvals/{request['approval_id']}", json={"decision": "allow", **fields})
    assert answer.status_code == 200, answer.text
    return request


def test_calls_questions_and_subagents_come_after_their_reasons(agent):
    agent.model.scripts = {"Help": [reasoned("below", "touch c")]}
    asks = reasoned("two", tools=[{"name": "AskUserQuestion", "input": {"questions": [QUESTION]}}])
    agent.start(claude=ASKS)
    turn_id = agent.submit(script(reasoned("one", "touch a", "touch b"), asks, {"text": "The answer."}))
    allow(agent, 0)
    allow(agent, 1)
    allow(agent, 2, answers={"Which?": "A"})
    turn = agent.result(turn_id)
    events = agent.events(turn_id=turn_id)
    told = story(events)
    assert told[:3] == ["thought one", "said one", "touch a"]
    assert told[3:6] in (["touch b", "request", "request"], ["request", "touch b", "request"])
    assert told[6:] == ["thought two", "said two", "AskUserQuestion", "request", "The answer."]
    assert turn["finalText"] == "The answer."
    assert turn["usage"] == {name: 3 * count for name, count in USAGE.items()}
    assert len(agent.events(turn_id=turn_id, stream_type="message_end")) == 3

    delegates = {"tool": {"name": "Agent", "input": {"description": "Work", "prompt": "Help"}}}
    turn_id = agent.submit(script({"blocks": [delegates, {"text": "x" * 400}], "pace": 400}))
    helper = allow(agent, 3)["agent_id"]
    agent.result(turn_id)
    told = story(agent.events(turn_id=turn_id), helper)
    assert told == ["thought below", "said below", "touch c", "request", "Done."]
    assert agent.event(stream_type="tool_use", tool="Agent")["seq"] < agent.event(agent_id=helper)["seq"]


@pytest.mark.slow
def test_under_the_shield_the_reasons_come_first_once_and_masked(agent):
    secret = "lowercasedeploysecret"
    agent.model.scripts = {"Deploy": [reasoned(secret, "touch a"), {"text": "The answer."}]}
    agent.start(claude=ASKS, env={"CCW_SHIELD": "true", "DEPLOY_TOKEN": secret})
    turn_id = agent.submit("Deploy")
    allow(agent, 0)
    agent.result(turn_id)
    told = [re.sub(r":\w{8}]", "]", words) for words in story(agent.events(turn_id=turn_id))]
    masked = "[REDACTED:DEPLOY_TOKEN]"
    assert told == [f"thought {masked}", f"said {masked}", "touch a", "request", "The answer."]


@pytest.mark.slow
def test_a_plan_comes_after_its_reasons(agent):
    agent.start(claude=["--permission-mode", "plan"])
    # claude shows a plan from a file whose name it chooses, and says which when that is missing.
    agent.ask(script(call("ExitPlanMode", plan="Do it.")))
    plan = Path(re.search(r"/\S+/plans/\S+\.md", agent.event(stream_type="tool_result")["content"])[0])
    plan.parent.mkdir(exist_ok=True)
    plan.write_text("Do it.")
    turn_id = agent.submit(script(reasoned("one", **call("ExitPlanMode"))))
    assert allow(agent, 0)["kind"] == "plan"
    agent.result(turn_id)
    assert story(agent.events(turn_id=turn_id)) == [
        "thought one",
        "said one",
        "ExitPlanMode",
        "request",
        "Done.",
    ]


def test_they_outlast_a_killed_claude_and_a_killed_ccw(agent):
    agent.start(claude=ASKS)
    first = agent.submit(script(still_streaming("a")))
    agent.event(action="approval_request", turn_id=first)
    os.kill(agent.claude_pid(), signal.SIGKILL)
    assert agent.result(first)["stopReason"] == "crashed"

    second = agent.submit(script(still_streaming("b")), queue=True)
    agent.event(action="approval_request", turn_id=second)
    agent.stop(signal.SIGKILL)
    agent.start(claude=ASKS).ask("Hello")
    agent.stop()
    stored = agent.journal()
    for turn_id, name in ((first, "a"), (second, "b")):
        expected = [f"thought {name}", f"said {name}", f"touch {name}"]
        assert story(e for e in stored if e.get("turn_id") == turn_id)[:4] == [*expected, "request"]
        assert [words for words in story(stored) if words in expected] == expected


def test_without_the_mod_the_call_comes_first(agent):
    blocks = [{"tool": {"name": "Bash", "input": {"command": "touch a"}}}, {"text": "x" * 400}]
    agent.start(claude=ASKS, env={"CCW_MOD": "false"})
    turn_id = agent.submit(script(reasoned("one", blocks=blocks, pace=400)))
    allow(agent, 0)
    agent.result(turn_id)
    told = story(agent.events(turn_id=turn_id))
    assert told.index("touch a") < told.index("request")
    assert sorted(told) == ["Done.", "request", "said one", "thought one", "touch a", "x" * 400]
