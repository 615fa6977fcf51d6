"""A subagent's request has no dialog, so the mod tells what the screen and the hooks do not."""

import json

from tests.support.agent import GATE, hook
from wrapper.scripted.script import call, script

ASKS = ("--permission-mode", "manual", "--allowedTools", "Agent")
DELEGATES = script(call("Agent", description="Work", prompt=script(call("Bash", command=GATE))))


def test_a_hooks_consent_is_reported_while_the_command_runs(agent):
    decision = {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}
    said = json.dumps({"hookSpecificOutput": decision})
    agent.user_settings(hook("PermissionRequest", f"until [ -e asked ]; do sleep 0.05; done; echo '{said}'"))
    agent.start(claude=ASKS).submit(DELEGATES)
    agent.event(action="approval_request")
    (agent.work / "asked").touch()
    result = agent.event(action="approval_result")
    assert (result["decision"], result["decided_by"]) == ("allow", "hook")
    assert agent.api.get("/v1/approvals").json() == []


def test_an_attached_person_is_told_of_the_request(agent):
    agent.start(claude=ASKS).submit(DELEGATES)
    agent.event(action="approval_request")
    drawn = b""
    with agent.api.stream("GET", "/v1/attach?rows=30&columns=120") as screen:
        pieces = screen.iter_bytes()
        while b"approve" not in drawn:
            drawn += next(pieces)
