"""Makes an agent's worktree, and removes it when no work would be lost."""

import itertools
import shutil
from pathlib import Path
from typing import NamedTuple

from wrapper.base.errors import CcwError, SettingError
from wrapper.workspace.git import GitError, ask, commit_of, git


class Worktree(NamedTuple):
    path: Path
    repository: Path  # git's own folder, which all of its worktrees share
    branch: str


def add(folder: Path, path: Path, name: str) -> tuple[Worktree, Path]:
    """A new branch from the folder's commit. Also returns the folder's counterpart in the worktree."""
    try:
        within = git(folder, "rev-parse", "--show-prefix")
    except GitError as error:
        raise SettingError(f"--worktree needs a git repository ({error})") from None
    if not (commit := commit_of(folder, "HEAD")):
        raise SettingError("--worktree needs a commit to start from, and this repository has none yet")
    repository = (folder / git(folder, "rev-parse", "--git-common-dir")).resolve()
    # A branch that is called `ccw` leaves no room for any below it.
    stem = ("ccw-" if commit_of(folder, "refs/heads/ccw") else "ccw/") + name.replace(".", "-")
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    branch = next(branch for branch in names if not commit_of(folder, f"refs/heads/{branch}"))
    if path.exists():
        raise CcwError(f"{path} is left from an earlier session; move it away, or choose another name")
    path.parent.mkdir(0o700, exist_ok=True)
    # --force only takes over the entry of a worktree that was deleted by hand.
    git(folder, "worktree", "add", "--quiet", "--force", "-b", branch, str(path), commit)
    return Worktree(path, repository, branch), path / within if (path / within).is_dir() else path


def restore(worktree: Worktree) -> None:
    """Checks the branch out again, if its folder was deleted."""
    if not worktree.path.exists():
        worktree.path.parent.mkdir(0o700, exist_ok=True)
        ask(worktree.repository, "worktree", "remove", str(worktree.path))
        git(worktree.repository, "worktree", "add", "--quiet", str(worktree.path), worktree.branch)


def work_at_risk(worktree: Worktree) -> list[str]:
    """In words, what exists only in this worktree or on its branch."""
    risks, branches, tips = [], {worktree.branch}, []
    if worktree.path.exists():
        if not (worktree.path / ".git").exists():  # git would answer for a repository further up
            return ["files that git no longer knows as a worktree"]
        listed = git(
            worktree.path, "status", "--porcelain", "--untracked-files=all", "--ignore-submodules=none"
        )
        if changed := len(listed.splitlines()) + _hidden_edits(worktree.path):
            risks.append(f"{changed} uncommitted file{'s' * (changed > 1)}")
        branches.add(git(worktree.path, "branch", "--show-current"))
        tips.append(commit_of(worktree.path, "HEAD"))
    if commits := _unmerged(worktree, tips, branches):
        risks.append(f"{commits} unmerged commit{'s' * (commits > 1)}")
    return risks


def _hidden_edits(folder: Path) -> int:
    """`git status` passes over the files that are marked assume-unchanged or skip-worktree."""
    count = 0
    for entry in filter(None, git(folder, "ls-files", "-v", "--stage", "-z").split("\0")):
        facts, name = entry.split("\t", 1)
        tag, mode, stored, _ = facts.split()
        if (tag.islower() or tag == "S") and mode.startswith("100") and (folder / name).is_file():
            count += git(folder, "hash-object", "--", name) != stored
    return count


def remove(worktree: Worktree, *, force: bool) -> list[str]:
    """Returns the branches that are kept, since they have commits that no other has."""
    kept = [worktree.branch]
    if force:
        head = commit_of(worktree.path, "HEAD") if (worktree.path / ".git").exists() else ""
        if head and not git(worktree.repository, "for-each-ref", "--count=1", "--contains", head):
            kept.append(f"{worktree.branch}-{head[:7]}")  # a detached HEAD goes with the worktree
            git(worktree.repository, "branch", kept[-1], head)
        shutil.rmtree(worktree.path, ignore_errors=True)
    if worktree.path.exists():
        git(worktree.repository, "worktree", "remove", str(worktree.path))
    else:
        ask(worktree.repository, "worktree", "remove", "--force", "--force", str(worktree.path))
    if not _unmerged(worktree, [], {worktree.branch}):
        ask(worktree.repository, "branch", "--delete", "--force", worktree.branch)
    return [branch for branch in kept if commit_of(worktree.repository, f"refs/heads/{branch}")]


def _unmerged(worktree: Worktree, tips: list[str], own: set[str]) -> int:
    """How many commits of the branch and the tips are on no other branch, here or at a remote."""
    tips = list(filter(None, [*tips, commit_of(worktree.repository, f"refs/heads/{worktree.branch}")]))
    if not tips:
        return 0
    local = [f"--exclude={branch}" for branch in own if branch]
    remote = [f"--exclude=*/{branch}" for branch in own if branch]
    others = [*local, "--branches", *remote, "--remotes"]
    return int(git(worktree.repository, "rev-list", "--count", *tips, "--not", *others, "--"))
