"""Cost caps, on the real claude."""

import subprocess
from pathlib import Path

import pytest

from tests.support.agent import CCW, GATE, TOOLS_ALLOWED, running, until
from tests.support.mod import DEAR, LOOP, sent_to_model, users_mod, without_mods
from wrapper.scripted.script import call, script

CHEAP = script({"text": "Cheap."})
HOLDS_PID = f"echo $$ > pid; {GATE}"


def test_a_turn_stops_at_its_cap_and_the_next_one_runs(agent):
    each = agent.start().ask(script({"text": "One.", **DEAR}))["costUsd"]
    turn = agent.ask(script(*[LOOP] * 9), maxCostUsd=2.5 * each)
    assert (turn["state"], turn["stopReason"]) == ("failed", "budget")
    assert "cap" in turn["error"] and 2.5 * each < turn["costUsd"] < 3.1 * each
    assert len(agent.model.sent) == 1 + 3

    dear_answer = agent.ask(script({"text": "Paid for.", **DEAR}), maxCostUsd=each / 2)
    assert (dear_answer["stopReason"], dear_answer["finalText"]) == ("budget", "Paid for.")
    assert agent.ask(script(LOOP, LOOP, {"text": "Free again."}))["finalText"] == "Free again."

    sent = subprocess.run(
        [*CCW, "send", "--max-cost-usd", "0.01", script(LOOP, LOOP)], env=agent.env, capture_output=True
    )
    assert sent.returncode == 1 and b"(budget)" in sent.stderr


@pytest.mark.slow
def test_a_subagent_reaches_the_cap_and_running_tools_are_ended(agent):
    agent.start(env={"CCW_MAX_COST_USD": "0.2"})
    after_the_tool_runs = call("Bash", command="until [ -e started ]; do sleep 0.05; done")
    subagent = call("Agent", description="d", prompt=script(after_the_tool_runs, *[LOOP] * 9))
    turn = agent.ask(script(subagent, call("Bash", command=HOLDS_PID)), maxCostUsd=100)
    assert turn["stopReason"] == "budget" and "$0.2 " in turn["error"]
    until(lambda: not running(int((agent.work / "pid").read_text())), "the tool's end")
    assert agent.ask(CHEAP, queue=True)["finalText"] == "Cheap."
    assert len(agent.model.sent) == 2 + 2 + 1


@pytest.mark.slow
def test_a_background_tasks_notice_gets_no_new_allowance(agent):
    agent.start(env={"CCW_MAX_COST_USD": "0.2"})
    assert (
        agent.ask(script(call("Bash", command=GATE, run_in_background=True), LOOP))["stopReason"] == "budget"
    )
    (agent.work / "go").touch()
    assert agent.event(action="turn_end", origin="agent")["stop_reason"] == "budget"
    assert len(agent.model.sent) == 2


@pytest.mark.slow
def test_the_daily_cap_holds_across_a_restart(agent):
    agent.start(env={"CCW_DAILY_COST_USD": "0.2"})
    assert agent.ask(script(LOOP, LOOP))["stopReason"] == "budget"
    agent.stop()
    turn = agent.start().ask("never typed")
    assert (turn["stopReason"], turn["costUsd"]) == ("budget", 0) and "CCW_DAILY_COST_USD" in turn["error"]
    assert agent.ask(command="/compact")["stopReason"] == "budget"
    assert agent.ask(command="/cost")["state"] == "complete"
    assert len(agent.model.sent) == 1
    agent.stop()
    assert agent.start(env={"CCW_DAILY_COST_USD": "50"}).ask(CHEAP)["finalText"] == "Cheap."
    assert "never typed" not in sent_to_model(agent)


@pytest.mark.slow
def test_claude_is_restarted_when_it_drops_the_mod_under_a_cap(agent):
    agent.start(env={"CCW_MAX_COST_USD": "0.2", "CLAUDE_CODE_PLUGIN_DIR_WATCH": "1"})
    code = Path(agent.where.read_card()["scratch"], "mod/hooks/register.js")

    until(lambda: (code.parents[1] / "tsconfig.json").exists(), "claude to have looked at the mod")
    code.write_text("export function register(on) {}")  # claude loads a mod again when its file changes
    agent.event(level="error", msg="claude is ended, since the cost cap or the shield would lapse")
    agent.event(action="claude_exit")
    assert agent.ask(script(LOOP, LOOP), queue=True)["stopReason"] == "budget"


@pytest.mark.slow
def test_claude_watches_plugin_folders_only_for_the_users_own(agent):
    show = script(call("Bash", command="echo watch=$CLAUDE_CODE_PLUGIN_DIR_WATCH."))
    for theirs, shown in (([], "watch=0."), (users_mod(agent, ""), "watch=.")):
        agent.start(claude=[*TOOLS_ALLOWED, *theirs]).ask(show)
        assert agent.event(stream_type="tool_result")["content"] == shown
        agent.stop()


@pytest.mark.slow
def test_no_request_leaves_under_a_cap_while_the_mod_cannot_reach_ccw(agent):
    code = """on("http.fetch", ($, e, next) =>
        next.origin.plugin === "ccw" && e.init.body.includes('"request"') ? { deny: "no" } : next(e));"""
    agent.start(claude=[*TOOLS_ALLOWED, *users_mod(agent, code)])
    assert agent.ask(CHEAP)["finalText"] == "Cheap."
    turn = agent.ask(CHEAP, maxCostUsd=5)
    assert turn["state"] == "failed"
    assert len(agent.model.sent) == 1


@pytest.mark.parametrize("name", ["CCW_MAX_COST_USD", "CCW_DAILY_COST_USD", "CCW_SHIELD"])
def test_a_setting_that_needs_the_mod_is_refused_without_it(agent, name):
    agent.start(env={name: "1", "CCW_MOD": "false"}, ready=False)
    assert agent.wait() == 2 and f"{name} cannot be kept" in agent.stderr and "CCW_MOD" in agent.stderr


def test_a_first_prompt_does_not_run_when_the_mod_fails_to_load(agent):
    agent.start(env={"CCW_MAX_COST_USD": "1"} | without_mods(agent), claude=["hello"], ready=False)
    assert agent.wait() == 2 and "did not load" in agent.stderr
    assert not agent.model.sent
