"""Says what work would be lost with a worktree, wherever in it that work is."""

from pathlib import Path

from wrapper.base.checkouts import linked_worktrees, private_folder, shared_folder
from wrapper.workspace.git import commit_of, git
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
from wrapper.workspace.worktree import Worktree, branch_now, entry_of

SUBMODULE_MODE = "160000"


def work_at_risk(worktree: Worktree) -> list[str]:
    """In words, what exists only in this worktree or on its branch."""
    if not worktree.path.exists():
        return _committed_work(worktree) if is_repository(worktree.repository) else []
    if not is_repository(worktree.repository):
        return [f"files that cannot be checked (run this in the repository that was {worktree.repository})"]
    if not (worktree.path / ".git").is_file() or not private_folder(worktree.path).exists():
        return ["files that git no longer knows as a worktree"]

    risks = _counted(_uncommitted(worktree.path), "uncommitted file") + _committed_work(worktree)
    contents = contents_of(worktree.path)
    for checkout in contents.checkouts[1:]:
        risks += _placed(_work_in(checkout), checkout.relative_to(worktree.path))
    for repository, place in own_repositories(worktree.path, contents).items():
        found = _unsaved(unsaved_in(repository)) + _submodule_work(repository, None)
        outside = [path for path in linked_worktrees(repository) if path.exists()]
        outside = [path for path in outside if not path.is_relative_to(worktree.path.resolve())]
        found += [f"the repository of {path}" for path in outside]
        risks += _placed(found, place.relative_to(worktree.path))
    return risks


def _work_in(checkout: Path) -> list[str]:
    """For a checkout inside the worktree."""
    if not private_folder(checkout).exists():
        return ["files that git no longer knows as a worktree"]
    risks = _counted(_uncommitted(checkout), "uncommitted file")
    if is_linked(checkout):
        risks += _committed_work(Worktree(checkout, shared_folder(checkout), ""))
    return risks


def _committed_work(worktree: Worktree) -> list[str]:
    tips: list[str] = []
    branches = {branch_now(worktree)} if worktree.branch else set()
    in_submodules = []
    if entry := entry_of(worktree):
        branches.add(in_repository(entry, "branch", "--show-current"))
        tips.append(commit_of(worktree.repository, f"worktrees/{entry.name}/HEAD"))
        in_submodules = _submodule_work(entry, worktree.repository)
    return _counted(unmerged(worktree, branches, tips), "unmerged commit") + in_submodules


def _submodule_work(private: Path, shared: Path | None) -> list[str]:
    risks = []
    for submodule in submodules_of(private):
        twin = shared / submodule.relative_to(private) if shared else None
        name = str(submodule.relative_to(private / "modules")).replace("/modules/", "/")
        risks += _placed(_unsaved(unsaved_in(submodule, twin)), f"the submodule {name}")
    return risks


def unmerged(worktree: Worktree, branches: set[str], tips: list[str]) -> int:
    """How many commits of the branches and the tips are on no other branch, here or at a remote."""
    repository = worktree.repository
    branches = branches - {""}
    tips = [*tips, *(commit_of(repository, f"refs/heads/{branch}") for branch in branches)]
    if not any(tips):
        return 0
    local = [f"--exclude={branch}" for branch in branches]
    remote = [f"--exclude=*/{branch}" for branch in branches]
    others = [*local, "--branches", *remote, "--remotes"]
    # The base can be a tag, or a commit on no branch. What it has is not the agent's work.
    if worktree.base and worktree.base not in branches:
        others += filter(None, [commit_of(repository, worktree.base)])
    return int(in_repository(repository, "rev-list", "--count", *filter(None, tips), "--not", *others, "--"))


def _uncommitted(checkout: Path) -> int:
    # Each submodule is a checkout that gets its own turn.
    listed = git(checkout, "status", "--porcelain", "--untracked-files=all", "--ignore-submodules=dirty")
    return len(listed.splitlines()) + _hidden_edits(checkout)


def _hidden_edits(checkout: Path) -> int:
    """What `git status` passes over."""
    count = 0
    for entry in filter(None, git(checkout, "ls-files", "-v", "--stage", "-z").split("\0")):
        facts, name = entry.split("\t", 1)
        tag, mode, stored, _ = facts.split()
        is_assumed_unchanged = tag.islower() or tag == "S"
        if mode == SUBMODULE_MODE and not (checkout / name / ".git").exists():
            count += sum(path.is_file() for path in (checkout / name).rglob("*"))
        elif is_assumed_unchanged and mode.startswith("100") and (checkout / name).is_file():
            count += git(checkout, "hash-object", "--", name) != stored
    return count


def _unsaved(unsaved: Unpushed) -> list[str]:
    return _counted(unsaved.commits, "unpushed commit") + _counted(unsaved.stashes, "stashed change")


def _counted(count: int, thing: str) -> list[str]:
    if not count:
        return []
    return [f"1 {thing}" if count == 1 else f"{count} {thing}s"]


def _placed(risks: list[str], place: Path | str) -> list[str]:
    return [f"{risk} in {place}" for risk in risks]
