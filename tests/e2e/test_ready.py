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
