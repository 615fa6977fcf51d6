import sys

import pytest

from tests.support.commands import make_repository
from tests.support.turns_in_git import Played, files_in, sh
from wrapper.protocol.changes import Work
from wrapper.workspace import lookout, readiness, verdicts
from wrapper.workspace.snapshots.album import Album
from wrapper.workspace.snapshots.ledger import CheckVerdict

COMMIT = "git add -A && git commit -qm more"
with_notices = pytest.mark.skipif(sys.platform != "linux", reason="only Linux gives notices")


class Branched:
    """A session in a worktree of `main`."""

    def __init__(self, root, prepare="true"):
        self.main = root / "main"
        self.main.mkdir()
        make_repository(self.main)
        sh(self.main, f"seq 20 > a; echo b > b; echo build/ > .gitignore; {prepare}; {COMMIT}")
        self.folder = root / "tree"
        sh(self.main, "git worktree add -qb agent ../tree")
        sh(self.folder, "git -c protocol.file.allow=always submodule -q update --init")
        self.played = Played(self.folder, root / "state")
        self.played.where.write_recipe({"base": "main"})
        self.played.where.write_card({"folder": str(self.folder)})
        self.lookout = lookout.Lookout(self.played.album, self.folder)
        self.lookout.look()

    def work(self):
        """A running session and an ended one must agree, with and without what the other has found."""
        ended = readiness.work_of_ended(self.played.where)
        (self.played.where.snapshots / "work/findings.json").unlink(missing_ok=True)
        assert self.lookout.look() == ended == readiness.work_of_ended(self.played.where)
        return ended

    def check(self, passed):
        tree = verdicts.files_now(self.played.album, self.folder)
        verdicts.keep(self.played.album, f"{self.played.number:08}-turn", CheckVerdict(passed, [tree]))


@pytest.fixture
def branched(tmp_path):
    made = Branched(tmp_path)
    yield made
    made.lookout.close()


def test_commits_and_uncommitted_files_are_counted(branched):
    assert branched.work() == Work("main", 0, 0, [], None)
    sh(branched.folder, f"echo 1 > c; {COMMIT}; rm b; mkdir -p d/e build; touch d/e/f 'd/g h' build/x")
    assert branched.work() == Work("main", 1, 3, [], None)


def test_merged_commits_no_longer_count(branched):
    sh(branched.folder, f"echo 1 > c; {COMMIT}")
    assert branched.work().commits == 1
    sh(branched.main, "git merge -q agent")
    assert branched.work().commits == 0


@pytest.mark.parametrize("then", [COMMIT, "true"])
def test_a_conflict_shows_once_the_base_has_moved_and_goes_with_its_cause(branched, then):
    sh(branched.folder, f"echo ours > b; echo 21 >> a; echo ours > 'né w'; {then}")
    assert branched.work().conflicts == []
    sh(branched.main, f"echo theirs > b; (echo 0; seq 20) > a; echo theirs > 'né w'; {COMMIT}")
    assert branched.work().conflicts == ["b", "né w"]
    sh(branched.folder, "echo theirs > b")
    assert branched.work().conflicts == ["né w"]


def test_a_base_that_moves_needs_no_new_snapshot(branched, monkeypatch):
    sh(branched.main, f"echo 1 > c; {COMMIT}")
    sh(branched.folder, "echo ours > b")
    assert branched.lookout.look().conflicts == []
    monkeypatch.delattr(Album, "take")
    sh(branched.main, f"echo theirs > b; {COMMIT}")
    assert readiness.work_of_ended(branched.played.where).conflicts == ["b"]


def test_a_file_against_a_folder_is_named_as_it_is(branched):
    sh(branched.folder, "echo ours > c")
    sh(branched.main, f"mkdir c; echo theirs > c/d; {COMMIT}")
    assert branched.work().conflicts == ["c"]


def test_an_unfinished_merge_has_conflicts_until_they_are_solved(branched):
    sh(branched.main, f"echo theirs > b; {COMMIT}")
    sh(branched.folder, f"echo ours > b; {COMMIT}; ! git merge -q main")
    assert branched.work().conflicts == ["b"]
    sh(branched.folder, "echo both > b; git add b")
    assert branched.work().conflicts == []


def test_attributes_apply_and_nothing_runs_or_is_written(branched):
    sh(branched.folder, "printf 'a merge=union\nb merge=own\n' > .gitattributes; echo ours | tee -a a b")
    sh(branched.main, f"echo theirs | tee -a a b; {COMMIT}; git config merge.own.driver 'touch ran'")
    hook = ".git/hooks/post-index-change"
    sh(branched.main, f"mkdir -p .git/hooks; printf '#!/bin/sh\ntouch ran' > {hook}; chmod +x {hook}")
    before = files_in(branched.main / ".git"), files_in(branched.folder)
    assert branched.work().conflicts == ["b"]
    assert (files_in(branched.main / ".git"), files_in(branched.folder)) == before


def test_a_submodule_that_the_base_has_moved_is_no_conflict(tmp_path):
    (tmp_path / "inner").mkdir()
    make_repository(tmp_path / "inner")
    branched = Branched(tmp_path, "git -c protocol.file.allow=always submodule -q add ../inner inner")
    sh(branched.main / "inner", "git -c user.name=a -c user.email=a@b commit -qm more --allow-empty")
    sh(branched.main, f"echo theirs > b; {COMMIT}")
    sh(branched.folder, "echo ours > b; echo new > inner/new")
    assert branched.work() == Work("main", 0, 2, ["b"], None)


@pytest.mark.parametrize("passed", [True, False])
def test_a_verdict_holds_for_the_checked_files_only(branched, passed):
    branched.played.turn("echo 1 > b")
    branched.check(passed)
    assert branched.work().verified is passed
    sh(branched.folder, "echo 2 > b")
    assert branched.work().verified is None
    sh(branched.folder, f"echo 1 > b; {COMMIT}")
    assert branched.work().verified is passed


def test_without_a_worktree_only_the_agents_commits_count(tmp_path):
    make_repository(tmp_path)
    played = Played(tmp_path, tmp_path / "state")
    played.where.write_card({"folder": str(tmp_path)})
    played.turn("echo 1 > a; git add a; git commit -qm agent")
    sh(tmp_path, "git commit -qm person --allow-empty; touch b")
    assert readiness.work_of_ended(played.where) == Work("", 1, 1, [], None)


def test_a_folder_that_is_gone_has_no_work(branched):
    sh(branched.main, "rm -rf ../tree")
    assert branched.work() is None


@with_notices
def test_the_files_are_not_read_again_while_only_ignored_ones_and_the_base_change(branched, monkeypatch):
    sh(branched.folder, "mkdir build; echo ours > b")
    branched.lookout.look()
    monkeypatch.delattr(lookout, "status_of")
    sh(branched.folder, "touch build/x")
    assert not branched.lookout.has_notices()
    sh(branched.main, f"echo theirs > b; {COMMIT}")
    assert branched.lookout.has_notices()
    assert branched.lookout.look().conflicts == ["b"]


@with_notices
@pytest.mark.parametrize("first", ["mkdir -p x/build", "mkdir -p y/build; mv y x"])
def test_a_folder_that_is_no_longer_ignored_is_watched(branched, first):
    for script in (first, ": > .gitignore", "touch x/build/new"):
        sh(branched.folder, script)
        work = branched.work()
    assert work.uncommitted == 2


@with_notices
def test_with_too_few_watches_it_looks_every_time(branched, monkeypatch):
    monkeypatch.setattr("wrapper.workspace.checkout_notices.SHARE_OF_WATCHES", 0)
    for count, script in enumerate(("mkdir x; touch x/1", "touch x/2"), 1):
        sh(branched.folder, script)
        assert branched.work().uncommitted == count
    assert branched.lookout.descriptor is None
