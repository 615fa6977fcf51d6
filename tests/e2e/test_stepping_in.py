"""Approvals, questions, plans and stalls."""

import re

import pytest

from tests.support.agent import until
from wrapper.scripted.script import call, script

ASKS = ("--permission-mode", "manual")


def open_approval(agent):
    return until(lambda: agent.api.get("/v1/approvals").json(), "an approval")[0]


def decide(agent, approval, decision, **more):
    return agent.api.post(f"/v1/approvals/{approval['id']}", json={"decision": decision, **more}).status_code


def test_allow_and_deny(agent):
    agent.start(claude=ASKS)
    turn_id = agent.submit(script(call("Bash", command="touch yes"), call("Bash", command="touch no")))
    first = open_approval(agent)
    assert (first["turnId"], first["tool"], first["input"]) == (turn_id, "Bash", {"command": "touch yes"})
    agent.until_session(state="waiting", activity="approval: Bash")
    assert [decide(agent, first, "allow"), decide(agent, first, "deny")] == [200, 409]
    assert decide(agent, {"id": "unknown"}, "allow") == 404
    assert decide(agent, open_approval(agent), "deny", message="Not today.") == 200
    assert agent.result(turn_id)["state"] == "complete"
    assert sorted(path.name for path in agent.work.iterdir()) == ["yes"]
    assert "Not today." in agent.event(stream_type="tool_result", is_error=True)["content"]
    assert [e["decision"] for e in agent.events(action="approval_result")] == ["allow", "deny"]


def test_silence_denies_and_a_stall_kills_nothing(agent):
    agent.start(env={"CCW_APPROVAL_SECONDS": "4", "CCW_STALL_SECONDS": "2"}, claude=ASKS)
    turn = agent.ask(script(call("Bash", command="touch no")))
    assert turn["state"] == "complete" and not (agent.work / "no").exists()
    assert (
        agent.event(action="approval_result").items() >= {"decision": "deny", "decided_by": "timeout"}.items()
    )
    assert len(agent.events(action="stall", activity="approval: Bash", turn_id=turn["turnId"])) == 1


@pytest.mark.slow
def test_an_interrupt_withdraws_the_approval(agent):
    turn_id = agent.start(claude=ASKS).submit(script(call("Bash", command="touch no")))
    approval = open_approval(agent)
    agent.api.post("/v1/interrupt")
    assert agent.result(turn_id)["stopReason"] == "interrupted"
    assert decide(agent, approval, "allow") == 409
    assert agent.ask("next")["state"] == "complete" and not (agent.work / "no").exists()


@pytest.mark.slow
def test_a_steer_waits_for_the_approval_and_never_answers_it(agent):
    turn_id = agent.start(claude=ASKS).submit(script(call("Bash", command="touch no")))
    approval = open_approval(agent)
    assert agent.api.post("/v1/steer", json={"text": "1"}).status_code == 202
    assert decide(agent, approval, "deny") == 200
    assert agent.result(turn_id)["state"] == "complete"
    assert agent.events(turn_id=turn_id, stream_type="text", text="1") and not (agent.work / "no").exists()


def test_a_steer_for_one_turn_is_added_once_and_can_be_taken_back(agent):
    (file := agent.work / "old.txt").write_text("old\n")
    calls = call("Read", file_path=str(file)), call("Write", file_path=str(file), content="new\n")
    turn_id = agent.start(claude=ASKS).submit(script(*calls))
    approval, steers = open_approval(agent), f"/v1/messages/{turn_id}/steers"
    assert approval["overwrites"]
    assert agent.api.put("/v1/messages/other/steers/a", json={"text": "astray"}).status_code == 409
    for name in ("kept", "kept", "regretted"):
        assert agent.api.put(f"{steers}/{name}", json={"text": name}).status_code == 202
    assert agent.api.get(steers).json()[-1] == {"id": "regretted", "text": "regretted"}
    answers = [agent.api.delete(f"{steers}/{name}") for name in ("regretted", "regretted", "unknown")]
    assert [answer.status_code for answer in answers] == [200, 409, 404]
    assert decide(agent, approval, "allow", message="Mind the tabs.") == 200
    agent.result(turn_id)
    assert agent.api.put(f"{steers}/kept", json={"text": "kept"}).status_code == 202
    told = str(agent.model.requests[-1])
    assert len(agent.events(text="kept")) == 1 and "regretted" not in told and "Mind the tabs." in told
    assert agent.event(stream_type="tool_result", tool="Write")["change"] == {
        "created": False,
        "added": 1,
        "removed": 1,
    }


@pytest.mark.slow
def test_a_question(agent):
    options = [{"label": name, "description": name} for name in ("Red", "Blue")]
    question = {"question": "Which colour?", "header": "Colour", "multiSelect": False, "options": options}
    turn_id = agent.start(claude=ASKS).submit(script(call("AskUserQuestion", questions=[question])))
    approval = open_approval(agent)
    assert decide(agent, approval, "allow") == 400
    assert decide(agent, approval, "allow", answers={"Which colour?": "Blue"}) == 200
    assert agent.result(turn_id)["state"] == "complete"
    assert "Blue" in agent.event(stream_type="tool_result")["content"]


@pytest.mark.slow
def test_a_plan(agent):
    agent.start(claude=["--permission-mode", "plan"]).ask("think first")
    plan_file = re.search(r"/[^\s'\"`]+/plans/[\w-]+\.md", str(agent.model.requests[-1]))[0]
    turn_id = agent.submit(
        script(call("Write", file_path=plan_file, content="Step one."), call("ExitPlanMode"))
    )
    approval = open_approval(agent)
    assert (approval["tool"], approval["input"]["plan"]) == ("ExitPlanMode", "Step one.")
    assert decide(agent, approval, "allow") == 200
    assert agent.result(turn_id)["state"] == "complete"
    assert "approved" in agent.event(stream_type="tool_result", tool="ExitPlanMode")["content"]


@pytest.mark.slow
def test_a_question_that_fires_no_hook_is_declined_in_time(agent):
    # With no real API to check an action, auto mode asks on the screen alone.
    agent.start(env={"CCW_APPROVAL_SECONDS": "1"}, claude=["--permission-mode", "auto"])
    turn = agent.ask(script(call("Agent", description="d", prompt="look")))
    assert turn["stopReason"] == "interrupted" and agent.events(state="waiting", activity="dialog")
    assert agent.ask("next")["state"] == "complete" and not agent.events(action="claude_exit")
