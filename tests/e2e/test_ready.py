"""Whether the work is ready to merge, and rules that hold for every agent of a repository."""

import json

import pytest

from tests.support.agent import TOOLS_ALLOWED, until
from tests.support.commands import ccw, git, make_repository
from wrapper.scripted.script import call, script
from wrapper.store.folder import SessionDir


def ok(desk, *arguments, **how):
    done = ccw(desk, *arguments, **how)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def desk(agent):
    make_repository(agent.work, **{"app.py": "print('hello')\n"})
    yield agent
    ok(agent, "stop", "--all")


def test_ls_follows_the_files_and_the_base_also_after_a_stop(desk):
    def work():
        [row] = json.loads(ok(desk, "ls", "--json"))
        return row["work"]

    ok(desk, "start", "api", "--worktree", "--verify", "grep -q bye app.py", "--", *TOOLS_ALLOWED)
    where = SessionDir(desk.root / "state", "api")
    desk.connect(where.socket)
    ok(desk, "send", "api", script(call("Bash", command="echo bye > app.py; git commit -qam Bye; touch new")))
    expected = {"base": "main", "commits": 1, "uncommitted": 1, "conflicts": [], "verified": True}
    assert work() == expected
    (desk.work / "app.py").write_text("other\n")
    git(desk.work, "commit", "-qam", "Other")
    assert " 1 commit, 1 dirty, 1 conflict, passed " in ok(desk, "ls")
    (where.worktree / "new").unlink()
    edited = expected | {"uncommitted": 0, "conflicts": ["app.py"], "verified": None}
    until(lambda: desk.session()["work"] == edited, "the session to notice")
    ok(desk, "stop", "api")
    assert work() == edited
    (where.worktree / "new").touch()
    assert work() == expected | {"conflicts": ["app.py"]}


def test_a_saved_rule_reaches_an_agent_that_is_running_and_is_nobodys_change(desk):
    def asked(name, *calls):
        """Its first request, or None if the turn ends without one."""
        desk.connect(SessionDir(desk.root / "state", name).socket)
        desk.submit(script(*calls), queue=True)
        until(lambda: desk.api.get("/v1/approvals").json() or not desk.session()["turnId"], "a request")
        return next(iter(desk.api.get("/v1/approvals").json()), None)

    def write(name):
        return call("Write", file_path=str(desk.root / "state/.worktrees" / name / "new"), content="")

    for name in ("a", "b"):
        ok(desk, "start", name, "--worktree", "--", "--permission-mode", "manual")
    assert asked("a", call("Bash", command="echo hi > note.txt"))["rule"] == ""
    ok(desk, "deny", "a")
    for wanted in (call("Bash", command="git gc --quiet"), write("a")):
        until(lambda: not desk.session()["turnId"], "the turn's end")
        assert asked("a", wanted)
        assert "For every Claude Code in this repository" in ok(desk, "approve", "a", "--always", "--save")

    def is_not_asked():
        request = asked("b", call("Bash", command="git gc"), write("b"))
        if request:  # claude takes a moment to see the file.
            ok(desk, "interrupt", "b")
            until(lambda: not desk.session()["turnId"], "the turn's end")
        return not request

    until(is_not_asked, "the other agent to stop asking")
    assert "settings" not in ok(desk, "diff", "a", "--stat")
    ok(desk, "stop", "a")
    (desk.root / "state/.worktrees/a/new").unlink()
    ok(desk, "rm", "a")
    saved = json.loads((desk.work / ".claude/settings.local.json").read_text())
    assert saved == {"permissions": {"allow": ["Bash(git gc *)", "Edit(./**)"]}}
