"""What a disk remembers of the backup. With it, a start can tell whether the backup has anything newer."""

import contextlib
import json
import os
from pathlib import Path

import msgspec
from msgspec import Struct

from wrapper.base.checkouts import private_folder
from wrapper.base.files import write_whole
from wrapper.store.folder import SessionDir

_RECEIPT = "backup.json"
# A fresh clone at the old path looks like the old checkout, but for this file among git's own.
_MARK = "ccw-backup-mark"


class Receipt(Struct, frozen=True):
    # The archives that this disk has all of: the last that it wrote or restored, and the next.
    archive_ids: list[str] = []
    began: float = 0  # when the session was first backed up, on any machine
    has_conversation: bool = False
    root: str = ""  # the checkout whose work is in the backup
    mark: str = ""
    tree: str = ""  # its files and commits, as they were backed up
    commits: list[str] = []

    @property
    def has_its_checkout(self) -> bool:
        return not self.root or _read_mark(Path(self.root)) == self.mark


def read_receipt(where: SessionDir) -> Receipt:
    try:
        return msgspec.convert(json.loads((where.path / _RECEIPT).read_bytes()), Receipt)
    except (OSError, ValueError):
        return Receipt()


def write_receipt(where: SessionDir, receipt: Receipt) -> None:
    write_whole(where.path / _RECEIPT, json.dumps(msgspec.to_builtins(receipt)).encode())


def mark_of(root: Path) -> str:
    """Marks the checkout, unless it has a mark. One that cannot be written to stays without."""
    if not _read_mark(root):
        with contextlib.suppress(OSError):
            (private_folder(root) / _MARK).write_text(os.urandom(16).hex())
    return _read_mark(root)


def _read_mark(root: Path) -> str:
    try:
        return (private_folder(root) / _MARK).read_text()
    except (OSError, ValueError):
        return ""
