"""Diffs and worktrees in awkward repositories."""

import pytest

from tests.support.agent import until
from tests.support.commands import git, make_repository
from wrapper.config.settings import Settings
from wrapper.feed.masking import redactor_for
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
