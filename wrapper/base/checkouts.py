"""Finds the checkouts of a git repository from its files, without running git."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path


def checkout_of(folder: Path) -> Path | None:
    return next((place for place in (folder, *folder.parents) if os.path.exists(place / ".git")), None)


def private_folder(checkout: Path) -> Path:
    """Where git keeps this checkout's HEAD. In a worktree or a submodule, `.git` is a file that names it."""
    link = checkout / ".git"
    return checkout / link.read_text().removeprefix("gitdir:").strip() if link.is_file() else link


def shared_folder(checkout: Path) -> Path:
    """The `.git` that all the worktrees of this checkout's repository share."""
    try:
        private = private_folder(checkout)
        return (private / (private / "commondir").read_text().strip()).resolve()
    except (OSError, ValueError):  # it is the main checkout, or a submodule
        return checkout / ".git"


def main_checkout(folder: Path) -> Path:
    """The root of the folder's repository, also from a linked worktree. Outside one, the folder itself."""
    shared = shared_folder(checkout_of(folder) or folder)
    return shared.parent if shared.name == ".git" else shared


def linked_worktrees(shared: Path) -> Iterator[Path]:
    for link in sorted(shared.glob("worktrees/*/gitdir")):
        with contextlib.suppress(OSError, ValueError):
            yield (link.parent / link.read_text().strip()).resolve().parent
