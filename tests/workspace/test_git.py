"""Diffs and worktrees in awkward repositories."""

import shutil

import pytest

from tests.support.agent import until
from tests.support.commands import git, make_repository
from wrapper.config.settings import Settings
from wrapper.feed.masking import redactor_for
from wrapper.workspace import worktree as worktrees
from wrapper.workspace.branch import branch_of
from wrapper.workspace.changes import baseline_of, changes_since

KEY_LINES = [f"{n:02}" + "mK9vQ2xR7pLs4Tn8" * 3 + "Zc5Hw1Jd6Fb3Ya" for n in range(20)]
KEY = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *KEY_LINES, "-----END " + "PRIVATE KEY-----\n"])


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return make_repository(tmp_path / "my repo", **{"key.pem": KEY, "notes": "one\n"})


def diff(baseline, folder):
    return changes_since(baseline, folder, stat=False).masked(redactor_for(Settings(), folder).mask)


def test_only_what_changed_since_the_start_is_shown_and_the_index_is_left_alone(repo):
    (repo / "notes").write_text("one\nmine\n")
    (repo / "old draft").write_text("mine too\n")
    baseline = baseline_of(repo)
    assert diff(baseline, repo) == ""
    (repo / "notes").write_text("one\nmine\n-- its\n")
    (repo / "README").unlink()
    for name in ("*", "-é:(top)", "latin"):
        until(
            lambda name=name: (
                (repo / name).write_bytes(b"caf\xe9\r\n") and (repo / name).stat().st_ctime > baseline["time"]
            )
        )
    git(repo, "init", "nested")
    git(repo, "config", "diff.external", "false")
    git(repo, "config", "color.ui", "always")
    index = (repo / ".git/index").read_bytes()
    changed = [
        line for line in diff(baseline, repo).split("\n") if line[:1] in "+-" and line[:3] not in "+++ ---"
    ]
    assert sorted(changed) == ["+-- its", *["+caf\udce9\r"] * 3, "-An example."]
    assert "new repository nested/" in diff(baseline, repo)
    assert (repo / ".git/index").read_bytes() == index


def test_no_line_of_a_key_shows_when_its_middle_changes(repo):
    baseline = baseline_of(repo)
    (repo / "key.pem").write_text(KEY.replace(KEY_LINES[10], KEY_LINES[10][::-1]))
    patch = diff(baseline, repo)
    assert "key.pem" in patch and "+[REDACTED" in patch
    assert "mK9vQ2" not in patch and "2Qv9Km" not in patch


def test_a_repository_with_no_commit_yet(tmp_path):
    git(tmp_path, "init", "--initial-branch=trunk")
    baseline = baseline_of(tmp_path)
    assert branch_of(str(tmp_path)) == "trunk"
    make_repository(tmp_path)
    assert "Begin" in diff(baseline, tmp_path) and "+An example." in diff(baseline, tmp_path)


def test_work_is_at_risk_wherever_it_hides(repo, tmp_path):
    git(repo, "branch", "ccw/a-b")
    git(repo, "config", "status.showUntrackedFiles", "no")
    made, _ = worktrees.add(repo, tmp_path / "trees/a", "a.b")
    assert (branch_of(str(made.path)), worktrees.work_at_risk(made)) == ("ccw/a-b-2", [])
    (made.path / "new").touch()
    assert worktrees.work_at_risk(made) == ["1 uncommitted file"]
    git(made.path, "add", ".")
    git(made.path, "commit", "-m", "On its branch")
    git(made.path, "checkout", "--detach", "main")
    git(made.path, "commit", "--allow-empty", "-m", "On no branch")
    assert (branch_of(str(made.path)), worktrees.work_at_risk(made)) == ("", ["2 unmerged commits"])

    shutil.rmtree(made.path)
    assert worktrees.work_at_risk(made) == ["1 unmerged commit"]
    worktrees.restore(made)
    assert (made.path / "new").exists()
    assert worktrees.remove(made, force=True) and not made.path.exists()
    assert git(repo, "log", "-1", "--format=%s", made.branch) == "On its branch"
    assert len(git(repo, "worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_status_hides_is_at_risk(repo, tmp_path, mark):
    made, _ = worktrees.add(repo, tmp_path / "trees/a", "a")
    git(made.path, "update-index", mark, "notes")
    assert worktrees.work_at_risk(made) == []
    (made.path / "notes").write_text("two\n")
    assert worktrees.work_at_risk(made) == ["1 uncommitted file"]


def test_force_keeps_commits_that_are_on_no_branch(repo, tmp_path):
    made, _ = worktrees.add(repo, tmp_path / "trees/a", "a")
    git(made.path, "checkout", "--detach")
    git(made.path, "commit", "--allow-empty", "-m", "On no branch")
    [kept] = worktrees.remove(made, force=True)
    assert git(repo, "log", "-1", "--format=%s", kept) == "On no branch"
