"""claude's own dollar figure, on the real claude."""

import os
import signal

import pytest
from pytest import approx

from tests.support.agent import GATE, TOOLS_ALLOWED, remove_at_once, until
from tests.support.mod import DEAR, LOOP, metric, own_figure, users_mod, without_mods
from wrapper.scripted.script import call, script

pytestmark = pytest.mark.slow

ANSWER = script({"text": "Fine.", **DEAR})


def test_turns_and_the_session_agree_with_claudes_own_figure(agent):
    view = agent.start().session()
    assert (view["mod"], view["costUsd"], view["contextPercent"]) == (True, 0, None)
    alone = agent.ask(ANSWER)
    assert agent.event(action="turn_end")["cost_usd"] == alone["costUsd"] > 0.1
    view = agent.session()
    assert view["model"] == agent.model.requests[-1]["model"] and view["contextPercent"] >= 10

    with_subagent = agent.ask(script(call("Agent", description="d", prompt=ANSWER) | DEAR))
    assert with_subagent["costUsd"] == approx(2 * alone["costUsd"], rel=0.02)
    assert agent.ask(command="/compact")["costUsd"] > 0
    total = own_figure(agent)
    assert agent.session()["costUsd"] == approx(total, abs=0.006)
    assert agent.session()["costUsd"] == approx(metric(agent, "ccw_cost_usd_total"))


def test_totals_survive_clear_resume_and_kills(agent):
    each = agent.start().ask(ANSWER)["costUsd"]
    first = agent.session()["sessionId"]

    def assert_total(answers):
        assert agent.session()["costUsd"] == approx(answers * each, rel=0.02)

    agent.ask(command="/clear")
    assert agent.ask(ANSWER)["costUsd"] == approx(each, rel=0.02)
    assert agent.ask(command=f"/resume {first}")["costUsd"] == approx(0, abs=0.01)
    assert_total(2)

    os.kill(agent.claude_pid(), signal.SIGKILL)
    agent.event(action="claude_exit")
    agent.ask(ANSWER, queue=True)
    assert_total(3)

    cut_short = agent.submit(script(call("Bash", command=GATE) | DEAR))
    until(lambda: agent.session()["costUsd"] > 3.5 * each, "the request's cost")
    agent.stop(signal.SIGKILL)
    agent.start()
    assert agent.result(cut_short)["costUsd"] == approx(each, rel=0.02)
    assert_total(4)


def test_what_a_users_mod_spends_outside_any_turn_is_counted(agent):
    code = """on("session.start", ($, e, next) => {
        const wait = async () => await $.fs.exists("go") ? $.model.complete({ model: "haiku", prompt: "hi" })
            : $.clock.after(50, wait);
        return (wait(), next(e));
    });"""
    agent.start(claude=[*TOOLS_ALLOWED, *users_mod(agent, code)])
    (agent.work / "go").touch()
    until(lambda: agent.session()["costUsd"] > 0, "the cost")
    assert not agent.events(action="turn_start")


def test_costs_go_on_after_a_cleaner_has_removed_the_mods_files(agent):
    agent.start()
    for _ in range(2):
        remove_at_once(agent.where.read_card()["scratch"])
        assert agent.ask(ANSWER)["costUsd"] > 0.1
    assert agent.session()["mod"]


def test_without_the_mod_turns_work_and_cost_is_unknown(agent):
    for env, reason in ((without_mods(agent), "did not load"), ({"CCW_MOD": "false"}, "CCW_MOD")):
        turn = agent.start(env=env).ask(ANSWER)
        assert (turn["finalText"], turn["costUsd"]) == ("Fine.", None)
        assert "cost_usd" not in agent.event(action="turn_end")
        view = agent.session()
        assert (view["mod"], view["costUsd"], view["contextPercent"]) == (False, None, None)
        refusal = agent.api.post("/v1/messages", json={"text": "hi", "maxCostUsd": 1})
        assert refusal.status_code == 400 and reason in refusal.json()["error"]
        agent.stop()


def test_an_earlier_turns_subagent_is_not_charged_to_the_open_turn_and_obeys_the_daily_cap(agent):
    agent.start(env={"CCW_DAILY_COST_USD": "0.2"})
    pauses = [call("Bash", command=GATE, run_in_background=True), {"text": "Waiting."}]
    agent.ask(script(call("Agent", description="d", prompt=script(*pauses, LOOP, LOOP))))
    later = agent.ask(script(call("Bash", command="touch go; sleep 600")))
    assert later["stopReason"] == "budget" and later["costUsd"] < 0.05
    assert "daily" in later["error"] and agent.session()["costUsd"] > 0.2
    assert sum(sent.reply.usage.input_tokens > 1000 for sent in agent.model.sent) == 1
