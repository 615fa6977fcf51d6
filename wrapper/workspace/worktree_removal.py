"""Removes a worktree. Every commit that would go with it is first put somewhere safe."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from wrapper.base.checkouts import linked_worktrees, shared_folder
from wrapper.base.errors import CcwError
from wrapper.workspace.git import ask, commit_of, git
from wrapper.workspace.repositories import (
    Unpushed,
    contents_of,
    in_repository,
    is_linked,
    is_repository,
    own_repositories,
    submodules_of,
    unsaved_in,
)
from wrapper.workspace.worktree import Worktree, branch_now, entry_of, free_branch
from wrapper.workspace.worktree_risks import unmerged

KEPT_FOLDER = "ccw-kept"


def remove(worktree: Worktree) -> list[str]:
    """Uncommitted files are discarded. Returns in words what is kept, and where."""
    try:
        return _remove(worktree)
    except OSError as error:
        raise CcwError(
            f"cannot remove {error.filename or worktree.path}: {error.strerror or error}"
        ) from None


def discard(worktree: Worktree, commit: str) -> None:
    """For a copy that nobody has worked in. Its branch goes too, if it is still at that commit."""
    for folder in filter(None, (worktree.path, entry_of(worktree))):
        _delete(folder)
    if commit_of(worktree.repository, f"refs/heads/{worktree.branch}") == commit:
        ask(worktree.repository, "branch", "--delete", "--force", worktree.branch)


def _remove(worktree: Worktree) -> list[str]:
    contents = contents_of(worktree.path)
    inner = [path for path in contents.checkouts if path != worktree.path and is_linked(path)]
    linked = [worktree, *(Worktree(path, shared_folder(path), worktree.branch) for path in inner)]
    entries = list(filter(None, map(entry_of, linked)))

    kept = []
    for each in linked:
        kept += _keep_detached_head(each) + keep_submodules(each)
    for repository, place in own_repositories(worktree.path, contents).items():
        if _has_work(repository, worktree):
            moved_to = _move_out(repository, place, worktree)
            kept.append(f"its repository {place.relative_to(worktree.path)} is kept in {moved_to}")

    # The files go first: while git has its entry, a removal that failed half way can be tried again.
    for folder in (worktree.path, *entries):
        _delete(folder)
    return _drop_branch(worktree) + kept


def _drop_branch(worktree: Worktree) -> list[str]:
    """It stays if it has commits of its own, or if someone gave it another name."""
    branch = branch_now(worktree)
    if branch == worktree.branch and not unmerged(worktree, {branch}, []):
        ask(worktree.repository, "branch", "--delete", "--force", branch)
    if commit_of(worktree.repository, f"refs/heads/{branch}"):
        return [f"its branch {branch} is kept"]
    return []


def _keep_detached_head(worktree: Worktree) -> list[str]:
    entry = entry_of(worktree)
    head = commit_of(worktree.repository, f"worktrees/{entry.name}/HEAD") if entry else ""
    if not head or not unmerged(worktree, set(), [head]):
        return []
    branch = free_branch(worktree.repository, f"{worktree.branch}-{head[:7]}")
    in_repository(worktree.repository, "branch", branch, head)
    return [f"its branch {branch} is kept"]


def keep_submodules(worktree: Worktree) -> list[str]:
    """A worktree has its own clone of each submodule. Its commits go to the main checkout's clone.

    After a merge, `git submodule update` finds them there.
    """
    entry = entry_of(worktree)
    if not entry:
        return []
    twins = {clone: worktree.repository / clone.relative_to(entry) for clone in submodules_of(entry)}
    work = {clone: unsaved_in(clone, twin) for clone, twin in twins.items()}
    work = {clone: unsaved for clone, unsaved in work.items() if unsaved.exists()}
    kept = []
    for clone, twin in twins.items():
        # A nested submodule's clone lies inside its parent's, so the parent's must be there too.
        if not is_repository(twin) and any(other.is_relative_to(clone) for other in work):
            _copy_clone(clone, twin)
        if clone in work:
            branches = _fetch(work[clone], clone, twin, worktree.branch)
            kept += [f"its submodule's branch {branch} is kept in {twin}" for branch in branches]
    return kept


def _copy_clone(clone: Path, twin: Path) -> None:
    def of_the_checkout(folder: str, _: list[str]) -> list[str]:
        return ["modules", "index"] if folder == str(clone) else []

    shutil.copytree(clone, twin, ignore=of_the_checkout, dirs_exist_ok=True)
    ask(Path("/"), "config", "--file", str(twin / "config"), "--unset", "core.worktree")


def fetch_from_clone(repository: Path, clone: Path, wanted: list[str]) -> None:
    """Both are git's own folders."""
    # Only version 2 of the protocol hands out a commit that no ref names.
    settings = ("-c", "protocol.version=2", "-c", "protocol.file.allow=always")
    options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--update-shallow", "--stdin")
    # The clone's settings name its checkout, which may have been deleted.
    sender = "--upload-pack=git --work-tree=. upload-pack"
    in_repository(
        repository, *settings, "fetch", sender, *options, str(clone), stdin="\n".join(wanted) + "\n"
    )


def _fetch(unsaved: Unpushed, clone: Path, twin: Path, stem: str) -> list[str]:
    """Returns the branches that it makes."""
    wanted = [*unsaved.tips, *(f"{commit}:refs/ccw/kept/{commit}" for commit in unsaved.left_behind)]
    fetch_from_clone(twin, clone, wanted)
    branches = []
    for commit, name in unsaved.tips.items():
        branch = free_branch(twin, stem if name == "HEAD" else f"{stem}-{name}")
        in_repository(twin, "branch", branch, commit)
        branches.append(branch)
    return branches


def _has_work(repository: Path, worktree: Worktree) -> bool:
    for other in linked_worktrees(repository):
        if other.exists() and not other.is_relative_to(worktree.path.resolve()):
            return True
    if unsaved_in(repository).tips:
        return True
    return any(unsaved_in(submodule).exists() for submodule in submodules_of(repository))


def _move_out(repository: Path, place: Path, worktree: Worktree) -> Path:
    """It becomes a bare repository, with all its branches and stashes, from which a person can clone."""
    if is_repository(worktree.repository):
        shelf = worktree.repository / KEPT_FOLDER
    else:
        shelf = worktree.path.with_name(f".{KEPT_FOLDER}")
    shelf.mkdir(exist_ok=True)
    name = f"{worktree.path.name}-{place.name.removesuffix('.git')}-"
    target = Path(tempfile.mkdtemp(prefix=name, suffix=".git", dir=shelf))
    target.rmdir()  # Only the unused name is wanted.
    shutil.move(repository, target)
    git(Path("/"), "config", "--file", str(target / "config"), "core.bare", "true")
    ask(target, "worktree", "repair")  # for its worktrees elsewhere
    return target


def _delete(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.exists():
        return
    # Some tools, such as Go, make the folders of their caches read-only.
    for parent, names, _ in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if not path.is_symlink():
                with contextlib.suppress(OSError):
                    path.chmod(0o700)
    shutil.rmtree(folder)
