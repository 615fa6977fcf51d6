"""The work comes back on top of a fresh clone as it was, and local work is never overwritten."""

import random
import shutil

import pytest

from tests.support.commands import git, make_repository
from wrapper.base.errors import CcwError
from wrapper.workspace.snapshots import scanner

NAMES = ["a.txt", "b.txt", "dir/c d.txt", "dir/é\n.bin", "dir", "new"]


def act_at_random(machine, chance):
    path = machine.folder / chance.choice(NAMES)
    action = chance.choice(["write", "write", "delete", "link", "run", "stage", "commit", "branch"])
    is_free = not path.is_dir() and not path.parent.is_symlink() and not path.parent.is_file()
    if action in ("write", "link", "delete") and is_free:
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        if action == "write":
            path.write_bytes(chance.randbytes(20) + b"\r\n")
        elif action == "link":
            path.symlink_to("../elsewhere")
    elif action == "run" and path.is_file() and not path.is_symlink():
        path.chmod(0o755)
    elif action in ("stage", "commit"):
        machine.git("add", "-A")
        if action == "commit":
            machine.git("commit", "-q", "--allow-empty", "-m", "Go on")
    elif action == "branch":
        machine.git("checkout", "-q", "-B", f"work-{chance.randrange(2)}")


@pytest.mark.parametrize("seed", range(3))
def test_random_work_moves_to_a_fresh_clone_and_back(world, first, seed):
    chance = random.Random(seed)
    for _ in range(12):
        act_at_random(first, chance)
    first.save()
    second = world.machine("second").start()
    assert second.work() == first.work()
    for _ in range(12):
        act_at_random(second, chance)
    second.save()
    assert first.start().work() == second.work()


def test_a_disk_that_has_it_all_keeps_what_came_after_the_last_write(first):
    first.write("a.txt", "not saved\n")
    first.add_turn(1, "not saved")
    assert not first.start().backup.was_restored
    assert (first.folder / "a.txt").read_text() == "not saved\n"


def test_a_fresh_clone_beside_a_kept_state_folder_gets_the_work(world, first):
    first.write("a.txt", "ours\n")
    first.save()
    shutil.rmtree(first.folder)
    git(world.root, "clone", "-q", str(world.origin), str(first.folder))
    assert (first.start().folder / "a.txt").read_text() == "ours\n"


def test_a_clone_that_has_moved_on_is_put_back_to_the_work(world, first):
    first.commit("a.txt", "ours\n")
    first.save()
    (world.origin / "theirs.txt").write_text("theirs\n")
    git(world.origin, "add", ".")
    git(world.origin, "commit", "-m", "Go on")
    assert world.machine("second").start().work() == first.work()


def test_a_branch_that_the_agent_has_left_is_kept(world, first):
    first.git("checkout", "-qb", "fix")
    first.commit("a.txt", "fixed\n")
    first.git("checkout", "-q", "--detach", "main")
    first.save()
    second = world.machine("second").start()
    assert (second.git("show", "fix:a.txt"), second.work()) == ("fixed", first.work())


def test_a_worktree_takes_only_its_own_branches_from_machine_to_machine(world):
    first = world.machine_with_worktree("first").start()
    first.git("checkout", "-qb", "fix")
    first.commit("a.txt", "fixed\n")
    first.git("branch", "the-persons")
    first.git("checkout", "-q", "ccw/task")
    first.save()
    world.machine_with_worktree("second").start().save()
    third = world.machine("third").start()
    assert third.git("branch", "--format=%(refname:short)").split() == ["ccw/task", "fix", "main"]


def test_a_local_commit_that_another_branch_keeps_is_not_in_the_way(world, first):
    first.commit("a.txt", "ours\n")
    first.save()
    second = world.machine("second")
    second.commit("other.txt", "mine\n")
    second.git("branch", "mine")
    assert (second.start().work(), second.git("show", "mine:other.txt")) == (first.work(), "mine")


def test_a_shallow_clone_needs_only_its_own_commit(world):
    git(world.origin, "commit", "--allow-empty", "-m", "Go on")
    first = world.machine("first", "--depth=1").start()
    first.commit("a.txt", "ours\n")
    first.save()
    assert world.machine("second", "--depth=1").start().work() == first.work()


def test_a_project_with_no_remote_comes_whole(world):
    first = world.empty_machine("first")
    make_repository(first.folder)
    first.start().write("new.txt", "new\n")
    first.save()
    assert world.empty_machine("second").start().work() == first.work()


def test_commits_in_a_submodule_and_in_a_nested_repository_are_kept(world):
    library = make_repository(world.root / "library")
    local = ("-c", "protocol.file.allow=always")
    git(world.origin, *local, "submodule", "add", str(library), "lib")
    git(world.origin, "commit", "-m", "Add a library")
    first, second = world.machine("first"), world.machine("second")
    for machine in (first, second):
        machine.git(*local, "submodule", "update", "--init")
    first.start().write("lib/README", "Committed.\n")
    first.git("-C", "lib", "commit", "-qam", "Change it")
    first.write("lib/loose.txt", "loose\n")
    first.git("clone", "-q", str(library), "cloned")
    first.save()
    assert second.start().work() == first.work()
    for inner in ("lib", "cloned"):
        for question in (("log", "--format=%H"), ("status", "--porcelain")):
            assert second.git("-C", inner, *question) == first.git("-C", inner, *question)


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_contents_that_only_git_lfs_has_are_kept(world):
    first, second = world.machine("first"), world.machine("second")
    for machine in (first, second):
        machine.git("lfs", "install", "--local")
    first.start().commit(".gitattributes", "*.bin filter=lfs -text\n")
    first.commit("committed.bin", "one\n")
    first.write("loose.bin", "two\n")
    first.save()
    assert second.start().work() == first.work()


def test_a_file_that_is_too_large_is_named(world, first, monkeypatch):
    monkeypatch.setattr(scanner, "MAX_FILE_BYTES", 100)
    first.write("large.bin", "x" * 101)
    first.save()
    assert world.machine("second").start().backup.too_large == ["large.bin"]


def test_a_local_file_that_is_in_nobodys_way_stays(world, first):
    first.write("a.txt", "ours\n")
    first.save()
    second = world.machine("second")
    second.write("notes.txt", "mine\n")
    assert second.start().files() == first.files() | {"notes.txt": (b"mine\n", False)}


def edit(machine):
    machine.write("a.txt", "mine\n")


def edit_a_file_that_the_backup_left_alone(machine):
    machine.write("b.txt", "mine\n")


def commit(machine):
    machine.commit("other.txt", "mine\n")


def stage_and_undo(machine):
    machine.write("b.txt", "mine\n")
    machine.git("add", "b.txt")
    machine.write("b.txt", "b\n")


def ignore_a_file_in_the_way(machine):
    machine.write("new/build.log", "mine\n")


def link_a_folder_in_the_way(machine):
    (machine.folder / "dir").symlink_to(machine.root)


@pytest.mark.parametrize(
    ("do_local_work", "cause"),
    [
        (edit, "would overwrite .*a.txt"),
        (edit_a_file_that_the_backup_left_alone, "would overwrite .*b.txt"),
        (commit, "has the commit"),
        (stage_and_undo, "staged for b.txt"),
        (ignore_a_file_in_the_way, "would overwrite .*build.log"),
        (link_a_folder_in_the_way, "would overwrite .*dir"),
    ],
)
def test_local_work_that_the_backup_lacks_stops_the_restore(world, first, do_local_work, cause):
    for path in ("a.txt", "new", "dir/file"):
        first.write(path, "ours\n")
    first.save()
    second = world.machine("second")
    do_local_work(second)
    before = second.work()
    with pytest.raises(CcwError, match=cause):
        second.start()
    assert second.work() == before
    first.save()  # It has not been replaced.


def test_a_missing_base_commit_is_named_and_nothing_changes(world, first):
    first.commit("a.txt", "ours\n")
    first.save()
    second = world.empty_machine("second")
    with pytest.raises(CcwError, match=f"builds on the commit {git(world.origin, 'rev-parse', 'HEAD')}"):
        second.start()
    assert list(second.folder.iterdir()) == []


def test_saving_changes_nothing_that_git_shows(first):
    first.write("a.txt", "ours\n")
    before = (
        first.git("for-each-ref"),
        first.git("count-objects"),
        (first.folder / ".git/index").read_bytes(),
    )
    first.save()
    after = (
        first.git("for-each-ref"),
        first.git("count-objects"),
        (first.folder / ".git/index").read_bytes(),
    )
    assert after == before
