"""The worktrees that claude makes itself, for its `--worktree` or when the model asks for one."""

from pathlib import Path
from typing import NamedTuple

_PLACE = (".claude", "worktrees")


class OwnWorktree(NamedTuple):
    path: Path
    checkout: Path  # the one that it lies in
    branch: str


def made_from(launched_in: Path, working_in: Path) -> OwnWorktree | None:
    """None if claude works elsewhere, or was launched in that worktree, which is then someone else's."""
    for path in (working_in, *working_in.parents):
        if path.parts[-3:-1] == _PLACE and not launched_in.is_relative_to(path):
            return OwnWorktree(path, path.parents[2], f"worktree-{path.name}")
    return None


def is_own_lock(reason: str) -> bool:
    """claude locks its worktree, and leaves it locked when it exits."""
    return reason.startswith("claude ")
