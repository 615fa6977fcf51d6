"""Cancelling, deciding, and what the log says of both."""

import getpass
import json
import re
import shutil
import subprocess

from tests.api.support import SECRET, SLOW
from tests.support.agent import CCW, files_under, until
from tests.support.paths import PROJECT
from wrapper.scripted.script import call, script

EVENTS = PROJECT / "docs/events.md"
ME = f"user:{getpass.getuser()}"


def open_approval(agent):
    return until(lambda: agent.api.get("/v1/approvals").json(), "an approval")[0]


def decide(client, approval, decision="allow", **more):
    return client.post(f"/v1/approvals/{approval['id']}", json={"decision": decision, **more})


def test_cancelling_ends_that_turn_and_no_other(operated):
    assert operated.session()["permissionMode"] == "default"
    running = operated.submit(SLOW)
    queued, last = (operated.submit(text, queue=True) for text in (f"never {SECRET}", "last"))
    assert operated.api.get(f"/v1/messages/{queued}").json()["text"].startswith("never [REDACTED")
    cancelled = operated.api.delete(f"/v1/messages/{queued}").json()
    assert (cancelled["state"], cancelled["stopReason"], cancelled["startedAt"]) == (
        "failed",
        "cancelled",
        None,
    )
    assert operated.api.delete(f"/v1/messages/{queued}").json() == cancelled
    assert operated.api.delete("/v1/messages/unknown").status_code == 404
    assert operated.session()["turnId"] == running
    assert operated.api.delete(f"/v1/messages/{running}?wait=40").json()["stopReason"] == "interrupted"
    assert operated.result(last)["finalText"] == "You said: last"
    assert [(e["turn_id"], e["caller"]) for e in operated.events(kind="cancel")] == [
        (queued, ME),
        (running, ME),
    ]


def test_a_persons_turn_shows_its_prompt_and_can_be_cancelled(operated):
    words = script(call("Bash", command="python3 -c 1"))
    operated.api.post("/v1/attach/keys", content=f"\x1b[200~{words}\x1b[201~\r")
    turn = operated.api.delete(f"/v1/messages/{open_approval(operated)['turnId']}?wait=40").json()
    assert (turn["caller"], turn["text"], turn["stopReason"]) == ("terminal", words, "interrupted")
    assert turn["denials"] == []


def test_the_log_says_who_asked_who_allowed_and_what_ran(operated):
    with operated.tcp() as tcp:
        text = script(call("Bash", command="git push --force", description=f"with {SECRET}"))
        turn_id = tcp.post("/v1/messages", json={"text": text, "metadata": {"job": "7"}}).json()["turnId"]
    approval = open_approval(operated)
    with_mask = approval["input"] | {"command": f"echo {approval['input']['description']}"}
    assert decide(operated.api, approval, input=with_mask).status_code == 400
    assert decide(operated.api, approval, "deny", always=True).status_code == 400
    assert decide(operated.api, approval, input=approval["input"] | {"command": "touch edited"}).is_success
    turn = operated.result(turn_id)
    assert (operated.work / "edited").exists() and (turn["caller"], turn["metadata"]) == (
        "token",
        {"job": "7"},
    )
    assert "touch edited" in json.dumps(operated.model.requests[-1]["messages"][-3:])
    start, result = operated.event(action="turn_start"), operated.event(action="approval_result")
    assert (start["caller"], start["metadata"], result["caller"]) == ("token", {"job": "7"}, ME)
    assert result["input"] == approval["input"] | {"command": "touch edited"}
    assert (
        result["tool_use_id"]
        == approval["toolUseId"]
        == operated.event(stream_type="tool_use")["tool_use_id"]
    )
    recipe = re.search(r"```sh\n(ccw log --json.*?)```", EVENTS.read_text(), re.DOTALL)[1]
    if shutil.which("jq"):
        command = ["bash", "-c", recipe.replace("ccw", CCW[0], 1)]
        found = json.loads(subprocess.run(command, env=operated.env, capture_output=True).stdout)
        assert (found["session"], found["sent_by"], found["decision"]["caller"]) == ("agent", "token", ME)
        assert found["cost_usd"] == turn["costUsd"] > 0
        command[2] = command[2].replace("push --force", "touch edited")
        edited = json.loads(subprocess.run(command, env=operated.env, capture_output=True).stdout)
        assert edited == found | {"command": "touch edited"}
    assert {line["session"] for line in operated.lines} == {"agent"} and SECRET not in str(operated.lines)


def test_always_allows_what_was_shown_and_writes_no_settings(operated):
    turn_id = operated.submit(script(call("Bash", command="git gc --quiet"), call("Bash", command="git gc")))
    approval = open_approval(operated)
    assert approval["rule"] == "Bash(git gc *)" == decide(operated.api, approval, always=True).json()["rule"]
    assert operated.result(turn_id)["state"] == "complete"
    assert [event["rule"] for event in operated.events(action="approval_result")] == ["Bash(git gc *)"]
    assert not files_under(operated.root, "settings.local.json")


def test_every_refusal_is_a_denial(operated):
    (operated.work / "private.txt").write_text("private")
    turn = operated.ask(
        script(
            call("Bash", command="curl x"),
            call("Read", file_path=str(operated.work / "private.txt")),
            call("WebSearch", query="anything"),
            call("Read", file_path=str(operated.work / "missing.txt")),
            call("Write", file_path=str(operated.work / "no"), content=""),
            call("Agent", description="d", prompt=script(call("Bash", command="touch no"))),
        ),
        onApproval="deny",
    )
    assert turn["state"] == "complete" and not (operated.work / "no").exists()
    assert sorted(d["tool"] for d in turn["denials"]) == ["Bash", "Bash", "Read", "WebSearch", "Write"]
    failed = {event["tool_use_id"] for event in operated.events(stream_type="tool_result", is_error=True)}
    assert {d["toolUseId"] for d in turn["denials"]} < failed
    assert len(operated.event(action="turn_end")["denials"]) == 5
    assert {(e["decided_by"], e["caller"]) for e in operated.events(action="approval_result")} == {
        ("policy", ME)
    }


def test_an_mcp_servers_question_is_an_approval(operated):
    fields = {"count": {"type": "integer"}, "env": {"type": "string", "enum": ["test", "live"]}}
    schema = {"type": "object", "properties": fields, "required": ["count"]}
    ask = call("mcp__my_asker__ask", message="Deploy?", requestedSchema=schema)
    turn_id = operated.submit(script(ask, ask))
    approval = open_approval(operated)
    assert (approval["kind"], approval["summary"]) == ("question", "Deploy?")
    for wrong in ({}, {"count": "many"}, {"count": 1, "env": "moon"}, {"count": 1, "other": "x"}):
        assert decide(operated.api, approval, answers=wrong).status_code == 400
    question = approval["input"]["questions"][0]["question"]
    assert decide(operated.api, approval, answers={question: "3", "env": "live"}).is_success
    assert approval["toolUseId"] == operated.event(stream_type="tool_use")["tool_use_id"]
    assert decide(operated.api, open_approval(operated), "deny").is_success
    assert operated.result(turn_id)["denials"] == []
    assert [json.loads(event["content"]) for event in operated.events(stream_type="tool_result")] == [
        {"action": "accept", "content": {"count": 3, "env": "live"}},
        {"action": "decline"},
    ]
