"""Each way for a turn to end gives one right result, and the next turn works. With the tailer and without."""

import os
import signal

import pytest

from tests.support.agent import GATE, hook, running, until
from wrapper.scripted.model import USAGE
from wrapper.scripted.script import call, script


@pytest.fixture(
    params=["true", pytest.param("false", marks=pytest.mark.slow)], ids=["tailing", "not-tailing"]
)
def agent(agent, request):
    agent.env["CCW_LOG_TRANSCRIPT"] = request.param
    agent.tailing = request.param == "true"
    yield agent
    if agent.process.poll() is None:
        after = agent.ask("next")
        assert (after["state"], after["finalText"]) == ("complete", "You said: next")
        assert agent.stop() == 0
    starts, ends = ([e["turn_id"] for e in agent.events(action=a)] for a in ("turn_start", "turn_end"))
    assert starts == ends and len(set(ends)) == len(ends)
    if len(agent.events(action="claude_exit")) == 1:  # after a crash, claude makes up records of no turn
        assert not agent.events(stream_type="text", turn_id="")


def outcome(turn):
    return turn["state"], turn["stopReason"], turn["finalText"]


def until_started(agent):
    until((agent.work / "started").exists, "the tool")


@pytest.mark.slow
def test_another_stop_hook_blocks(agent):
    agent.user_settings(hook("Stop", "if grep -q draft; then sleep 1.2; echo Go on. >&2; exit 2; fi"))
    turn = agent.start().ask(script({"text": "draft"}, {"text": "final", "delay": 0.3}))
    assert outcome(turn) == ("complete", "end_turn", "final")


@pytest.mark.slow
def test_a_hook_blocks_the_prompt(agent):
    agent.user_settings(hook("UserPromptSubmit", "if grep -q forbidden; then echo Not that. >&2; exit 2; fi"))
    turn = agent.start().ask("something forbidden")
    assert outcome(turn) == ("failed", "blocked", "")
    assert "Not that." in turn["error"]


def test_the_turn_lasts_until_subagents_are_answered(agent):
    errand = script(call("Bash", command=GATE), {"text": "found it"})
    turn_id = agent.start().submit(
        script(call("Agent", description="look", prompt=errand), {"text": "interim"}, {"text": "the answer"})
    )
    agent.until_session(state="busy", activity="subagents: 1")
    (agent.work / "go").touch()
    turn = agent.result(turn_id)
    assert outcome(turn) == ("complete", "end_turn", "the answer")
    assert turn["usage"] == ({name: 5 * n for name, n in USAGE.items()} if agent.tailing else None)
    assert len(agent.events(action="turn_start")) == 1


@pytest.mark.slow
def test_subagents_that_finish_while_claude_is_still_answering(agent):
    two = {"tools": [{"name": "Agent", "input": {"description": name, "prompt": name}} for name in "ab"]}
    turn = agent.start().ask(script(two, {"text": "interim", "delay": 1.5}, *[{"text": "the answer"}] * 2))
    assert outcome(turn) == ("complete", "end_turn", "the answer")
    assert len(agent.events(action="turn_start")) == 1


@pytest.mark.slow
def test_a_background_shell_is_listed_and_its_notification_is_a_turn_of_its_own(agent):
    agent.start()
    turn = agent.ask(
        script(call("Bash", command=GATE, run_in_background=True), {"text": "on"}, {"text": "over"})
    )
    assert outcome(turn) == ("complete", "end_turn", "on")
    assert [task["type"] for task in turn["backgroundTasks"]] == ["shell"]
    (agent.work / "go").touch()
    assert agent.event(action="turn_end", origin="agent")["final_text"] == "over"


def test_an_api_error(agent):
    turn = agent.start().ask(script({"error": 400, "text": "No such model."}))
    assert outcome(turn) == ("failed", "api_error", "")
    assert "No such model." in turn["error"]


@pytest.mark.slow
def test_an_interrupt_during_api_retries(agent):
    turn_id = agent.start().submit(script({"error": 500}))
    agent.until_session(activity="api_retry")
    agent.api.post("/v1/interrupt")
    assert outcome(agent.result(turn_id)) == ("failed", "interrupted", "")


def test_an_interrupt_in_a_tool(agent):
    turn_id = agent.start().submit(script(call("Bash", command=GATE)))
    until_started(agent)
    assert agent.session()["activity"] == "tool: Bash"
    assert agent.api.post("/v1/interrupt").status_code == 202
    assert outcome(agent.result(turn_id)) == ("failed", "interrupted", "")
    assert len(agent.events(turn_id=turn_id, stream_type="tool_result")) == agent.tailing


@pytest.mark.slow
def test_an_interrupt_before_any_output(agent):
    turn_id = agent.start().submit("two\nlines " + script({"text": "late", "delay": 100}))
    until(lambda: agent.model.requests, "the request")
    agent.api.post("/v1/interrupt")
    assert outcome(agent.result(turn_id)) == ("failed", "interrupted", "")


@pytest.mark.slow
def test_an_interrupt_right_after_the_submit(agent):
    agent.start()
    for _ in range(3):
        turn_id = agent.submit(script({"text": "late", "delay": 100}))
        agent.api.post("/v1/interrupt")
        assert outcome(agent.result(turn_id)) == ("failed", "interrupted", "")
        assert agent.ask("between")["finalText"] == "You said: between"


@pytest.mark.slow
def test_an_interrupt_stops_subagents_too(agent):
    errand = script(call("Bash", command=f"echo $$ > pid; {GATE}"))
    agent.start()
    turn_id = agent.submit(
        script(call("Agent", description="d", prompt=errand), {"text": "a"}, {"delay": 100})
    )
    until_started(agent)
    agent.until_session(activity="subagents: 1")
    agent.api.post("/v1/interrupt")
    assert outcome(agent.result(turn_id)) == ("failed", "interrupted", "")
    until(lambda: not running(int((agent.work / "pid").read_text())), "the subagent's tool to end")
    assert not agent.events(action="claude_exit")


def test_a_timeout(agent):
    turn = agent.start().ask(script(call("Bash", command=GATE)), timeoutSeconds=1)
    assert outcome(turn) == ("failed", "timeout", "")


@pytest.mark.slow
def test_a_stop_that_never_comes(agent, tmp_path):
    # The real claude, behind a launcher that takes the Stop hook out of its settings.
    launcher = tmp_path / "claude"
    launcher.write_text(
        f"""#!/bin/sh\nsed -i.old 's/"Stop":/"PostCompact":/' "$2"\n{agent.env["CCW_CLAUDE"]} "$@"\n"""
    )
    launcher.chmod(0o700)
    turn = agent.start(env={"CCW_CLAUDE": str(launcher)}).ask(
        script(call("Bash", command="true"), {"text": "ok"})
    )
    assert outcome(turn) == ("complete", "end_turn", "ok")


def test_a_crash(agent):
    agent.start().ask("remember this")
    conversation = agent.session()["sessionId"]
    turn_id = agent.submit(script(call("Bash", command=f"echo $$ > pid; {GATE}")))
    until_started(agent)
    queued = agent.submit("queued", queue=True)
    os.kill(agent.claude_pid(), signal.SIGKILL)
    assert outcome(agent.result(turn_id)) == ("failed", "crashed", "")
    assert not running(int((agent.work / "pid").read_text()))
    assert agent.result(queued)["finalText"] == "You said: queued"
    assert agent.event(action="claude_exit").items() >= {"exit_code": -9, "expected": False}.items()
    assert agent.session()["sessionId"] == conversation
    assert "remember this" in str(agent.model.requests[-1]["messages"])
    assert len(agent.events(stream_type="text", text="remember this")) == agent.tailing
    assert "ccw_restarts_total 1.0" in agent.api.get("/metrics").text


@pytest.mark.slow
def test_a_shutdown(agent):
    running_id = agent.start().submit(script(call("Bash", command=GATE)))
    queued_id = agent.submit("never", queue=True)
    until_started(agent)
    assert agent.stop() == 0
    endings = [(e["turn_id"], e["state"], e["stop_reason"]) for e in agent.events(action="turn_end")]
    assert endings == [(running_id, "failed", "shutdown"), (queued_id, "failed", "shutdown")]


@pytest.mark.slow
def test_every_command_ends(agent):
    agent.start().ask("first")
    conversation = agent.session()["sessionId"]
    answers = {command: agent.ask(command=command) for command in ("/compact", "/nosuch", "/cost", "/clear")}
    unknown = answers.pop("/nosuch")
    assert (unknown["stopReason"], unknown["error"]) == ("not_delivered", "Unknown command: /nosuch")
    assert {outcome(turn)[:2] for turn in answers.values()} == {("complete", "command")}
    assert "Compacted" in answers["/compact"]["finalText"]
    assert "cost" in answers["/cost"]["finalText"]
    assert agent.session()["sessionId"] != conversation


@pytest.mark.slow
def test_a_custom_command_reaches_the_model(agent):
    (agent.work / ".claude/commands").mkdir(parents=True)
    (agent.work / ".claude/commands/greet.md").write_text("Greet $ARGUMENTS")
    turn = agent.start().ask(command="/greet the world")
    assert outcome(turn)[:2] == ("complete", "end_turn") and "Greet the world" in turn["finalText"]


@pytest.mark.slow
@pytest.mark.parametrize("during", ["a tool", "the last answer"])
def test_a_steer_belongs_to_the_running_turn(agent, during):
    agent.start()
    assert agent.api.post("/v1/steer", json={"text": "early"}).status_code == 409
    in_tool = during == "a tool"
    turn_id = agent.submit(script(call("Bash", command=GATE) if in_tool else {"text": "first", "delay": 3}))
    until_started(agent) if in_tool else until(lambda: agent.model.requests)
    assert agent.api.post("/v1/steer", json={"text": "use\ttabs"}).status_code == 202
    if in_tool:
        until(lambda: any("enqueue" in path.read_text() for path in agent.transcripts()), "the queued steer")
        (agent.work / "go").touch()
    turn = agent.result(turn_id)
    assert turn["state"] == "complete" and (in_tool or turn["finalText"] == "You said: use\ttabs")
    assert "use\\ttabs" in str(agent.model.requests[-1]["messages"])
    assert len(agent.events(turn_id=turn_id, stream_type="text", text="use\ttabs")) == agent.tailing
    assert len(agent.events(action="turn_start")) == 1
