"""Git LFS contents come back to the repository that had them, and to no other."""

import shutil

import pytest

from tests.support.commands import git, make_repository

pytestmark = pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")

ATTRIBUTES = "*.bin filter=lfs -text\n"


def held_by(repository):
    return {path.read_text() for path in repository.glob(".git/lfs/objects/*/*/*")}


def test_a_nested_repository_keeps_its_own_contents(world):
    library = make_repository(world.root / "library")
    first, second = world.machine("first"), world.machine("second")
    for machine in (first, second):
        machine.git("clone", "-q", str(library), "inner")
        machine.git("lfs", "install", "--local")
        git(machine.folder / "inner", "lfs", "install", "--local")
    first.start().write(".gitattributes", ATTRIBUTES)
    first.write("outer.bin", "outer\n")
    first.write("inner/.gitattributes", ATTRIBUTES)
    first.write("inner/committed.bin", "committed\n")
    first.git("-C", "inner", "add", ".")
    first.git("-C", "inner", "commit", "-qm", "Add a large file")
    first.write("inner/committed.bin", "changed\n")
    first.save()

    assert second.start().files() == first.files()
    assert "committed\n" not in held_by(second.folder)
    assert "outer\n" not in held_by(second.folder / "inner")
    second.git("-C", "inner", "checkout", "committed.bin")
    assert (second.folder / "inner/committed.bin").read_text() == "committed\n"
