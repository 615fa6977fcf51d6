"""A turn's result says what really happened."""

import json
import os
import signal
import subprocess
import time

import pytest

from tests.support.agent import GATE, TOOLS_ALLOWED, hook, until
from wrapper.scripted.model import USAGE
from wrapper.scripted.script import call, script

ASKS = ("--permission-mode", "manual")


def outcome(turn):
    return turn["state"], turn["stopReason"], turn["finalText"]


def test_final_text_is_the_whole_answer(agent):
    agent.start()
    blocks = [{"text": "Do not deploy. "}, {"text": "The rest is fine."}]
    assert (
        agent.ask(script({"blocks": blocks, "pace": 60}))["finalText"] == "Do not deploy. The rest is fine."
    )
    assert agent.ask(script({"blocks": [{"text": "Said."}, {"thinking": "Hm."}]}))["finalText"] == "Said."
    split = [{"text": "One."}, {"thinking": "Hm."}, {"text": "Two."}]
    assert agent.ask(script({"blocks": split}))["finalText"] == "One.\n\nTwo."
    unstreamed = {"text": "Lost.", "cut": 2, "error": 529, "retry": {"blocks": split}}
    assert agent.ask(script(unstreamed))["finalText"] == "One.\n\nTwo."
    aside = call("Bash", command="true") | {"text": "Looking."}
    assert agent.ask(script(aside, {"text": "Found."}))["finalText"] == "Found."
    agent.model.scripts = {"Output token limit hit": [{"text": "ond half."}]}
    long = script({"text": "First half, sec", "stop_reason": "max_tokens"}, {"text": "ond half."})
    assert agent.ask(long)["finalText"] == "First half, second half."
    paused = agent.ask(script({"text": "So far.", "stop_reason": "pause_turn"}))
    assert outcome(paused) == ("complete", "pause_turn", "So far.")


@pytest.mark.slow
@pytest.mark.parametrize(
    "objection", ["echo Not yet. >&2; exit 2", """echo '{"continue":false,"stopReason":"Not yet."}'"""]
)
def test_a_stop_hook_that_does_not_pass_blocks_the_turn(agent, objection):
    agent.user_settings(hook("Stop", objection))
    turn = agent.start().ask("hello")
    assert outcome(turn) == ("failed", "blocked", "") and "Not yet." in turn["error"]


@pytest.mark.slow
def test_a_declined_confirmation_is_blocked_and_resume_returns_no_older_output(agent):
    agent.start().ask("first")
    conversation = agent.session()["sessionId"]
    declined = agent.ask(command="/model haiku")
    assert outcome(declined) == ("failed", "blocked", "") and "Kept model" in declined["error"]
    agent.ask(command="/clear")
    assert outcome(agent.ask(command=f"/resume {conversation}")) == ("complete", "command", "")


@pytest.mark.slow
@pytest.mark.parametrize("delay", [0, 0.01])
def test_a_freeze_as_the_prompt_is_entered(agent, delay):
    agent.start().ask("first")
    frozen = [agent.claude_pid(), agent.process.pid]
    if not delay:
        os.kill(frozen[0], signal.SIGSTOP)
    turn_id = agent.submit("second")
    time.sleep(delay)
    for number, seconds in ((signal.SIGSTOP, 20.5), (signal.SIGCONT, 0)):
        for pid in frozen:
            os.kill(pid, number)
        time.sleep(seconds)
    turn = agent.result(turn_id)
    has_run = "second" in str(agent.model.requests[-1]["messages"][-3:])
    assert (turn["finalText"], has_run) in [("You said: second", True), ("", False)], turn
    assert turn["stopReason"] == ("end_turn" if has_run else "not_delivered"), turn


@pytest.mark.slow
@pytest.mark.parametrize("killed", ["claude", "ccw"])
@pytest.mark.parametrize("switch", ["command", "key"])
def test_a_relaunch_or_a_restart_never_loosens_the_mode(agent, switch, killed):
    claude = ("--permission-mode", "acceptEdits")
    agent.start(claude=claude).ask("first")
    if switch == "command":
        agent.ask(command="/plan")
    else:
        agent.api.post("/v1/attach/keys", content=b"\x1b[Z")
        until(lambda: agent.where.read_card()["permission_mode"] == "plan", "the switch")
    if killed == "claude":
        os.kill(agent.claude_pid(), signal.SIGKILL)
        agent.event(action="claude_exit")
    else:
        agent.stop(signal.SIGKILL)
        agent.start(claude=claude)
    agent.submit(script(call("Write", file_path=str(agent.work / "written"), content="x")), queue=True)
    until(lambda: agent.events(action="approval_request") or agent.events(stream_type="tool_result"))
    assert not (agent.work / "written").exists()


@pytest.mark.slow
def test_interrupt_refuses_a_turn_id(agent):
    running = agent.start().submit(script(call("Bash", command=GATE)))
    queued = agent.submit("next", queue=True)
    refused = agent.api.post("/v1/interrupt", json={"turnId": queued})
    assert refused.status_code == 400 and "turnId" in refused.json()["error"]
    (agent.work / "go").touch()
    assert agent.result(running)["state"] == "complete"
    assert agent.api.post("/v1/interrupt", json={}).status_code == 202


def decided(agent):
    result = agent.event(action="approval_result")
    return result["decision"], result["decided_by"]


@pytest.mark.slow
@pytest.mark.parametrize(("pause", "mod"), [("true", "true"), ("sleep 0.5", "false")])
@pytest.mark.parametrize("behavior", ["allow", "deny"])
def test_a_decision_by_the_users_hook_is_logged(agent, behavior, pause, mod):
    decision = {"hookEventName": "PermissionRequest", "decision": {"behavior": behavior, "message": "No."}}
    said = json.dumps({"hookSpecificOutput": decision})
    agent.user_settings(hook("PermissionRequest", f"{pause}; echo '{said}'"))
    agent.start(claude=ASKS, env={"CCW_MOD": mod})
    agent.submit(script(call("Bash", command=GATE), {"delay": 100}))
    assert decided(agent) == (behavior, "hook")
    agent.until_session(state="busy")
    call_id = agent.event(stream_type="tool_use")["tool_use_id"]
    assert agent.event(action="approval_request")["tool_use_id"] == call_id


@pytest.mark.slow
def test_a_hooks_no_to_a_subagent_is_logged_and_is_a_denial(agent):
    decision = {"hookEventName": "PermissionRequest", "decision": {"behavior": "deny", "message": "No."}}
    agent.user_settings(
        hook("PermissionRequest", f"{GATE}; echo '{json.dumps({'hookSpecificOutput': decision})}'")
    )
    errand = call("Agent", description="errand", prompt=script(call("Bash", command="touch made")))
    turn_id = agent.start(claude=(*ASKS, "--allowedTools", "Agent")).submit(script(errand))
    asked = agent.event(action="approval_request")
    (agent.work / "go").touch()
    assert decided(agent) == ("deny", "hook")
    assert agent.result(turn_id)["denials"] == [{"tool": "Bash", "toolUseId": asked["tool_use_id"]}]


def test_a_hook_that_denies_and_stops_claude_blocks_the_turn(agent):
    decision = {"hookEventName": "PermissionRequest", "decision": {"behavior": "deny", "interrupt": True}}
    said = json.dumps({"hookSpecificOutput": decision})
    agent.user_settings(hook("PermissionRequest", f"{GATE}; echo '{said}'"))
    turn_id = agent.start(claude=ASKS).submit(script(call("Bash", command="touch made")))
    agent.event(action="approval_request")
    (agent.work / "go").touch()
    assert decided(agent) == ("deny", "hook")
    assert outcome(agent.result(turn_id)) == ("failed", "blocked", "")


@pytest.mark.slow
def test_a_declined_dialog_is_quoted_without_the_conversation(agent):
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for words in (["init"], ["commit", "--allow-empty", "--message=First"]):
        subprocess.run([*git, *words, "--quiet"], cwd=agent.work, env=agent.env, check=True)
    agent.start(claude=(*TOOLS_ALLOWED, "--worktree", "side"))
    agent.ask(script(call("Bash", command="touch heron")))
    error = agent.ask(command="/exit")["error"]
    assert "Keep worktree" in error and "heron" not in error


def test_a_persons_no_is_logged(agent):
    agent.start(claude=ASKS).submit(script(call("Bash", command=GATE)))
    agent.event(action="approval_request")  # claude may not write the call down while its dialog is open
    until(
        lambda: '"waiting"' in next((agent.home / ".claude/sessions").glob("*.json")).read_text(), "a dialog"
    )
    agent.api.post("/v1/attach/keys", content=b"\x1b[27u")
    assert decided(agent) == ("deny", "terminal")


@pytest.mark.slow
def test_what_claude_makes_up_after_a_crash_belongs_to_no_turn(agent):
    agent.start().submit(script(call("Bash", command=GATE)))
    agent.event(stream_type="tool_use")
    os.kill(agent.claude_pid(), signal.SIGKILL)
    turn = agent.ask("next", queue=True)
    ours = [e.get("text") for e in agent.events(turn_id=turn["turnId"]) if e.get("role")]
    assert ours == ["next", "You said: next", None] and turn["usage"] == USAGE
    assert agent.event(stream_type="tool_result")["turn_id"] == ""
    assert all(made_up.get("injected") for made_up in agent.events(stream_type="text", turn_id=""))


@pytest.mark.slow
def test_a_forked_conversations_history_belongs_to_no_turn(agent):
    agent.start().ask("first")
    agent.stop()
    agent.name = "fork"
    turn = agent.start(claude=(*TOOLS_ALLOWED, "--continue", "--fork-session")).ask("second")
    assert turn["usage"] == agent.session()["usage"] == USAGE
    texts = [(e["text"], bool(e["turn_id"])) for e in agent.events(stream_type="text")]
    assert texts[-2:] == [("second", True), ("You said: second", True)]
    assert not [text for text, has_turn in texts[:-2] if has_turn]
