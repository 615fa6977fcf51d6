"""What git holds of a checkout beside its files: the commit, an unfinished merge, and what is staged."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from wrapper.base.checkouts import private_folder
from wrapper.workspace.git import ask
from wrapper.workspace.snapshots.arrivals import position_of
from wrapper.workspace.snapshots.store import quiet_git
from wrapper.workspace.snapshots.trees import index_lines, read_raw

MAX_STAGED_FILES = 2000  # Each turn's record repeats them.
_REBASE_FOLDERS = ("rebase-merge", "rebase-apply")


class Standing(Struct, frozen=True, omit_defaults=True):
    heads: list[str] = []  # HEAD, and what an unfinished merge brings. Empty before the first commit.
    branch: str = ""
    is_rebasing: bool = False
    # The input with which `git update-index -z --index-info` leads from HEAD to the index.
    staged: str | None = ""  # None if it is past the limit


def standings_of(root: Path, repositories: Iterable[str]) -> dict[str, Standing]:
    """By each repository's path in the working tree."""
    return {path: _standing_of(root / path) for path in repositories}


def _standing_of(checkout: Path) -> Standing:
    heads = position_of(checkout).heads
    return Standing(
        heads=heads,
        branch=ask(checkout, "branch", "--show-current"),
        is_rebasing=any((private_folder(checkout) / name).exists() for name in _REBASE_FOLDERS),
        staged=_staged(checkout, heads[0]) if heads else "",
    )


def _staged(checkout: Path, head: str) -> str | None:
    options = ("--cached", "-z", "--raw", "--ita-invisible-in-index", "--ignore-submodules=none")
    changes = read_raw(quiet_git(checkout, "diff-index", *options, head, "--"))
    entries = {change.path: change.new for change in changes}
    if not entries:
        return ""
    if len(entries) > MAX_STAGED_FILES:
        return None
    # A file in conflict is listed above as removed. These are its sides.
    conflicts = quiet_git(checkout, "ls-files", "-z", "--unmerged")
    return os.fsdecode(index_lines(entries, len(head)) + conflicts)
