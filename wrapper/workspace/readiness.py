"""Whether a session's work is ready to merge: its commits, uncommitted files, conflicts and check.

`git status` says whether the files are as they were at the last look. What takes longer to find out, a
snapshot and a trial merge, is remembered until they or the base change, also from one process to the next.
"""

import contextlib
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
from wrapper.workspace.status import GitStatus, status_of
from wrapper.workspace.trial_merge import conflicts_of
from wrapper.workspace.verdicts import verdict_on

# It lends an album that may be written to.
Lender = Callable[[], AbstractContextManager[Album]]


class _Findings(Struct):
    fingerprint: str = ""  # of the files that they hold for
    asked: str = ""  # what else they depend on
    commits: int = 0
    conflicts: list[str] | None = []
    files: Snapshot | None = None  # if one was needed


def work_in(album: Album, root: Path, status: GitStatus, lend: Lender) -> Work:
    """Raises CcwError if git cannot tell."""
    base, commits = spans.base_of(album, root)
    with album.lock:
        records = album.ledger.in_order()
    has_check = any(record.verdict for record in records)
    asked = repr((base, commits, has_check))
    file = album.where.snapshots / "work" / "findings.json"
    found = _remembered(file, status)
    if found.asked != asked:
        found = _Findings(status.fingerprint, asked, files=found.files)
        _find(found, root, status, commits if base else [], lend, has_check=has_check)
        with contextlib.suppress(OSError):  # They can be found again.
            write_whole(file, json.dumps(msgspec.to_builtins(found)).encode())
    conflicts = found.conflicts
    if status.unmerged:
        conflicts = sorted({*map(_as_text, status.unmerged), *(conflicts or [])})
    if not base:  # A person may commit and pull in this checkout too.
        own = {commit for record in records for commit in record.commits}
        found.commits = len(own.intersection(_listed(root, status.head, "--not", *commits))) if own else 0
    verified = verdict_on(album, found.files.tree) if found.files else None
    return Work(base, found.commits, len(status.paths), conflicts, verified)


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


def _remembered(file: Path, status: GitStatus) -> _Findings:
    with contextlib.suppress(OSError, msgspec.DecodeError):
        found = msgspec.json.decode(file.read_bytes(), type=_Findings)
        if status.fingerprint and found.fingerprint == status.fingerprint:
            return found
    return _Findings()


def _find(
    found: _Findings, root: Path, status: GitStatus, bases: list[str], lend: Lender, *, has_check: bool
) -> None:
    may_conflict = False
    if bases and status.head:
        found.commits = len(_listed(root, status.head, "--not", *bases))
        if found.commits or status.paths:
            may_conflict = bool(_listed(root, "--max-count=1", bases[0], "--not", status.head))
    if not (may_conflict or has_check):
        return
    with lend() as album, album.lock:
        # The store may have been tidied since the last snapshot, or have been another process's.
        if (has_check or status.paths) and not (found.files and _has_tree(album, found.files)):
            # During a turn, this snapshot must not make a newly ignored file look deleted in the next one.
            in_turn = any(record.is_working for record in album.ledger.in_order())
            found.files = album.take(root, keeps_ignored=in_turn)
        if may_conflict:
            paths = conflicts_of(album.store, root, status.head, found.files, bases[0])
            found.conflicts = None if paths is None else sorted(map(_as_text, paths))


def _has_tree(album: Album, files: Snapshot) -> bool:
    album.store.borrow_from(files.repositories.values())
    return (album.store.path / "HEAD").exists() and bool(album.store.sizes([files.tree]))


def _listed(root: Path, *revisions: str) -> list[str]:
    return quiet_words(root, "rev-list", "--ignore-missing", *filter(None, revisions), "--")


def _as_text(path: bytes) -> str:
    return path.decode(errors="replace")
