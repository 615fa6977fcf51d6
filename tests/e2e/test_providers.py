"""The real claude on a provider that wants signed requests, or that has models which claude does not know."""

import json
import subprocess

import pytest

from tests.support.agent import CCW, TOOLS_ALLOWED
from tests.support.bedrock import MODEL, Bedrock
from wrapper.scripted.script import call, script

pytestmark = pytest.mark.slow

SECRET = "zq8Xw7Lm2Pv9Kd4Rt6"
SHIELDED = {"CCW_SHIELD": "true", "DEPLOY_TOKEN": SECRET}


@pytest.fixture
def bedrock(model):
    with Bedrock(model) as server:
        yield server


def test_on_bedrock_a_secret_is_replaced_before_the_signature(agent, bedrock):
    (agent.work / "CLAUDE.md").write_text(f"Notes have {SECRET} too.")
    (agent.home / ".claude/output-styles").mkdir(parents=True)
    (agent.home / ".claude/output-styles/own.md").write_text(f"---\nname: own\n---\nStyle has {SECRET} too.")
    agent.user_settings({"outputStyle": "own"})
    agent.start(env=bedrock.variables() | SHIELDED)
    turn = agent.ask(script(call("Bash", command="echo Output has $DEPLOY_TOKEN")))
    sent = "".join(bedrock.bodies)
    assert (turn["state"], bedrock.refused, SECRET in sent) == ("complete", 0, False)
    for source in ("Notes have", "Style has", "Output has"):
        assert f"{source} [REDACTED:DEPLOY_TOKEN" in sent
    # Bedrock answers under another name than the one that claude asks for.
    assert {row["model"] for row in agent.api.get("/v1/cost").json()} == {MODEL}


def test_on_bedrock_a_secret_that_cannot_be_replaced_fails_the_turn_with_that_cause(agent, bedrock):
    agent.start(env=bedrock.variables() | SHIELDED, claude=["--append-system-prompt", f"Use {SECRET}."])
    turn = agent.ask("Hello")
    assert turn["stopReason"] == "api_error"
    assert "cannot be replaced before claude signs it" in turn["error"]
    assert (bedrock.refused, SECRET in "".join(bedrock.bodies)) == (0, False)


def test_the_price_of_an_unknown_model_is_marked_as_a_guess(agent):
    agent.start("--daily-cost-usd", "5", claude=[*TOOLS_ALLOWED, "--model", "acme-large"])
    assert "acme-large, so its price and context size are guesses, and the cost cap" in json.dumps(
        agent.event(level="warning")
    )
    assert agent.session()["unknownPrice"] is True
    assert agent.ask("Hello")["unknownPrice"] is True
    assert agent.event(action="turn_end")["unknown_price"] is True
    rows = agent.api.get("/v1/cost").json()
    assert {(row["model"], row["unknownPrice"]) for row in rows if row["costUsd"]} == {("acme-large", True)}
    agent.stop()
    for command in (["cost", "--by", "model"], ["ls", "--all"]):
        shown = subprocess.check_output([*CCW, *command], env=agent.env, stderr=subprocess.STDOUT, text=True)
        assert "~$0.00" in shown and "~ marks a guess" in shown


def test_on_bedrock_a_secret_in_a_subagents_definition_fails_it_with_that_cause(agent, bedrock):
    (agent.work / ".claude/agents").mkdir(parents=True)
    (agent.work / ".claude/agents/own.md").write_text(
        f"---\nname: own\ndescription: Mine\n---\nUse {SECRET}."
    )
    agent.start(env=bedrock.variables() | SHIELDED)
    agent.ask(script(call("Agent", description="Help", subagent_type="own", prompt="Hello")))
    sent = "".join(bedrock.bodies)
    assert (bedrock.refused, SECRET in sent) == (0, False)
    assert "cannot be replaced before claude signs it" in sent  # The main agent is told.
