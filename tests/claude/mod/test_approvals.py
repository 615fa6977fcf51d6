"""The mod tells of decisions that the screen, the hooks and the transcript do not."""

import json

import pytest

from tests.support.agent import GATE, TOOLS_ALLOWED, hook, until
from tests.support.mod import users_mod
from wrapper.scripted.script import call, script

ASKS = ("--permission-mode", "manual", "--allowedTools", "Agent")
DELEGATES = script(call("Agent", description="Work", prompt=script(call("Bash", command=GATE))))


@pytest.mark.slow
@pytest.mark.parametrize("tool", ["Bash", "WebSearch"])
def test_a_hooks_consent_is_reported_while_the_call_runs(agent, tool):
    decision = {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}
    said = json.dumps({"hookSpecificOutput": decision})
    agent.user_settings(hook("PermissionRequest", f"until [ -e asked ]; do sleep 0.05; done; echo '{said}'"))
    # A search is a request to the model, which this keeps waiting.
    agent.model.scripts = {"the search": [call("WebSearch", query=script({"delay": 600}))]}
    searches = script(call("Agent", description="Work", prompt="Do the search"))
    agent.start(claude=ASKS).submit(DELEGATES if tool == "Bash" else searches)
    agent.event(action="approval_request")
    (agent.work / "asked").touch()
    result = agent.event(action="approval_result")
    assert (result["decision"], result["decided_by"]) == ("allow", "hook")
    assert agent.api.get("/v1/approvals").json() == []
    until(
        lambda: (agent.work / "started").exists() or any(sent.reply.delay for sent in list(agent.model.sent))
    )
    assert not agent.events(stream_type="tool_result", tool=tool)


@pytest.mark.slow
def test_what_a_mod_refuses_is_a_denial_unless_it_ran(agent):
    code = """
    on("tool.call", { command: /at-call/ }, () => ({ deny: "No." }));
    on("tool.check", { input: { command: /at-check/ } }, () => ({ decision: "deny" }));
    on("tool.run", { command: /at-run/ }, () => ({ deny: "No." }));
    on("agent.spawn", { description: "refused" }, () => ({ deny: "No." }));
    on("tool.call", { command: /after-call/ }, async ($, e, next) => (await next(e), { deny: "Withheld." }));
    on("tool.run", { command: /after-run/ }, async ($, e, next) => (await next(e), { deny: "Withheld." }));"""
    agent.user_settings({"permissions": {"deny": ["Agent(Explore)"]}})
    env = {"CCW_SHIELD": "true", "DEPLOY_TOKEN": "zq8Xw7Lm2Pv9Kd4Rt6"}
    agent.start(claude=[*TOOLS_ALLOWED, *users_mod(agent, code)], env=env)
    refused = ["echo at-call", "echo at-check", "echo at-run", "echo [REDACTED:UNKNOWN:0123abcd]"]
    ran = ["echo after-call", "echo after-run", "echo $DEPLOY_TOKEN; exit 3"]
    agent.model.scripts = {"Help": [call("Bash", command="echo at-run again")]}
    turn = agent.ask(
        script(
            *(call("Bash", command=command) for command in refused + ran),
            call("Agent", description="refused", prompt="x"),
            call("Agent", description="ruled out", prompt="x", subagent_type="Explore"),
            call("Agent", description="helps", prompt="Help"),
        )
    )
    inputs = {event["tool_use_id"]: event["input"] for event in agent.events(stream_type="tool_use")}
    denied = [inputs[denial["toolUseId"]] for denial in turn["denials"]]
    assert sorted(given.get("command") or given["description"] for given in denied) == sorted(
        [*refused, "refused", "ruled out", "echo at-run again"]
    )


def test_an_attached_person_is_told_of_the_request(agent):
    agent.start(claude=ASKS).submit(DELEGATES)
    agent.event(action="approval_request")
    drawn = b""
    with agent.api.stream("GET", "/v1/attach?rows=30&columns=120") as screen:
        pieces = screen.iter_bytes()
        while b"approve" not in drawn:
            drawn += next(pieces)
