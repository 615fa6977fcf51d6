"""Whose change it is: the agent's, a person's, a check's or a colleague's."""

import time

import pytest

from tests.support.turns_in_git import files_in, sh
from wrapper.base.errors import CcwError, SettingError
from wrapper.config.settings import Settings
from wrapper.feed.masking import redactor_for
from wrapper.store.folder import SessionDir
from wrapper.workspace.review import diff_of
from wrapper.workspace.snapshots.album import reading
from wrapper.workspace.spans import span_of


def edit(old, new):
    return f"sed 's/^{old}$/{new}/' lines > .new; mv .new lines"


def test_what_a_person_edits_between_turns_is_left_out(project, play):
    session = play()
    session.turn(edit(1, "first"))
    sh(project, f"{edit(5, 'mine')}; echo mine > mine")
    session.turn(edit(10, "second"))
    sh(project, "echo later > later")
    assert session.lines("2") == ["-10", "+second"]
    assert session.lines() == session.lines("1..") == ["-1", "+first", "-10", "+second"]


@pytest.mark.parametrize(
    ("first", "person", "lines"),
    [
        ("echo a >> lines", "echo mine >> lines", ["+a", "+z"]),
        (edit(4, "a"), f"{edit(3, 'mine')}; {edit(5, 'mine too')}", ["-4", "+a", "+z"]),
        (edit(4, "a"), edit("a", "mine"), ["-4", "+mine", "+z"]),
    ],
    ids=["below", "around", "the same line"],
)
def test_a_persons_edit_shows_only_where_it_changes_the_agents_line(project, play, first, person, lines):
    session = play()
    session.turn(first)
    sh(project, person)
    session.turn("echo z >> lines")
    assert session.lines() == lines


def test_the_agents_file_stays_in_view_when_a_person_edits_it(project, play):
    session = play()
    session.turn("echo a > new")
    sh(project, "echo b >> new")
    session.turn("true")
    assert [file.status for file in session.diff().files] == ["added"]


def test_what_a_check_writes_between_tries_is_left_out(project, play):
    session = play()
    session.turn(edit(1, "first"))
    sh(project, "echo 50% > coverage")
    session.recorder.work(1, project)
    sh(project, edit(10, "second"))
    assert session.end() == ["modified lines +2 -2"]
    sh(project, "echo 90% > coverage")
    assert session.end() == ["modified lines +2 -2"]


def test_a_running_turn_shows_its_change_so_far(project, play):
    session = play()
    session.begin()
    sh(project, "echo a > a")
    assert session.lines("last") == session.lines() == ["+a"]


def test_the_whole_change_goes_on_through_a_restart_but_not_a_new_conversation(play):
    play().turn("echo a > a")
    again = play(goes_on=True)
    again.turn("echo b > b")
    assert again.lines() == ["+a", "+b"]
    assert play().lines() == []


@pytest.mark.parametrize(("turn", "added"), [("1", "+a"), ("00000002-t", "+b"), ("last", "+b")])
def test_a_turn_is_found_by_number_id_or_last(play, turn, added):
    session = play()
    session.turn("echo a > a")
    session.turn("echo b > b")
    assert session.lines(turn) == [added]


@pytest.mark.parametrize(("turn", "error"), [("2", CcwError), ("abc", SettingError), ("..", SettingError)])
def test_a_wrong_turn_is_refused(play, turn, error):
    session = play()
    session.turn("true")
    with pytest.raises(error):
        session.diff(turn)


@pytest.fixture
def in_worktree(project, tmp_path, play):
    sh(project, f"git worktree add -b agent {tmp_path}/tree")
    session = play(tmp_path / "tree")
    session.where.write_recipe({"branch": "agent", "base": "main"})
    return session


@pytest.mark.parametrize(
    "update", ["git rebase main", "git merge main", "git merge --no-commit --no-ff main"]
)
def test_what_the_base_brings_is_left_out(project, in_worktree, update):
    in_worktree.turn(f"{edit(1, 'first')}; git commit -am First")
    sh(project, f"{edit(5, 'theirs')}; echo theirs > theirs; git add .; git commit -m Theirs")
    assert in_worktree.turn(f"{update}; {edit(10, 'second')}") == ["modified lines +1 -1"]
    assert in_worktree.lines() == in_worktree.lines("1..") == ["-1", "+first", "-10", "+second"]
    assert "Theirs" not in in_worktree.text()


@pytest.mark.parametrize(
    ("update", "finish"), [("rebase", "rebase --continue"), ("merge", "commit --no-edit")]
)
def test_the_solution_of_a_conflict_is_the_agents(project, in_worktree, update, finish):
    in_worktree.turn(f"{edit(1, 'mine')}; git commit -am Mine")
    sh(project, f"{edit(1, 'theirs')}; {edit(9, 'nine')}; git commit -am Theirs")
    solve = f"git checkout main lines; {edit('theirs', 'both')}; git add lines"
    in_worktree.turn(f"git {update} main || true; {solve}; git {finish}")
    assert in_worktree.lines("2") == in_worktree.lines("1..") == in_worktree.lines() == ["-theirs", "+both"]


def test_an_aborted_merge_is_no_change(project, in_worktree):
    sh(project, "echo theirs > theirs; git add .; git commit -m Theirs")
    assert in_worktree.turn("git merge --no-commit --no-ff main") == []
    assert in_worktree.turn("git merge --abort") == []


def test_a_rename_on_the_base_does_not_repeat_the_agents_edit(project, in_worktree):
    in_worktree.turn(f"{edit(1, 'a')}; git commit -am First")
    sh(project, "git mv lines rows; git commit -m Rename")
    assert in_worktree.turn("git rebase main") == []


def test_work_that_the_agent_merges_into_the_base_is_still_its_own(project, in_worktree):
    script = f"echo a > a; git add a; git commit -m A; git -C '{project}' merge agent"
    assert in_worktree.turn(script) == ["added a +1 -0"]


def test_a_pull_and_a_push_without_a_worktree(project, tmp_path, play):
    sh(tmp_path, f"git clone --bare '{project}' hub; git clone hub clone; git clone hub colleague")
    session = play(tmp_path / "clone")
    theirs = "cd ../colleague; echo theirs > theirs; git add .; git commit -m Theirs; git push; cd ../clone"
    mine = "echo a > a; git add a; git commit -m 'Fix: fast-forward'; git pull --rebase; git push"
    assert session.turn(f"{theirs}; {mine}") == ["added a +1 -0"]
    assert [commit.subject for commit in session.diff().commits] == ["Fix: fast-forward"]


def test_undoing_a_commit_is_the_agents_change(project, play):
    sh(project, "echo a > a; git add a; git commit -m A")
    assert play().turn("git reset --hard HEAD~") == ["deleted a +0 -1"]


@pytest.mark.parametrize("update", ["true", "git submodule update"])
def test_a_submodule_that_the_base_moves_is_left_out(project, tmp_path, play, update):
    sh(tmp_path, "git init library; cd library; echo 1 > code; git add .; git commit -m One")
    sh(project, f"git submodule add {tmp_path}/library lib; git commit -m Library; git branch agent")
    sh(project, "cd lib; echo 2 > code; git commit -am Two; cd ..; git commit -am Newer")
    sh(project, "git checkout agent; git submodule update")
    assert play().turn(f"git merge main; {update}") == []


def test_a_worktrees_whole_diff_marks_what_is_not_committed(in_worktree):
    in_worktree.turn("echo a > a; git add a; git commit -m A; echo b > b")
    diff = in_worktree.diff()
    assert (diff.base, diff.added, [commit.subject for commit in diff.commits]) == ("main", 2, ["A"])
    assert [(file.path, file.uncommitted) for file in diff.files] == [("a", False), ("b", True)]
    assert " A\nuncommitted b\n\ndiff --git" in in_worktree.text()


@pytest.fixture
def with_baseline(project, tmp_path):
    """A session as 0.2.0 left it, after a person's edits and then the agent's."""
    sh(project, f"{edit(1, 'mine')}; echo mine > draft")
    tree = sh(project, "git rev-parse $(git stash create)^{tree}").strip()
    commit = sh(project, "git rev-parse HEAD").strip()
    began = (project / "draft").stat().st_ctime + 1e-6
    where = SessionDir(tmp_path / "state", "played")
    where.path.mkdir(parents=True)
    fields = (
        f'"folder": "{project}", "root": "{project}", "commit": "{commit}", "tree": "{tree}", "time": {began}'
    )
    (where.path / "baseline.json").write_text(f"{{{fields}}}")
    while time.time() < began + 0.02:  # the file system's clock is coarse
        time.sleep(0.005)
    sh(project, f"{edit(10, 'its')}; git commit -am Its; echo new > new")
    return where


def test_a_stored_baseline_still_gives_its_diff(project, with_baseline):
    with reading(with_baseline) as album:
        diff = diff_of(album.store, span_of(album, project), redactor_for(Settings(), project))
    assert [(file.path, file.added) for file in diff.files] == [("lines", 1), ("new", 1)]
    assert [commit.subject for commit in diff.commits] == ["Its"]


def test_a_session_with_a_baseline_goes_on_with_snapshots(with_baseline, play):
    session = play(goes_on=True)
    session.turn("echo z > z")
    assert session.lines() == ["-10", "+its", "+new", "+z"]


def test_a_turn_whose_snapshot_failed_hides_no_work(project, play):
    session = play()
    session.turn("echo a > a")
    session.number = 2
    session.recorder.begin(2, "00000002-turn")
    session.recorder.fail(2, "the disk is full")
    sh(project, "echo b > b")
    assert session.lines() == ["+a", "+b"]
    session.turn("echo c > c")
    assert session.lines() == ["+a", "+b", "+c"]
    with pytest.raises(CcwError, match="turn 2 is not known: the disk is full"):
        session.patch("2")


def test_reading_an_ended_session_writes_nothing_in_its_folder(in_worktree):
    in_worktree.turn("echo a > a")
    sh(in_worktree.folder, "echo b > b")
    stored = files_in(in_worktree.where.path)
    with reading(in_worktree.where) as in_worktree.album:
        assert (in_worktree.lines(), in_worktree.lines("1")) == (["+a", "+b"], ["+a"])
    assert files_in(in_worktree.where.path) == stored
