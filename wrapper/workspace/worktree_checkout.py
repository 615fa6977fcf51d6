"""Checks an agent's worktree out, with its submodules and the ignored files that it needs."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from wrapper.base.checkouts import checkout_of
from wrapper.base.errors import CcwError, SettingError
from wrapper.workspace.git import GitError, ask, commit_of, git
from wrapper.workspace.repositories import is_repository
from wrapper.workspace.submodules import check_out_submodules
from wrapper.workspace.worktree import Worktree, branch_now, entry_of, free_branch, link
from wrapper.workspace.worktree_removal import keep_submodules

INCLUDE_FILE = ".worktreeinclude"


class Plan(NamedTuple):
    worktree: Worktree
    within: str  # the person's folder, from the root of their checkout


def plan(folder: Path, path: Path, name: str, base: str = "") -> Plan:
    """Changes nothing, so that the plan can be recorded before there is anything to clear up."""
    try:
        within = git(folder, "rev-parse", "--show-prefix")
    except GitError as error:
        raise SettingError(f"--worktree needs a git repository ({error})") from None
    if base and (base.startswith("-") or not commit_of(folder, base)):
        raise SettingError(f"--base: this repository has no branch, tag or commit called {base!r}")
    if not base and not commit_of(folder, "HEAD"):
        raise SettingError("--worktree needs a commit to start from, and this repository has none yet")
    if path.exists():
        raise CcwError(f"{path} is left from an earlier session; move it away, or choose another name")
    repository = (folder / git(folder, "rev-parse", "--git-common-dir")).resolve()
    branch = free_branch(repository, f"ccw/{name.replace('.', '-')}")
    return Plan(Worktree(path, repository, branch, _lasting_name(folder, base or "HEAD")), within)


def _lasting_name(folder: Path, ref: str) -> str:
    """In the worktree, `HEAD` and `@{upstream}` would mean something else."""
    name = ask(folder, "rev-parse", "--verify", "--abbrev-ref", ref)
    return commit_of(folder, ref) if name in ("", "HEAD") else name


def add(worktree: Worktree, commit: str = "") -> None:
    """At its base, unless a commit is given. If this fails, `remove` clears up what it made."""
    worktree.path.parent.mkdir(0o700, exist_ok=True)
    if not commit:
        commit = commit_of(worktree.repository, worktree.base) or "HEAD"  # The base may have been deleted.
    _add(worktree, "-b", worktree.branch, str(worktree.path), commit)


def _add(worktree: Worktree, *arguments: str) -> None:
    # A relative `core.hooksPath` starts at the checkout that git is run in.
    is_bare = worktree.repository.name != ".git"
    folder = worktree.repository if is_bare else worktree.repository.parent
    try:
        git(folder, "worktree", "add", "--quiet", *arguments)
    except GitError as error:
        # git removes a checkout that failed, and keeps one whose hook did. It does not say which.
        what = "the post-checkout hook" if worktree.path.exists() else "the worktree's checkout"
        raise GitError(f"{what} failed ({error})") from None


def restore(worktree: Worktree, warn: Callable[[str], None]) -> None:
    """Checks a worktree out again whose folder was deleted."""
    if not is_repository(worktree.repository):
        raise CcwError(f"the repository {worktree.repository} is gone; if it has moved, run this in it")
    try:
        if entry := entry_of(worktree):
            # git still has its HEAD and its index, and so whatever was checked out or staged.
            keep_submodules(worktree)
            worktree.path.mkdir(parents=True)
            link(worktree.path, entry)
            git(worktree.path, "checkout-index", "--all", "--index")
        elif branch := branch_now(worktree):
            _add(worktree, str(worktree.path), branch)
        else:
            add(worktree)
            base = worktree.base or "HEAD"
            warn(f"the branch {worktree.branch} was deleted, so it starts again from {base}")
    except BaseException:
        shutil.rmtree(worktree.path, ignore_errors=True)  # Half a checkout would pass for a whole one.
        raise


def furnish(worktree: Worktree, origin: Path, warn: Callable[[str], None]) -> None:
    """Adds what `git worktree add` leaves out. `origin` is the person's folder. It can be run again."""
    check_out_submodules(worktree.path, worktree.repository, warn)
    if source := checkout_of(origin):
        _copy_included(source, worktree.path)


def _copy_included(source: Path, target: Path) -> None:
    """Copies the files that `.worktreeinclude` names and git ignores. It has the syntax of `.gitignore`."""
    if not (source / INCLUDE_FILE).is_file():
        return
    named = git(source, "ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE_FILE}")
    ignored = git(source, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    ignored_paths = {name.removesuffix("/") for name in ignored.split("\0")}
    for name in named.split("\0"):
        # A name that ends in a slash is another repository, or another agent's worktree.
        if not name or name.endswith("/"):
            continue
        if not ignored_paths.isdisjoint(map(str, [name, *Path(name).parents])):
            _copy(source / name, target / name, target)


def _copy(file: Path, copy: Path, root: Path) -> None:
    # The base may track a file of that name, or a link that leads out of the worktree.
    if os.path.lexists(copy) or not copy.parent.resolve().is_relative_to(root.resolve()):
        return
    try:
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, copy, follow_symlinks=False)
    except OSError as error:
        raise CcwError(f"{INCLUDE_FILE}: cannot copy {file}: {error.strerror or error}") from None
