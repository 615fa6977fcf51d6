"""A patch gives a submodule's commit where a later step can commit that, and otherwise its files."""

import shutil

import pytest

from tests.support.turns_in_git import apply, files_in, sh
from wrapper.base.errors import CcwError
from wrapper.cli.commands.patch import has_a_submodules_commit

BUMP = "git -C lib checkout origin/main"


@pytest.fixture(autouse=True)
def library(project, tmp_path):
    """The submodule `lib` is one commit behind its remote."""
    commits = "echo 1 > code; git add .; git commit -m One; echo 2 > code; git commit -am Two"
    sh(tmp_path, f"git init library; cd library; {commits}")
    sh(project, "git submodule add ../library lib; git -C lib checkout HEAD~; git commit -am Library")


def tree_in_a_clone(project, patch):
    (project.parent / "fix.patch").write_bytes(patch)
    sh(project.parent, f"git clone --branch before './{project.name}' clone")
    return sh(project.parent / "clone", "git apply --index ../fix.patch; git write-tree")


@pytest.mark.parametrize(
    ("before", "script"),
    [
        ("true", BUMP),
        ("true", f"{BUMP}; echo 11 >> lines; git commit -am Bump"),
        ("git submodule deinit lib", f"git submodule update --init; {BUMP}"),
        ("true", "git submodule add ../library other"),
        ("true", "git rm lib"),
        ("true", "git mv lib moved"),
    ],
    ids=["bumped", "committed", "checked out first", "added", "removed", "renamed"],
)
def test_a_clone_can_commit_the_same_tree(project, play, before, script):
    sh(project, f"git branch before; {before}")
    session = play()
    session.turn(script)
    assert tree_in_a_clone(project, session.patch("1")) == sh(project, "git add -A; git write-tree")


@pytest.mark.parametrize(
    ("script", "needs_the_index"),
    [(BUMP, True), ("git rm lib", True), ("echo 'new file mode 160000' > lib/code", False)],
)
def test_a_patch_that_needs_the_index_is_told_apart(play, script, needs_the_index):
    session = play()
    session.turn(script)
    assert has_a_submodules_commit(session.patch("1")) == needs_the_index


def test_a_worktrees_whole_patch_has_the_commit(project, play):
    sh(project, "git branch before")
    session = play()
    session.where.write_recipe({"branch": "main", "base": "before"})
    session.turn(f"{BUMP}; git commit -am Bump")
    assert tree_in_a_clone(project, session.patch()) == sh(project, "git write-tree")


@pytest.mark.parametrize(
    "script",
    ["echo 3 > lib/new", f"{BUMP}; echo 3 > lib/new", "cd lib; echo 3 > code; git commit -am Three"],
    ids=["edited", "bumped and edited", "not pushed"],
)
def test_work_that_no_remote_has_comes_as_files(project, tmp_path, play, script):
    copy = shutil.copytree(project, tmp_path / "copy")
    session = play()
    session.turn(script)
    assert apply(session.patch(), copy) == ""
    assert files_in(copy) == files_in(project)


def test_a_new_submodule_with_such_work_is_refused(play):
    session = play()
    session.turn("git submodule add ../library other; echo 3 > other/new")
    with pytest.raises(CcwError, match="the new submodule other has files or commits that its remote lacks"):
        session.patch()


@pytest.mark.parametrize("person", [BUMP, "git submodule add ../library other", "git rm lib"])
def test_what_a_person_does_to_a_submodule_is_left_out(project, play, person):
    session = play()
    session.turn("true")
    sh(project, person)
    session.turn("true")
    assert session.patch() == b""
