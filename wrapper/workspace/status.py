"""What `git status` says of a checkout."""

import hashlib
import os
import stat
from pathlib import Path
from typing import NamedTuple

from wrapper.base.checkouts import private_folder, shared_folder
from wrapper.workspace.snapshots.store import quiet_git

_HEAD_LINE = b"# branch.oid "
# How many fields come before the path, in the lines of changed, unmerged and untracked files.
_FIELDS = {b"1": 8, b"u": 10, b"?": 1}


class GitStatus(NamedTuple):
    head: str  # empty before the first commit
    paths: list[bytes]  # all that are not committed
    unmerged: list[bytes]  # left in conflict by an unfinished merge or rebase
    fingerprint: str  # changes whenever a file does. It is empty if that cannot be promised.


def status_of(root: Path, state: Path) -> GitStatus:
    """ccw's own folder `state` is left out, should it lie in the checkout, and so are other worktrees."""
    options = ("--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all")
    head = ""
    paths: dict[bytes, None] = {}
    unmerged = []
    own = os.fsencode(os.path.relpath(state.resolve(), root)) + b"/"
    for line in quiet_git(root, "status", "--porcelain=v2", "-z", *options).split(b"\0"):
        kind = line[:1]
        if line.startswith(_HEAD_LINE) and not line.endswith(b"(initial)"):
            head = line.removeprefix(_HEAD_LINE).decode()
        elif kind in _FIELDS:
            path = line.split(b" ", _FIELDS[kind])[-1]
            if path.startswith(own) or (path.endswith(b"/") and is_sibling(root, root / os.fsdecode(path))):
                continue
            paths[path] = None
            if kind == b"u":
                unmerged.append(path)
    return GitStatus(head, list(paths), unmerged, _fingerprint(root, head, list(paths)))


def ignored_in(root: Path) -> set[str]:
    """The full paths of the files and folders that a pattern names."""
    lines = quiet_git(root, "status", "--porcelain", "-z", "--no-renames", "--ignored=matching", "-unormal")
    paths = (line[3:].rstrip(b"/") for line in lines.split(b"\0") if line.startswith(b"!! "))
    return {os.path.join(root, os.fsdecode(path)) for path in paths}


def is_sibling(root: Path, folder: Path) -> bool:
    """Whether the folder is another worktree of the same repository."""
    return shared_folder(folder) == shared_folder(root)


def _fingerprint(root: Path, head: str, paths: list[bytes]) -> str:
    digest = hashlib.sha256(repr((root, head, (private_folder(root) / "MERGE_HEAD").exists())).encode())
    for path in paths:
        digest.update(path + b"\0")
        try:
            found = os.lstat(os.fsencode(root) + b"/" + path)
        except OSError:
            continue
        if stat.S_ISDIR(found.st_mode):  # git does not say which of a submodule's files have changed.
            return ""
        digest.update(repr((found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)).encode())
    return digest.hexdigest()
