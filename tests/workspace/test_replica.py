import pytest

from tests.support.commands import make_repository
from tests.support.turns_in_git import files_in, sh
from wrapper.base.errors import CcwError
from wrapper.workspace import worktree_checkout
from wrapper.workspace.replica import CheckoutState, Replica
from wrapper.workspace.snapshots import scanner, standing
from wrapper.workspace.snapshots.album import reading

# The commit, the index with its conflicts, and what is not committed, of every repository.
GITS_VIEW = """
for git in $(find . -name .git | sort); do (
    cd $(dirname $git); echo $git
    git rev-parse -q --verify HEAD || true; git rev-parse -q --verify MERGE_HEAD || true
    git ls-files --stage; git status --porcelain
); done
"""
LATER = "echo later > README; echo later > later; git add -A; git commit -qm Later"
CONFLICT = (
    "git switch -qc side; echo side > README; echo side > added; git add .; git commit -qm Side; "
    "git switch -q main; echo main > README; git commit -qam Main; "
)


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def replicate(tmp_path, warnings):
    def replicate(session, turn="1"):
        with reading(session.where) as album:
            record = album.ledger.find(turn)
            state = CheckoutState(record.after, record.standings)
            state.check(session.folder)
            worktree = worktree_checkout.plan(session.folder, tmp_path / "copy", "copy").worktree
            worktree_checkout.add(worktree, state.commit)
            Replica(state, album.store, worktree, warnings.append).make()
        return worktree.path

    return replicate


@pytest.fixture
def with_submodule(project, tmp_path):
    make_repository(tmp_path / "library", **{"lib.py": "one\n"})
    sh(project, "git submodule -q add ../library lib; git commit -qm 'Add the library'")


def state_of(folder):
    return files_in(folder), sh(folder, GITS_VIEW)


@pytest.mark.parametrize(
    "work",
    [
        "true",
        "echo one >> README; git commit -qam One; echo two >> README; echo new > new; rm lines",
        "git mv lines moved; echo staged > README; git add README; echo unstaged > README",
        "git rm -q --cached lines; chmod +x README; ln -s README link; printf '\\0\\1' > 'odd name'",
        "echo x > \"$(printf 'caf\\351')\"; git add .",
        "rm lines; mkdir lines; echo inside > lines/file",
        "echo '*.log' > .gitignore; echo kept > kept.log; git add -f kept.log",
        "git switch -q --detach; echo one > README; git commit -qam Detached",
        CONFLICT + "git merge -q side || true",
        "git init -q inner; cd inner; echo a > a; git add a; git commit -qm A; echo b > b",
    ],
)
def test_a_replica_is_as_the_checkout_was_after_the_turn(project, play, replicate, warnings, work):
    session = play()
    session.turn(work)
    then = state_of(project)
    session.turn(LATER)
    now = state_of(project)
    assert state_of(replicate(session)) == then
    assert (state_of(project), warnings) == (now, [])


@pytest.mark.parametrize(
    "work",
    [
        "cd lib; echo two > lib.py; git commit -qam Two; echo three > lib.py; echo new > new; git add new",
        "cd lib; git switch -qc fix; echo two > lib.py; git commit -qam Two; cd ..; git commit -qam Bump",
        "git rm -q lib",
        "git submodule -q add ../library second",
    ],
)
def test_a_submodule_is_as_it_was(project, with_submodule, play, replicate, warnings, work):
    session = play()
    session.turn(work)
    then = state_of(project)
    session.turn(f"test ! -d lib || (cd lib; {LATER}); {LATER}")
    assert (state_of(replicate(session)), warnings) == (then, [])


def test_a_submodule_that_the_source_did_without_is_checked_out(project, with_submodule, play, replicate):
    sh(project, "git submodule -q deinit lib")
    session = play()
    session.turn("true")
    copy = replicate(session)
    assert ((copy / "lib/lib.py").read_text(), sh(copy, "git status --porcelain")) == ("one\n", "")


def test_a_turn_without_a_tool_has_the_files_of_its_own_time(project, play, replicate):
    session = play()
    session.turn("echo agent > README")
    sh(project, "echo person > README; git commit -qam Mine")
    then = state_of(project)
    session.talk()
    session.turn(LATER)
    assert state_of(replicate(session, "2")) == then


def test_a_large_file_is_copied_if_it_has_not_changed(project, play, replicate, warnings, monkeypatch):
    monkeypatch.setattr(scanner, "MAX_FILE_BYTES", 100)
    session = play()
    session.turn("seq 1000 > same; seq 1000 > changed")
    session.turn("seq 2000 > changed")
    copy = replicate(session)
    assert ((copy / "same").read_text(), (copy / "changed").exists()) == (
        (project / "same").read_text(),
        False,
    )
    assert [warning.partition(":")[0] for warning in warnings] == ["changed is not as it was"]


def test_too_many_staged_files_come_unstaged(play, replicate, warnings, monkeypatch):
    monkeypatch.setattr(standing, "MAX_STAGED_FILES", 1)
    session = play()
    session.turn("echo a > a; echo b > b; git add .")
    assert sh(replicate(session), "git status --porcelain") == "?? a\n?? b\n"
    assert "files were staged" in warnings[0]


@pytest.mark.parametrize(
    ("work", "later", "reason"),
    [
        (CONFLICT + "git rebase -q side || true", "git rebase --abort", "in the middle of a rebase"),
        ("git switch -q --orphan empty", "git switch -q main", "no commit yet"),
        (
            "git commit -q --allow-empty -m Gone",
            "git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now",
            "it was at the commit",
        ),
    ],
)
def test_what_cannot_be_brought_back_is_refused(project, play, replicate, work, later, reason):
    session = play()
    session.turn(work)
    sh(project, later)
    with pytest.raises(CcwError, match=reason):
        replicate(session)
