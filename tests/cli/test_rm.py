"""`ccw rm` leaves a worktree alone while someone works in it, and removes nothing after a wrong name."""

from types import SimpleNamespace

import pytest

from tests.support.commands import git, make_repository
from wrapper.base.errors import CcwError
from wrapper.cli.commands import rm
from wrapper.store.folder import SessionDir


@pytest.fixture(autouse=True)
def plain_claudes(monkeypatch):
    running = {}
    monkeypatch.setattr(rm, "plain_claudes", lambda: running)
    return running


def ended_in(state, name, folder):
    where = SessionDir(state, name)
    with where.claimed():
        where.write_card({"folder": str(folder)})
    return where


@pytest.fixture
def worktree(state, tmp_path):
    """That of the ended session `api`."""
    project = make_repository(tmp_path / "project")
    where = ended_in(state, "api", project)
    git(project, "worktree", "add", "-b", "ccw/api", str(where.worktree))
    places = {"origin": str(project), "folder": str(where.worktree), "repository": str(project / ".git")}
    where.write_recipe(places | {"branch": "ccw/api", "base": "main"})
    return where.worktree.resolve()


@pytest.mark.parametrize("within", ["", "src"])
def test_a_session_that_runs_in_the_worktree_holds_it_until_it_ends(command, state, worktree, within):
    guest = ended_in(state, "guest", worktree / within)
    with guest.claimed(), pytest.raises(CcwError, match="guest is running in api's worktree"):
        command("rm", "--force", "api")
    assert (worktree / "README").exists()
    assert command("rm", "api").out == "api: removed\n"
    assert not worktree.exists()


def test_a_plain_claude_in_the_worktree_holds_it(command, worktree, plain_claudes):
    plain_claudes["claude:7"] = SimpleNamespace(folder=str(worktree / "src"))
    with pytest.raises(CcwError, match="claude:7 is running in api's worktree"):
        command("rm", "--force", "api")
    assert (worktree / "README").exists()


def test_those_that_run_beside_or_above_it_do_not(command, state, worktree, plain_claudes):
    plain_claudes["claude:7"] = SimpleNamespace(folder=str(worktree.parent))
    with ended_in(state, "neighbour", f"{worktree}-2").claimed():
        assert command("rm", "api").out == "api: removed\n"
    assert not worktree.exists()


@pytest.mark.parametrize("flags", [[], ["--forget"]])
def test_one_wrong_name_stops_it_before_anything_is_removed(command, worktree, flags):
    with pytest.raises(CcwError, match="nobody"):
        command("rm", *flags, "api", "nobody")
    assert (worktree / "README").exists()
