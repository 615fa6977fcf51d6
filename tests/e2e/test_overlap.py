"""Work belongs to the turn that caused it, whatever else goes on."""

import json
import signal

import pytest

from tests.support.agent import GATE, TOOLS_ALLOWED, running, until
from wrapper.scripted.model import USAGE
from wrapper.scripted.script import call, script

pytestmark = pytest.mark.slow


def gate(name):
    return f"touch at-{name}; until [ -e {name} ]; do sleep 0.05; done"


def shell(name):
    return call("Bash", command=gate(name), run_in_background=True)


def errand(*replies):
    return call("Agent", description="errand", prompt=script(*replies))


def together(*calls):
    return {"tools": [tool for one in calls for tool in one["tools"]]}


def times(count):
    return {name: count * tokens for name, tokens in USAGE.items()}


def reach(agent, name):
    until((agent.work / f"at-{name}").exists, name)


def open_gates(agent, *names):
    for name in names:
        (agent.work / name).touch()


def until_asked(agent, count):
    until(lambda: len(agent.model.requests) >= count, f"{count} requests")


def start_with_a_paused_subagent(agent, *after_waking, claude=TOOLS_ALLOWED):
    agent.start(claude=claude)
    paused = errand(shell("wake"), {"text": "paused"}, *after_waking)
    assert agent.ask(script(paused, {"text": "interim"}, {"text": "A"}))["state"] == "complete"


@pytest.mark.parametrize("first", ["shell", "subagent"])
def test_a_shell_and_a_subagent_end_while_the_main_agent_writes(agent, first):
    work = together(shell("shell"), errand(call("Bash", command=gate("subagent"))))
    prompt = script(work, {"text": "I will report", "delay": 4}, {"text": "the report"})
    agent.start("--prompt", prompt, "--once", ready=False)
    until_asked(agent, 3)
    open_gates(agent, first)
    until(lambda: any("enqueue" in path.read_text() for path in agent.transcripts()), "a notification")
    open_gates(agent, "shell", "subagent")
    assert agent.wait() == 0
    assert [e["final_text"] for e in agent.events(action="turn_end")] == ["the report"]


def test_two_shells_that_end_during_one_reply_are_one_turn(agent):
    prompt = script(together(shell("a"), shell("b")), {"text": "on", "delay": 3}, {"text": "both over"})
    agent.start().submit(prompt)
    until_asked(agent, 2)
    open_gates(agent, "a", "b")
    agent.event(action="turn_end", origin="agent")
    agent.ask("next", queue=True)
    endings = [(e["origin"], e["final_text"]) for e in agent.events(action="turn_end")]
    assert endings == [("api", "on"), ("agent", "both over"), ("api", "You said: next")]


def test_a_subagent_that_wakes_in_a_later_turn_leaves_it_untouched(agent):
    claude = ("--permission-mode", "manual", "--allowedTools", "Agent", "Bash(touch at-*)", "Bash(until *)")
    asks = ("Bash(sleep *)", "Bash([ *)")
    start_with_a_paused_subagent(
        agent, call("Bash", command="mkdir x"), {"text": "woke"}, claude=(*claude, *asks)
    )
    later = agent.submit(script(call("Bash", command=gate("b")), {"text": "B"}, {"text": "A again"}))
    reach(agent, "b")
    open_gates(agent, "wake")
    (approval,) = until(lambda: agent.api.get("/v1/approvals").json(), "the subagent's request")
    open_gates(agent, "b")
    turn = agent.result(later)
    assert (turn["finalText"], turn["usage"], approval["turnId"]) == ("B", times(2), "")
    assert not [e for e in agent.events(turn_id=later) if "agent_id" in e]
    assert agent.api.post(f"/v1/approvals/{approval['id']}", json={"decision": "allow"}).status_code == 200
    rest = agent.event(action="turn_end", origin="agent")
    assert (rest["state"], rest["final_text"]) == ("complete", "A again")
    assert agent.event(text="woke")["turn_id"] == rest["turn_id"]
    assert agent.session()["usage"] == times(len(agent.model.requests))


def test_the_report_of_an_earlier_turns_subagent_is_not_a_later_turns_answer(agent):
    start_with_a_paused_subagent(agent, {"text": "woke"})
    asked = len(agent.model.requests)
    later = agent.submit(script({"text": "B", "delay": 3}, {"text": "A again"}))
    until_asked(agent, asked + 1)
    open_gates(agent, "wake")
    turn = agent.result(later)
    assert (turn["finalText"], turn["usage"]) == ("B", times(1))
    assert agent.event(action="turn_end", origin="agent")["final_text"] == "A again"


def test_an_interrupt_spares_an_earlier_turns_subagent(agent):
    start_with_a_paused_subagent(agent, call("Bash", command=gate("more")), {"text": "woke"})
    later = agent.submit(script(call("Bash", command=gate("b"))))
    reach(agent, "b")
    open_gates(agent, "wake")
    reach(agent, "more")
    command = agent.submit(command="/effort low", queue=True)
    agent.api.post("/v1/interrupt")
    assert agent.result(later)["stopReason"] == "interrupted"
    assert agent.result(command)["stopReason"] == "command"
    open_gates(agent, "more")
    assert agent.event(text="woke")


def test_an_interrupt_stops_the_turns_own_paused_subagent(agent):
    paused = errand(
        call("Bash", command=f"echo $$ > pid; {gate('a')}", run_in_background=True), {"text": "pause"}
    )
    turn_id = agent.start().submit(script(paused, *[{"text": "slow", "delay": 100}] * 3))
    agent.event(text="pause")
    agent.api.post("/v1/interrupt")
    assert agent.result(turn_id)["stopReason"] == "interrupted"
    until(lambda: not running(int((agent.work / "pid").read_text())), "its shell to end")


WAITED_FOR = {
    "a subagent's tests": [
        errand(shell("a"), {"text": "pause", "delay": 1}, {"text": "passed"}),
        {"text": "started"},
    ],
    "a command that outran its timeout": [call("Bash", command=gate("a"), timeout=500)],
    "a background shell": [shell("a")],
}


@pytest.mark.parametrize("work", WAITED_FOR)
def test_once_waits_for_background_work(agent, work):
    prompt = script(*WAITED_FOR[work], {"text": "waiting"}, {"text": "the result"})
    agent.start("--prompt", prompt, "--once").until_session(activity="background: 1")
    open_gates(agent, "a")
    assert agent.wait() == 0
    assert [e["final_text"] for e in agent.events(action="turn_end")] == ["the result"]


@pytest.mark.parametrize("work", WAITED_FOR)
def test_once_names_what_it_ends(agent, work):
    agent.start("--prompt", script(*WAITED_FOR[work]), "--once", "--background-seconds", "1", ready=False)
    status, (end,) = agent.wait(), agent.events(action="turn_end")
    assert (status, end["stop_reason"]) == (
        (0, "end_turn") if work == "a background shell" else (1, "timeout")
    )
    assert [task["description"] for task in end["background_tasks"]] == [gate("a")]
    assert agent.event(msg="ending background work")["description"] == gate("a")
    assert status == 0 or gate("a") in end["error"]
    assert not agent.leftovers()


def test_once_starts_fresh_after_a_job_that_was_killed(agent):
    agent.start("--prompt", "private " + script(call("Bash", command=gate("a"))), "--once")
    agent.event(stream_type="tool_use")
    agent.stop(signal.SIGKILL)
    assert agent.start("--prompt", "next job", "--once", ready=False).wait() == 0
    assert "private" not in json.dumps(agent.model.requests[-1]["messages"])


@pytest.fixture
def subscriber(agent):
    del agent.env["ANTHROPIC_API_KEY"]
    agent.env["CLAUDE_CODE_OAUTH_TOKEN"] = "sk-ant-oat01-" + "made-up"
    return agent


@pytest.mark.parametrize("settings", [{}, {"autoContinueAtUsageLimit": False}])
def test_a_turn_that_fails_at_a_usage_limit_stays_stopped(subscriber, settings):
    subscriber.user_settings(settings)
    turn = subscriber.start().ask(script({"usage_limit": 3600}))
    assert turn["stopReason"] == "api_error" and "resets" in turn["error"]
    cancelled = [e for e in subscriber.lines if e.get("text", "").startswith("Automatic continue cancelled")]
    assert len(cancelled) == (not settings) and subscriber.session()["state"] == "ready"


def test_a_turn_that_will_go_on_says_until_when_and_an_interrupt_cancels_that(subscriber):
    subscriber.user_settings({"autoContinueAtUsageLimit": True})
    turn_id = subscriber.start().submit(script({"usage_limit": 3600}))
    said = until(
        lambda: [e for e in subscriber.events(state="busy") if "usage_limit: until 20" in e["activity"]]
    )
    assert subscriber.session()["activity"] == said[0]["activity"]
    subscriber.api.post("/v1/interrupt")
    assert subscriber.result(turn_id)["stopReason"] == "interrupted"
    assert [e for e in subscriber.lines if e.get("text", "").startswith("Automatic continue cancelled")]


@pytest.mark.parametrize("first", [{"usage_limit": 3600}, {"text": "I will report."}])
def test_a_usage_limit_in_a_subagent_does_not_leave_the_turn_at_a_dialog(subscriber, first):
    limit = {"usage_limit": 3600}
    child = call("Agent", description="Work", prompt=script(call("Bash", command=GATE), limit))
    turn_id = subscriber.start().submit(script(child, first, limit, limit))
    subscriber.event(subtype="turn_duration")
    if first == limit:
        until(lambda: [e for e in subscriber.events() if "continue cancelled" in e.get("text", "")])
    (subscriber.work / "go").touch()
    turn = subscriber.result(turn_id)
    assert turn["stopReason"] == "api_error" and "limit" in turn["error"]


def test_the_wait_for_a_reset_outlasts_a_subagents_report(subscriber):
    subscriber.user_settings({"autoContinueAtUsageLimit": True})
    limit = {"usage_limit": 3600}
    child = call("Agent", description="Work", prompt=script(call("Bash", command=GATE), limit))
    turn_id = subscriber.start().submit(script(child, limit, limit, limit), timeoutSeconds=6)
    subscriber.event(subtype="turn_duration")
    (subscriber.work / "go").touch()
    assert subscriber.result(turn_id)["stopReason"] == "timeout"
