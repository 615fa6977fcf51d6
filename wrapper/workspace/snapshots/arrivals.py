"""Tells the commits that a rebase, a merge or a pull brought from those that the agent made.

git's log of HEAD says which commits were made in this checkout. Any other that HEAD has gained is somebody
else's, provided that it is on a remote's branch or the base, or was on some branch before the work began.
Where that is in doubt a commit counts as the agent's, so that its work is never hidden.
"""

import contextlib
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from wrapper.base.checkouts import private_folder
from wrapper.workspace.git import GitError
from wrapper.workspace.snapshots.store import quiet_git, quiet_words

_TRUNKS = ("main", "master", "develop", "trunk")
_MAX_LOG_ENTRIES = 10_000
# The entries of the log that make a commit. git never translates them.
_MAKES_A_COMMIT = re.compile(
    r"(commit|revert|am)\b"
    r"|cherry-pick: (?!fast-forward$)"
    r"|(rebase|pull).* \((pick|reword|edit|squash|fixup|continue|merge)\): "
    r"|(merge|pull).*: Merge made by"
)


class GitPosition(Struct, frozen=True):
    """Where a checkout stands in its history."""

    heads: list[str] = []  # HEAD, and what an unfinished merge brings. Empty before the first commit.
    last_log_entry: str = ""


class Arrivals(NamedTuple):
    made: list[str]  # the agent's commits
    spans: list[
        tuple[str, str]
    ]  # from one commit to a later one, for what others made. The first can be empty.


def position_of(root: Path) -> GitPosition:
    try:
        heads = quiet_words(root, "rev-parse", "--verify", "--quiet", "HEAD")
    except GitError:
        return GitPosition()
    with contextlib.suppress(FileNotFoundError):
        heads += (private_folder(root) / "MERGE_HEAD").read_text().split()
    return GitPosition(heads, "".join(_log_of_head(root, 1)))


def arrivals(
    root: Path, old: GitPosition, new: GitPosition, since: float, base: str, own: Collection[str]
) -> Arrivals:
    """`own` are the commits that the agent made in earlier turns."""
    if not new.heads or old.heads == new.heads:
        return Arrivals([], [])
    gained = _commits(root, new.heads, *old.heads)
    published = ["--remotes", "FETCH_HEAD"]
    current = quiet_git(root, "branch", "--show-current").decode(errors="surrogateescape").strip()
    published += [name for name in (base, *_TRUNKS) if name and name != current]
    unpublished = _commits(root, new.heads, *old.heads, *published)
    on_no_other_branch = _commits(root, new.heads, *old.heads, f"--exclude={current}", "--branches")
    made_here = _made_since(root, old.last_log_entry)

    made: set[str] = set()
    others: dict[str, None] = {}
    for name, commit in gained.items():
        was_there = name not in on_no_other_branch and commit.time <= since
        is_foreign = name not in unpublished or was_there
        if name in made_here or name in own or made.intersection(commit.parents) or not is_foreign:
            made.add(name)
        else:
            others[name] = None
    parents = {parent for name in others for parent in gained[name].parents}
    known = list(old.heads)
    spans = []
    for tip in others:
        if tip not in parents:
            spans.append((merge_base(root, tip, *known), tip))
            known.append(tip)
    return Arrivals([name for name in gained if name in made], spans)


def abandoned_merges(root: Path, old: GitPosition, new: GitPosition) -> list[tuple[str, str]]:
    """The spans that `git merge --abort` took away again."""
    tips = [tip for tip in old.heads[1:] if _commits(root, [tip], *new.heads)]
    return [(tip, merge_base(root, tip, *new.heads)) for tip in tips]


def merge_base(root: Path, commit: str, *others: str) -> str:
    """The latest that `commit` has in common with any of the others. Empty if there is none."""
    try:
        return quiet_words(root, "merge-base", commit, *others)[0]
    except GitError:
        return ""


class _Commit(NamedTuple):
    time: int
    parents: list[str]


def _commits(root: Path, heads: list[str], *without: str) -> dict[str, _Commit]:
    """Parents come before their children."""
    options = ("--ignore-missing", "--timestamp", "--parents", "--topo-order", "--reverse")
    lines = quiet_git(root, "rev-list", *options, *heads, "--not", *without, "--").decode().splitlines()
    return {name: _Commit(int(time), parents) for time, name, *parents in map(str.split, lines)}


def _made_since(root: Path, last_entry: str) -> set[str]:
    made = set()
    for entry in _log_of_head(root, _MAX_LOG_ENTRIES):
        if entry == last_entry:
            break
        name, _, message = entry.split("\t", 2)
        if _MAKES_A_COMMIT.match(message):
            made.add(name)
    return made


def _log_of_head(root: Path, count: int) -> list[str]:
    """Newest first."""
    shape = ("--no-show-signature", "--date=unix", "--format=%H%x09%gd%x09%gs", "-z")
    output = quiet_git(root, "log", "--walk-reflogs", f"--max-count={count}", *shape, "HEAD", "--")
    return output.decode(errors="replace").split("\0")[:-1]
