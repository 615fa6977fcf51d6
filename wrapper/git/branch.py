"""A folder's branch, read from git's files, because `ls` cannot afford a process for each session."""

import os
from pathlib import Path

_ON_BRANCH = "ref: refs/heads/"


def branch_of(folder: str) -> str:
    """Empty outside a repository, and when no branch is checked out."""
    if not (os.path.isabs(folder) and os.path.isdir(folder)):
        return ""
    while not os.path.exists(private := os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return ""
    try:
        if os.path.isfile(private):  # in a worktree or a submodule, it names the real place
            private = os.path.join(folder, _read(private).removeprefix("gitdir: "))
        head = _read(os.path.join(private, "HEAD"))
    except (OSError, ValueError):
        return ""
    if head == f"{_ON_BRANCH}.invalid":  # the repository keeps its refs in a reftable
        from wrapper.git.command import ask

        return ask(Path(folder), "branch", "--show-current")
    return head.removeprefix(_ON_BRANCH) if head.startswith(_ON_BRANCH) else ""


def _read(path: str) -> str:
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.readline(4096).strip()
