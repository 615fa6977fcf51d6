"""Submodules in a patch. A snapshot has their files, but only a submodule's commit can be committed."""

import os
from pathlib import Path
from typing import NamedTuple

from wrapper.workspace.git import GitError
from wrapper.workspace.snapshots import trees
from wrapper.workspace.snapshots.store import Store, quiet_git
from wrapper.workspace.snapshots.trees import LINK_TO_COMMIT, TreeEntry
from wrapper.workspace.trial_apply import NotExact


class Submodules(NamedTuple):
    """The commits that they stand at before and after a change, by their paths."""

    root: Path
    old_tree: str  # which has the commits of those that `old` lacks
    old: dict[str, str]
    new: dict[str, str]


def with_commits(store: Store, start: str, end: str, submodules: Submodules | None) -> tuple[str, str]:
    """The two trees, with commits in place of the files of each submodule that was added, moved or removed.

    Where a commit would lose work, because nobody else has it or the files differ from it, the files stay.
    """
    if submodules is None or not (submodules.old or submodules.new):
        return start, end
    checked_out = submodules.old.keys() | submodules.new.keys()
    in_start = _declared(store, start)
    in_end = _declared(store, end)
    for path in sorted(checked_out & (in_start | in_end)):
        old = None
        if path in in_start:
            old = submodules.old.get(path) or _commit_in(store, submodules.old_tree, path)
        new = submodules.new.get(path, "") if path in in_end else None
        if old == new or "" in (old, new):  # It has not moved, or one of its commits is not known.
            continue
        linked_start = _linked(store, start, path, old, checked_out)
        linked_end = _linked(store, end, path, new, checked_out)
        if linked_start and linked_end and (new is None or _is_published(submodules.root / path, new)):
            start = linked_start
            end = linked_end
        elif old is None:
            raise NotExact(f"the new submodule {path} has files or commits that its remote lacks")
    return start, end


def _declared(store: Store, tree: str) -> set[str]:
    """A repository that `.gitmodules` does not name is no submodule, and could not be fetched."""
    try:
        found = store.git(
            "config", "-z", f"--blob={tree}:.gitmodules", "--get-regexp", r"^submodule\..*\.path$"
        )
    except GitError:
        return set()
    return {os.fsdecode(setting.partition(b"\n")[2]) for setting in found.split(b"\0")[:-1]}


def _commit_in(store: Store, tree: str, path: str) -> str:
    entry = trees.entry_at(store, tree, path)
    return entry.id if entry and entry.mode == LINK_TO_COMMIT else ""


def _is_published(checkout: Path, commit: str) -> bool:
    """Where the checkout has gone, that is not known. `--ignore-missing` is for a lack of FETCH_HEAD."""
    published = ("--ignore-missing", "--remotes", "--tags", "FETCH_HEAD")
    try:
        return not quiet_git(checkout, "--git-dir=.git", "rev-list", "-1", commit, "--not", *published, "--")
    except GitError:
        return False


def _linked(store: Store, tree: str, path: str, commit: str | None, checked_out: set[str]) -> str:
    """The tree with the commit at this path. Empty if the files there are not exactly the commit's."""
    if commit is None:
        return tree
    linked = trees.edited(store, tree, {os.fsencode(path): TreeEntry(LINK_TO_COMMIT, commit)})
    folders = [folder for folder in checked_out if Path(folder).is_relative_to(path)]
    return linked if trees.with_submodules(store, linked, folders) == tree else ""
