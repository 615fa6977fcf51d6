"""A folder's branch, read from git's files, because `ls` cannot afford a process for each session."""

import os
from pathlib import Path

from wrapper.base.checkouts import checkout_of, private_folder

_ON_BRANCH = "ref: refs/heads/"


def branch_of(folder: str) -> str:
    """Empty outside a repository, and when no branch is checked out."""
    if not (os.path.isabs(folder) and os.path.isdir(folder) and (checkout := checkout_of(Path(folder)))):
        return ""
    try:
        head = (private_folder(checkout) / "HEAD").read_text("utf-8", errors="replace").strip()
    except (OSError, ValueError):
        return ""
    if head == f"{_ON_BRANCH}.invalid":  # the repository keeps its refs in a reftable
        from wrapper.workspace.git import ask

        return ask(checkout, "branch", "--show-current")
    return head.removeprefix(_ON_BRANCH) if head.startswith(_ON_BRANCH) else ""
