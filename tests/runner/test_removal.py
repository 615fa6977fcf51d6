"""What `ccw rm` refuses, keeps and forgets."""

import json
import time

import pytest

from tests.store.support import released
from tests.support.commands import git
from wrapper.base.errors import CcwError, SettingError
from wrapper.store import removed
from wrapper.store.folder import SessionDir


def ended_session(desk, name="old"):
    released("0.2.0", "stopped", desk.state / name)
    (desk.state / name / "lock").touch()


def costs(desk, *names):
    return json.loads(desk.ccw("cost", "--json", *names))


def test_the_log_and_costs_outlive_the_name(desk):
    ended_session(desk)
    before = desk.ccw("log", "--json"), costs(desk)
    assert all(before) and desk.ccw("rm", "old") == "old: removed\n"
    assert (desk.ccw("log", "old", "--json"), costs(desk, "old")) == before
    assert [path.suffix for path in desk.state.rglob("*") if path.is_file()] == [".sqlite"]


def test_a_name_that_is_used_again_adds_up(desk):
    ended_session(desk)
    [once], events = costs(desk), desk.ccw("log", "--json").count("\n")
    desk.ccw("rm", "old")
    ended_session(desk)
    assert [(row["key"], row["turns"]) for row in costs(desk)] == [("old", 2 * once["turns"])]
    assert desk.ccw("log", "--json").count("\n") == 2 * events


@pytest.mark.parametrize(("days", "has_log"), [(29.9, True), (30.1, False)])
def test_only_the_costs_outlive_30_days(desk, monkeypatch, days, has_log):
    ended_session(desk)
    before = costs(desk)
    desk.ccw("rm", "old")
    later = time.time() + days * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert bool(desk.ccw("log", "old", "--json")) is has_log
    desk.ccw("start", "another")
    [journal] = removed.journals(desk.state)
    assert (b'"seq"' in journal.path.read_bytes(), costs(desk, "old")) == (has_log, before)


@pytest.mark.parametrize("was_removed", [False, True])
def test_forget_deletes_everything(desk, was_removed):
    ended_session(desk)
    if was_removed:
        desk.ccw("rm", "old")
    assert desk.ccw("rm", "old", "--forget") == "old: forgotten\n"
    assert [path for path in desk.state.rglob("*") if path.is_file()] == []
    with pytest.raises(SettingError, match="no session named"):
        desk.ccw("rm", "old", "--forget")


def test_work_is_refused_until_it_is_forced(desk):
    desk.ccw("start", "s", "--worktree")
    git(desk.folder, "commit", "--allow-empty", "-m", "Work")
    with pytest.raises(CcwError, match="s has 1 unmerged commit; its worktree is"):
        desk.ccw("rm", "s")
    assert desk.ccw("rm", "s", "--force") == "s: removed; its branch ccw/s is kept\n"


def test_a_persons_lock_is_respected(desk):
    desk.ccw("start", "s", "--worktree")
    git(desk.repo, "worktree", "lock", str(desk.folder))
    with pytest.raises(CcwError, match="is locked"):
        desk.ccw("rm", "s")


def test_a_worktree_is_started_and_removed_after_its_repository_has_moved(desk, monkeypatch):
    desk.ccw("start", "s", "--worktree")
    monkeypatch.chdir(desk.state)
    desk.repo.rename(desk.root / "renamed")
    desk.ccw("start", "s")
    assert git(desk.folder, "branch", "--show-current") == "ccw/s"
    moved = (desk.root / "renamed").rename(desk.root / "again")
    assert (desk.ccw("rm", "s"), git(moved, "branch")) == ("s: removed\n", "* main")


def in_claudes_worktree(desk, session, name, *, was_launched_there=False):
    own = desk.repo / ".claude/worktrees" / name
    if not own.exists():
        git(desk.repo, "worktree", "add", "-b", f"worktree-{name}", str(own))
    where = SessionDir(desk.state, session)
    with where.claimed():
        launched_in = own if was_launched_there else desk.repo
        where.write_card({"folder": str(launched_in), "working_folder": str(own)})
    return own


def test_every_worktree_that_its_claude_made_goes_with_a_session(desk):
    first = in_claudes_worktree(desk, "s", "x")
    desk.ccw("start", "s", "--fresh")
    second = in_claudes_worktree(desk, "s", "y")
    desk.ccw("rm", "s")
    assert (first.exists(), second.exists(), git(desk.repo, "branch")) == (False, False, "* main")


def test_a_worktree_that_a_session_was_launched_in_is_not_its_own(desk):
    own = in_claudes_worktree(desk, "s", "x", was_launched_there=True)
    desk.ccw("rm", "s", "--force")
    assert own.exists()


def test_a_worktree_of_two_sessions_goes_with_the_last(desk):
    own = in_claudes_worktree(desk, "one", "x")
    in_claudes_worktree(desk, "two", "x")
    desk.ccw("rm", "one", "--force")
    assert own.exists()
    desk.ccw("rm", "two")
    assert not own.exists()
