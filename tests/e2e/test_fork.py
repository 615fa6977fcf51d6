"""What the model is really sent after `ccw start --from`."""

import json
import os
import select

import pytest
from ptyprocess import PtyProcess

from tests.support.agent import GATE, TOOLS_ALLOWED, until
from tests.support.commands import ccw, make_repository
from wrapper.scripted.script import call, script
from wrapper.store.folder import SessionDir

pytestmark = pytest.mark.slow


@pytest.fixture
def desk(agent):
    make_repository(agent.work)
    yield agent
    ok(agent, "stop", "--all")


def ok(desk, *arguments):
    done = ccw(desk, *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def worktree(desk, name):
    return SessionDir(desk.root / "state", name).worktree


def fork(desk, name, source, *replies):
    """Returns the messages of the fork's last request, as one text."""
    ok(desk, "start", name, "--from", source)
    ok(desk, "send", name, script(*replies))
    return json.dumps(desk.model.requests[-1]["messages"])


def said(text, *words):
    return [word for word in words if word in text]


def test_forks_of_a_running_session_on_either_side_of_a_compaction_and_a_clear(desk):
    desk.start(claude=(*TOOLS_ALLOWED, "Write"))
    subagent = script(call("Bash", command="echo one > built"), {"text": "Built."})
    desk.ask(script(call("Agent", description="Build", prompt=subagent), {"text": "Apples."}))
    desk.ask(command="/compact")
    desk.ask("Pears")
    desk.ask("Plums", fresh=True)
    desk.submit(script(call("Bash", command=f"echo two > built; {GATE}"), {"text": "Quinces."}))
    until((desk.work / "started").exists)
    marks = ("Apples", "is being continued", "Pears", "Plums", "Quinces")

    sent = fork(desk, "first", "agent@1", call("Write", file_path=str(desk.work / "stray"), content="mine"))
    assert said(sent, *marks) == ["Apples"]
    assert f"You work in {worktree(desk, 'first')}" in sent and "ccw did not run this call" in sent
    assert [(folder / "built").read_text() for folder in (worktree(desk, "first"), desk.work)] == [
        "one\n",
        "two\n",
    ]
    assert not (desk.work / "stray").exists()
    assert "Apples" not in ok(desk, "log", "first")
    [cost] = json.loads(ok(desk, "cost", "first", "--json"))
    assert (cost["turns"], cost["usage"]["output_tokens"]) == (1, 40)

    assert said(fork(desk, "third", "agent@3"), *marks) == ["is being continued", "Pears"]
    assert said(fork(desk, "last", "agent", call("Bash", command="touch allowed")), *marks) == ["Plums"]
    assert sorted(os.listdir(worktree(desk, "last"))) == [".git", "README", "allowed", "built"]


def test_a_plain_claude_is_taken_over_without_its_prompt(desk):
    ok(desk, "run", "--once", "--prompt", "This answers claude's first questions.")
    prompt = script(call("Bash", command="echo once >> ran"), {"text": "Apples."})
    command = [desk.env["CCW_CLAUDE"], *TOOLS_ALLOWED[2:], *TOOLS_ALLOWED[:2], prompt]
    plain = PtyProcess.spawn(command, cwd=desk.work, env=desk.env)
    name = f"claude:{plain.pid}"

    def rests():
        while select.select([plain.fd], [], [], 0)[0]:
            plain.read(65536)
        rows = json.loads(ok(desk, "ls", "--json", "--all")) if (desk.work / "ran").exists() else []
        return any(row["name"] == name and row["state"] == "ready" for row in rows)

    try:
        until(rests, "the plain claude's answer")
        sent = fork(desk, "b", name, call("Bash", command="echo twice >> ran"))
    finally:
        plain.close(force=True)
    assert '"text": "Apples."' in sent
    assert [(folder / "ran").read_text() for folder in (worktree(desk, "b"), desk.work)] == [
        "once\ntwice\n",
        "once\n",
    ]
