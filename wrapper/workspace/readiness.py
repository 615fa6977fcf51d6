"""Whether a session's work is ready to merge: its commits, uncommitted files, conflicts and check.

`git status` says whether the files are as they were at the last look. What takes longer to find out, a
snapshot and a trial merge, is remembered until they or the base change, also from one process to the next.
"""

import contextlib
import hashlib
import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from wrapper.base.checkouts import checkout_of
from wrapper.base.errors import CcwError
from wrapper.base.files import write_whole
from wrapper.protocol.changes import Work
from wrapper.store.folder import SessionDir
from wrapper.workspace import spans
from wrapper.workspace.snapshots.album import Album, reading
from wrapper.workspace.snapshots.scanner import Snapshot
from wrapper.workspace.snapshots.store import quiet_words
from wrapper.workspace.status import Status, status_of
from wrapper.workspace.trial_merge import conflicts_of
from wrapper.workspace.verdicts import verdict_on

# It lends an album that may be written to.
Lender = Callable[[], AbstractContextManager[Album]]


class _Findings(Struct):
    key: str = ""  # of the files and the commits that they hold for
    commits: int = 0
    conflicts: list[str] | None = []
    tree: str = ""  # of the files, if the session has a check


def work_in(album: Album, root: Path, status: Status, lend: Lender) -> Work:
    """Raises CcwError if git cannot tell."""
    base, commits = spans.base_of(album, root)
    with album.lock:
        records = album.ledger.in_order()
    has_check = any(record.verdict for record in records)
    key = hashlib.sha256(repr((status.fingerprint, base, commits, has_check)).encode()).hexdigest()
    file = album.where.snapshots / "work" / "findings.json"
    found = _remembered(file)
    if found.key != key or not status.fingerprint:
        found = _find(root, status, base, commits, lend, has_check=has_check)
        found.key = key
        with contextlib.suppress(OSError):  # They can be found again.
            write_whole(file, json.dumps(msgspec.to_builtins(found)).encode())
    conflicts = found.conflicts
    if status.unmerged:
        conflicts = sorted({*map(_as_text, status.unmerged), *(conflicts or [])})
    if not base:  # A person may commit and pull in this checkout too.
        own = {commit for record in records for commit in record.commits}
        found.commits = len(own.intersection(_listed(root, status.head, "--not", *commits))) if own else 0
    return Work(base, found.commits, len(status.paths), conflicts, verdict_on(album, found.tree))


def work_of_ended(where: SessionDir) -> Work | None:
    """None if its folder is gone or in no repository."""
    folder = Path(where.working_folder())
    if not folder.is_absolute() or not checkout_of(folder):
        return None
    try:
        album = Album(where)
        root = album.root_of(folder)
        return work_in(album, root, status_of(root, where.path.parent), partial(reading, where))
    except (CcwError, OSError):
        return None


def remember_findings(album: Album) -> None:
    """Only the session makes this folder, since a change in its own folder counts as a sign of life."""
    with contextlib.suppress(OSError):
        album.where.snapshots.mkdir(0o700, exist_ok=True)
        (album.where.snapshots / "work").mkdir(0o700)


def _remembered(file: Path) -> _Findings:
    try:
        return msgspec.json.decode(file.read_bytes(), type=_Findings)
    except (OSError, msgspec.DecodeError):
        return _Findings()


def _find(
    root: Path, status: Status, base: str, commits: list[str], lend: Lender, *, has_check: bool
) -> _Findings:
    found = _Findings()
    may_conflict = False
    if base and commits and status.head:
        found.commits = len(_listed(root, status.head, "--not", *commits))
        if found.commits or status.paths:
            may_conflict = bool(_listed(root, "--max-count=1", commits[0], "--not", status.head))
    if not (may_conflict or has_check):
        return found
    with lend() as album, album.lock:
        files: Snapshot | None = None
        if has_check or status.paths:
            # During a turn, this snapshot must not make a newly ignored file look deleted in the next one.
            in_turn = any(record.is_working for record in album.ledger.in_order())
            files = album.take(root, keeps_ignored=in_turn)
            found.tree = files.tree
        if may_conflict:
            paths = conflicts_of(album.store, root, status.head, files, commits[0])
            found.conflicts = None if paths is None else sorted(map(_as_text, paths))
    return found


def _listed(root: Path, *revisions: str) -> list[str]:
    return quiet_words(root, "rev-list", "--ignore-missing", *filter(None, revisions), "--")


def _as_text(path: bytes) -> str:
    return path.decode(errors="replace")
