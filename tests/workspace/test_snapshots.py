"""What a turn's change holds, in awkward working trees."""

import os
import shutil

import pytest

from tests.support.commands import make_repository
from tests.support.turns_in_git import apply, files_in, sh
from wrapper.base.errors import CcwError
from wrapper.workspace import recorder
from wrapper.workspace.branch import branch_of
from wrapper.workspace.snapshots import scanner, store
from wrapper.workspace.snapshots.album import NoRepository


def test_each_turn_has_only_its_own_files(play):
    session = play()
    assert session.turn("echo a > first; git mv README READ.md") == [
        "renamed READ.md +0 -0",
        "added first +1 -0",
    ]
    assert session.turn("echo b > second; sed -i.x 1d lines; rm lines.x") == [
        "modified lines +0 -1",
        "added second +1 -0",
    ]
    assert session.turn("true") == []


def test_untracked_files_are_deleted_and_overwritten_like_any_others(project, play):
    sh(project, "echo one > draft; echo two > scrap")
    assert play().turn("echo three > draft; rm scrap") == ["modified draft +1 -1", "deleted scrap +0 -1"]


def test_an_edit_that_keeps_the_size_is_seen_at_once(play):
    session = play()
    session.turn("echo a > same")
    assert session.turn("echo b > same") == ["modified same +1 -1"]


def test_ignored_files_are_left_out_unless_they_are_tracked(project, play):
    sh(project, "echo '*.log' > .gitignore")
    assert play().turn("echo a > out.log; echo b > kept.log; git add -f kept.log") == ["added kept.log +1 -0"]


def test_a_file_that_becomes_ignored_is_not_deleted(project, play):
    sh(project, "echo a > .env")
    session = play()
    assert session.turn("echo .env > .gitignore") == ["added .gitignore +1 -0"]
    assert session.turn("echo b > .env") == []
    assert session.lines() == ["+.env"]


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_status_hides_is_seen(project, play, mark):
    sh(project, f"git update-index {mark} README")
    assert play().turn("echo more >> README") == ["modified README +1 -0"]


@pytest.mark.parametrize("option", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout_deletes_and_adds_nothing(project, play, option):
    sh(project, "mkdir in out; echo a > in/a; echo b > out/b; git add .; git commit -m More")
    sh(project, f"git sparse-checkout set {option} in")
    session = play()
    assert session.turn("echo c >> in/a; mkdir out; echo d > out/d") == [
        "modified in/a +1 -0",
        "added out/d +1 -0",
    ]
    assert session.turn("git sparse-checkout add out") == []
    assert session.turn("echo e >> out/b") == ["modified out/b +1 -0"]


def test_the_users_diff_settings_change_nothing(project, play):
    sh(project, "git config --global diff.external false; git config --global diff.noprefix true")
    session = play()
    session.turn("echo a > a")
    assert session.text().endswith("--- /dev/null\n+++ b/a\n@@ -0,0 +1 @@\n+a\n")


def test_a_split_index_is_read(project, play):
    sh(project, "git config core.splitIndex true; git update-index --split-index")
    assert play().turn("echo more >> README") == ["modified README +1 -0"]


@pytest.fixture
def library(project, tmp_path):
    made = make_repository(tmp_path / "library", code="one\n")
    sh(project, f"git submodule add {made} lib; echo '*.txt' > .gitignore; git add .; git commit -m Library")
    return made


def test_a_submodules_files_count_by_its_own_ignore_rules(library, play):
    changes = play().turn("cd lib; echo two >> code; echo new > new.txt; git commit -am Edit")
    assert changes == ["modified lib/code +1 -0", "added lib/new.txt +1 -0"]


def test_checking_a_submodule_out_or_away_is_no_change(library, play):
    session = play()
    assert session.turn("git submodule deinit lib") == []
    assert session.turn("git submodule update --init; echo two >> lib/code") == ["modified lib/code +1 -0"]


def test_a_nested_repositorys_files_count(play):
    session = play()
    assert session.turn("git init inner; echo a > inner/a") == ["added inner/a +1 -0"]
    assert session.turn("cd inner; git add .; git commit -m A") == []
    assert session.turn("rm -rf inner") == ["deleted inner/a +0 -1"]


def test_another_worktree_inside_this_one_is_left_out(play):
    assert play().turn("git worktree add trees/other") == []


def test_a_repository_with_no_commit(project, tmp_path, play):
    sh(tmp_path, "git init empty")
    assert branch_of(str(tmp_path / "empty")) == "main"
    session = play(tmp_path / "empty")
    assert session.turn("echo a > a; git add a; git commit -m First") == ["added a +1 -0"]
    assert [commit.subject for commit in session.diff().commits] == ["First"]


def test_a_repository_with_sha256_ids(project, tmp_path, play):
    sh(tmp_path, "git init --object-format=sha256 new; echo a > new/a")
    assert play(tmp_path / "new").turn("rm a") == ["deleted a +0 -1"]


def test_paths_are_from_the_root_for_a_session_in_a_subfolder(project, play):
    (project / "sub").mkdir()
    changes = play(project / "sub").turn("echo a > a; rm ../README")
    assert changes == ["deleted README +0 -1", "added sub/a +1 -0"]


def test_an_ignored_folder_is_in_no_repository(project, play):
    sh(project, "mkdir sub; echo sub > .gitignore")
    with pytest.raises(NoRepository, match="is ignored"):
        play(project / "sub")


def test_the_state_folder_is_left_out(project, tmp_path, play):
    (project / "state").mkdir()
    (tmp_path / "state").symlink_to(project / "state")
    assert play().turn("echo a > a") == ["added a +1 -0"]


@pytest.mark.parametrize(
    "setup",
    [
        "git config core.autocrlf true; rm lines; git checkout lines",
        "git config filter.r.clean 'tr 0-9 a-j'; git config filter.r.smudge 'tr a-j 0-9';"
        "echo 'lines filter=r' > .gitattributes; git add --renormalize .; git add .; git commit -m Filter",
        pytest.param(
            "git lfs install --local; git lfs track lines; touch lines; git add .; git commit -m LFS",
            marks=pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs"),
        ),
    ],
    ids=["autocrlf", "filter", "lfs"],
)
def test_a_patch_goes_through_the_repositorys_filters(project, tmp_path, play, setup):
    sh(project, setup)
    copy = shutil.copytree(project, tmp_path / "copy")
    session = play()
    assert len(session.turn("touch README; head -3 lines > x; cat x >> lines; rm x")) == 1
    assert apply(session.patch("1"), copy) == ""
    assert files_in(copy) == files_in(project)


def test_nothing_is_left_or_run_in_the_users_repository(project, tmp_path, play):
    hook = f"#!/bin/sh\ntouch '{tmp_path}/ran'\n"
    for name in ("post-index-change", "reference-transaction", "monitor"):
        (project / ".git/hooks" / name).write_text(hook)
        (project / ".git/hooks" / name).chmod(0o755)
    sh(project, "git config core.fsmonitor .git/hooks/monitor; git config core.untrackedCache true")
    before = files_in(project / ".git")
    session = play()
    session.turn("echo a > a; echo b >> README")
    session.text()
    session.patch()
    assert files_in(project / ".git") == before
    assert not (tmp_path / "ran").exists()


PRUNE = (
    "git add -A; git commit --amend -m New; git reflog expire --expire=now --all; git gc --quiet --prune=now"
)


def test_changes_outlive_the_users_gc(project, play):
    session = play()
    assert session.turn(f"echo one > README; {PRUNE}") == ["modified README +1 -1"]
    sh(project, f"rm README lines; echo x > x; {PRUNE}")
    assert session.lines("1") == ["-An example.", "+one"]
    tree = session.album.ledger.find("1").after.tree
    assert session.album.store.git("cat-file", "blob", f"{tree}:lines").startswith(b"1\n2\n")


def test_changes_outlive_the_repository(project, play):
    session = play()
    session.turn("echo one > README; git commit -am One")
    shutil.rmtree(project)
    assert session.lines() == ["-An example.", "+one"]


def test_a_file_that_is_too_large_is_named_and_refuses_the_patch(play, monkeypatch):
    monkeypatch.setattr(scanner, "MAX_FILE_BYTES", 100)
    session = play()
    assert session.turn("seq 100 > big; echo a > a") == ["added a +1 -0", "added big +0 -0"]
    assert [file.omitted for file in session.files] == [False, True]
    assert "too large or unreadable big\n" in session.text(stat=True)
    assert "diff --git a/big b/big" in session.text()
    with pytest.raises(CcwError, match=r"too large to keep.*: big"):
        session.patch()
    assert session.turn("echo b > a") == ["modified a +1 -1"]
    assert session.turn("seq 101 > big") == ["modified big +0 -0"]
    assert session.turn("rm big") == ["deleted big +0 -0"]


def test_a_large_file_that_git_has_is_unchanged_by_a_touch(project, play, monkeypatch):
    monkeypatch.setattr(scanner, "MAX_FILE_BYTES", 5)
    assert play().turn("touch -t 200001010000 lines") == []


def test_past_the_limit_of_one_snapshot_the_largest_files_are_left_out(play, monkeypatch):
    session = play()
    monkeypatch.setattr(store, "MAX_COPY_BYTES", 500)
    session.turn("seq 100 > a; seq 101 > b")
    assert [file.omitted for file in session.files] == [False, True]
    assert session.turn("true") == []


def test_past_its_bound_the_store_drops_old_turns_and_keeps_the_whole_change(project, play, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_STORE_BYTES", 500_000)
    session = play()
    for number in range(6):
        session.begin()
        (project / "noise").write_bytes(os.urandom(100_000))
        (project / f"file{number}").write_text(f"{number}\n")
        session.end()
        session.recorder.tidy()
        assert session.album.store.bytes_on_disk() <= 500_000
    assert session.lines() == [f"+{number}" for number in range(6)]
    assert session.lines("last") == ["+5"]
    with pytest.raises(CcwError, match="turn 1 has no snapshot"):
        session.diff("1")


def test_a_wrong_turn_is_told_of_the_only_one(play):
    session = play()
    session.begin()
    session.end()
    with pytest.raises(CcwError, match="turn 2 has no snapshot; only turn 1 has one"):
        session.diff("2")


def test_a_partial_clone_fetches_nothing(project, tmp_path, play):
    sh(
        project,
        "mkdir out; echo b > out/b; git add .; git commit -m More; git config uploadpack.allowFilter true",
    )
    sh(tmp_path, f"git clone --filter=blob:none --sparse 'file://{project}' partial")
    packs = sorted((tmp_path / "partial/.git/objects/pack").iterdir())
    session = play(tmp_path / "partial")
    assert session.turn("echo more >> README") == ["modified README +1 -0"]
    assert session.lines() == ["+more"]
    assert sorted((tmp_path / "partial/.git/objects/pack").iterdir()) == packs


def test_a_turn_that_takes_over_background_work_leaves_out_what_the_check_wrote(play, project):
    session = play()
    session.turn("echo a > first")
    sh(project, "echo checked > report")
    session.recorder.pass_over_pause(project)
    sh(project, "echo b > background")
    session.number = 2
    session.recorder.begin(2, "00000002-turn")
    session.recorder.take_over(2)
    assert session.end() == ["added background +1 -0"]
    assert session.lines() == ["+b", "+a"]
