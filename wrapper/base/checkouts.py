"""Finds the checkouts of a git repository from its files, without running git."""

import contextlib
from collections.abc import Iterator
from pathlib import Path


def checkout_of(folder: Path) -> Path | None:
    return next((place for place in (folder, *folder.parents) if (place / ".git").exists()), None)


def shared_folder(checkout: Path) -> Path:
    """The `.git` that all the worktrees of this checkout's repository share."""
    try:
        private = checkout / (checkout / ".git").read_text().removeprefix("gitdir:").strip()
        return (private / (private / "commondir").read_text().strip()).resolve()
    except (OSError, ValueError):  # `.git` is a folder, or belongs to a submodule
        return checkout / ".git"


def main_checkout(folder: Path) -> Path:
    """The root of the folder's repository, also from a linked worktree. Outside one, the folder itself."""
    shared = shared_folder(checkout_of(folder) or folder)
    return shared.parent if shared.name == ".git" else shared


def linked_worktrees(shared: Path) -> Iterator[Path]:
    for link in sorted(shared.glob("worktrees/*/gitdir")):
        with contextlib.suppress(OSError, ValueError):
            yield (link.parent / link.read_text().strip()).resolve().parent
