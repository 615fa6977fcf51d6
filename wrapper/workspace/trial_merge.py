"""Merges a checkout's work into its base inside a store, to see the conflicts and change nothing."""

import os
from pathlib import Path

from wrapper.base.checkouts import shared_folder
from wrapper.workspace.git import GitError
from wrapper.workspace.snapshots import trees
from wrapper.workspace.snapshots.listing import objects_of
from wrapper.workspace.snapshots.scanner import Snapshot
from wrapper.workspace.snapshots.store import Store, quiet_words

_AUTHOR = ("-c", "user.name=ccw", "-c", "user.email=ccw@localhost")


def conflicts_of(store: Store, root: Path, head: str, files: Snapshot | None, base: str) -> set[bytes] | None:
    """As if the `files` had been committed. None with git before 2.39, or for unrelated histories."""
    store.create(quiet_words(root, "rev-parse", "--show-object-format")[0])
    store.borrow_from([objects_of(root)])
    # The store has none of the user's settings, so no merge driver runs. `.gitattributes` still applies.
    env = {"GIT_WORK_TREE": str(root), "GIT_SHALLOW_FILE": str(shared_folder(root) / "shallow")}
    if files:
        parents = [word for parent in files.position.heads for word in ("-p", parent)]
        tree = _as_committed(store, head, files)
        head = store.word(*_AUTHOR, "commit-tree", *parents, "-m", "Work", tree, env=env)
    options = ("--stdin", "-z", "--name-only", "--no-messages")
    try:
        output = store.git(
            "-C", str(root), "merge-tree", *options, stdin=f"{base} {head}\n".encode(), env=env
        )
    except GitError:
        return None
    _is_clean, _tree, *paths = output.split(b"\0")
    # git moves a file aside, to `path~commit`, where the other side has a folder.
    return {
        path.removesuffix(f"~{base}".encode()).removesuffix(f"~{head}".encode()) for path in paths if path
    }


def _as_committed(store: Store, head: str, files: Snapshot) -> str:
    """A snapshot has a submodule's files, where a commit has only the submodule's commit."""
    inner = tuple(os.fsencode(path) + b"/" for path in files.repositories if path)
    if not inner:
        return files.tree
    changes = trees.differences(store, head, files.tree)
    outer = {change.path: change.new for change in changes if not (change.path + b"/").startswith(inner)}
    return trees.edited(store, store.word("rev-parse", f"{head}^{{tree}}"), outer)
