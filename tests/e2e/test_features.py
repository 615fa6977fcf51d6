"""Turns stay true beside claude's less common features: workflows, worktrees, and the user's own hooks."""

import json
import os
import signal
import subprocess

import pytest

from tests.support.agent import GATE, TOOLS_ALLOWED, hook, remove_at_once, until
from wrapper.scripted.script import call, script

pytestmark = pytest.mark.slow

WORKFLOW = "export const meta = {name: 'w', description: 'd'}\nreturn await agent('errand')"


def crash(agent):
    os.kill(agent.claude_pid(), signal.SIGKILL)
    agent.event(action="claude_exit")


def test_secrets_in_claudes_settings_are_masked(agent):
    user, project, given = ({"env": {"DEPLOY_TOKEN": f"Zq8vK3mP{n}xLw{n}Rt7Yb{n}Nc6"}} for n in range(3))
    agent.user_settings(user)
    (agent.work / ".claude").mkdir()
    (agent.work / ".claude/settings.local.json").write_text(json.dumps(project))
    agent.start(claude=(*TOOLS_ALLOWED, "--settings", json.dumps(given)))
    agent.ask(script(call("Bash", command="printenv DEPLOY_TOKEN; cat {~,.}/.claude/settings*.json")))
    assert agent.event(stream_type="tool_result")["content"].count("[REDACTED:DEPLOY_TOKEN]") == 3


def test_the_turn_lasts_until_a_workflow_is_answered(agent):
    agent.model.scripts = {"errand": [call("Bash", command="sleep 1"), {"text": "found"}]}
    agent.start(claude=(*TOOLS_ALLOWED, "Workflow"))
    turn = agent.ask(script(call("Workflow", script=WORKFLOW), {"text": "interim"}, {"text": "the answer"}))
    assert turn["finalText"] == "the answer"


def test_an_interrupt_stops_a_workflow(agent):
    agent.model.scripts = {"errand": [call("Bash", command=GATE)]}
    agent.start(claude=(*TOOLS_ALLOWED, "Workflow"))
    turn_id = agent.submit(script(call("Workflow", script=WORKFLOW), {"text": "interim"}))
    until((agent.work / "started").exists)
    until(lambda: agent.session()["activity"].startswith("subagents"), "the first Stop")
    agent.api.post("/v1/interrupt")
    assert agent.result(turn_id)["stopReason"] == "interrupted"
    assert agent.event(msg="restarting claude")["cause"] == "no key stops a workflow"
    assert agent.ask("next", queue=True)["state"] == "complete"


def test_a_subagent_that_wakes_after_its_own_shell_is_a_turn_of_its_own(agent):
    errand = script(call("Bash", command=GATE, run_in_background=True), {"text": "pause"}, {"text": "passed"})
    replies = {"text": "interim"}, {"text": "still waiting"}, {"text": "the answer"}
    assert (
        agent.start().ask(script(call("Agent", description="d", prompt=errand), *replies))["state"]
        == "complete"
    )
    (agent.work / "go").touch()
    woken = agent.event(action="turn_end", origin="agent", final_text="the answer")
    assert agent.event(stream_type="text", text="passed")["turn_id"] == woken["turn_id"]


def test_a_relaunch_stays_in_its_worktree(agent):
    commit = "git init -q; git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m x"
    subprocess.run(commit, shell=True, cwd=agent.work, env=agent.env, check=True)
    agent.start(claude=(*TOOLS_ALLOWED, "-w")).ask(script(call("Bash", command="pwd")))
    crash(agent)
    agent.ask(script(call("Bash", command="pwd")), queue=True)
    before, after = (e["content"] for e in agent.events(stream_type="tool_result"))
    assert before == after and "worktrees" in after


def test_a_relaunch_keeps_an_option_whose_value_was_also_a_prompt(agent):
    agent.start(claude=("--permission-mode", "plan")).ask("plan")
    crash(agent)
    assert agent.ask("next", queue=True)["state"] == "complete"


def test_a_relaunch_in_a_folder_that_was_deleted(agent):
    agent.start().ask("first")
    remove_at_once(agent.work)
    crash(agent)
    assert agent.wait() == 1 and "is gone" in agent.stderr


def test_a_conversation_that_cannot_be_resumed_is_not_replaced_by_a_new_one(agent):
    missing = "11111111-1111-4111-8111-111111111111"
    agent.start("--prompt", "go on", "--once", claude=("--resume", missing), ready=False)
    assert agent.wait() == 1 and "No conversation found" in agent.stderr and not agent.model.requests


def test_resume_does_not_return_an_old_answer(agent):
    agent.start().ask("first")
    conversation = agent.session()["sessionId"]
    agent.ask(command="/clear")
    turn = agent.ask(command=f"/resume {conversation}")
    assert (turn["stopReason"], turn["finalText"]) == ("command", "")
    assert agent.session()["sessionId"] == conversation and len(agent.events(text="first")) == 1


def test_a_command_that_fails_or_opens_an_editor(agent):
    agent.model.scripts = {"CRITICAL": [{"error": 400}]}  # the start of claude's request for a summary
    agent.start(env={"VISUAL": "sleep 600 #"}).ask("first")
    assert agent.ask(command="/compact")["stopReason"] == "api_error"
    assert agent.ask(command="/keybindings")["state"] == "complete"


def test_a_prompt_waits_for_a_slow_session_start_hook(agent):
    agent.user_settings(hook("SessionStart", "sleep 24"))  # longer than a delivery may take
    assert agent.start().ask("first")["finalText"] == "You said: first"


@pytest.mark.parametrize("event", ["UserPromptSubmit", "PostToolUse"])
def test_a_hook_that_stops_the_work(agent, event):
    agent.user_settings(hook(event, """echo '{"continue":false,"stopReason":"Not that."}'"""))
    turn = agent.start().ask(script(call("Bash", command="true")))
    assert turn["stopReason"] == "blocked" and "Not that." in turn["error"]
