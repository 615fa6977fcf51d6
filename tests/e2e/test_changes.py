"""Each turn's change and its patch, from the real claude's tools."""

import shutil

from tests.support.commands import make_repository
from tests.support.turns_in_git import apply, files_in
from wrapper.scripted.script import call, script

TOKEN = "ghp_" + "mK9vQ2xR7pLs4Tn8Zc5Hw1Jd6Fb3Ya0EuGi2"


def bash(command):
    return script(call("Bash", command=command))


def test_a_running_session_gives_each_turns_change(agent, tmp_path):
    make_repository(agent.work)
    copy = shutil.copytree(agent.work, tmp_path / "copy")
    agent.start()
    first = agent.ask(bash("echo a > first; rm README"))
    changes = [
        {"path": "README", "status": "deleted", "added": 0, "removed": 1},
        {"path": "first", "status": "added", "added": 1, "removed": 0},
    ]
    assert first["changes"] == agent.event(action="turn_end")["changes"] == changes
    assert apply(agent.api.get("/v1/patch", params={"turn": first["turnId"]}).content, copy) == ""
    assert files_in(copy) == files_in(agent.work)

    (agent.work / "mine").write_text("a person's\n")
    assert agent.ask("hello")["changes"] == []
    agent.ask(bash(f"echo {TOKEN} > leak"))
    diff = agent.api.get("/v1/diff", params={"turn": "2..", "format": "json"}).json()
    assert [(file["path"], file["masked"]) for file in diff["files"]] == [("leak", True)]
    refused = agent.api.get("/v1/patch")
    assert (refused.status_code, "leak:1 (" in refused.text) == (409, True)
    assert TOKEN in agent.api.get("/v1/patch?allowSecrets=true").text
    assert agent.event(kind="allow_secrets")["caller"].startswith("user:")
    assert [agent.api.get(f"/v1/diff?turn={turn}").status_code for turn in ("9", "x")] == [404, 400]
