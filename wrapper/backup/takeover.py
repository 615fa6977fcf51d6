"""A session's hold on its backup: how it takes that over at the start, and each write. Every call blocks."""

import contextlib
import shutil
import time
from pathlib import Path

import msgspec

from wrapper.backup.archive import SavedStart, read_manifest
from wrapper.backup.bucket import Bucket, Replaced, Stored
from wrapper.backup.packer import Packer
from wrapper.backup.receipt import Receipt, mark_of, read_receipt, write_receipt
from wrapper.backup.restorer import Restorer
from wrapper.backup.sealing import Header, new_archive_id
from wrapper.base.errors import CcwError
from wrapper.claude.home import Home
from wrapper.config.remembered import portable
from wrapper.config.settings import Settings
from wrapper.store.folder import SessionDir
from wrapper.store.journal_copy import create_journal, set_aside_if_corrupt

# Each write reserves so many seq numbers for the events that are told before the next one.
SEQ_RESERVE = 1_000_000
# An older process can write between a start's read and its write. The start then tries again.
MAX_TAKEOVER_TRIES = 20
_KEEPS_WRITING = "cannot take over the backup: another ccw keeps writing under this name"


def read_saved_start(settings: Settings, name: str) -> SavedStart | None:
    """Changes nothing. None if the name has no backup."""
    bucket = Bucket(settings.backup_url, name, settings.backup_key)
    for _ in range(MAX_TAKEOVER_TRIES):
        with contextlib.suppress(Replaced):
            stored = bucket.read_newest()
            return read_manifest(stored.content).start if stored else None
    raise CcwError(_KEEPS_WRITING)


class Backup:
    def __init__(self, settings: Settings, where: SessionDir) -> None:
        self.seq_ceiling = 0
        self.was_restored = False
        self.restored_guards: dict[str, str] = {}
        self.too_large: list[str] = []  # the files that a restore could not bring
        self._where = where
        self._bucket = Bucket(settings.backup_url, where.name, settings.backup_key)
        self._packer = Packer(where)
        self._receipt = read_receipt(where)
        self._number = 0  # of the newest archive
        self._newest_id = ""
        # It stays the same until a write succeeds, by which a try whose answer was lost is recognised.
        self._next_id = new_archive_id()

    def close(self) -> None:
        self._packer.close()

    @property
    def work_problem(self) -> str:
        return self._packer.work_problem

    def take_over(self, folder: Path, home: Home) -> None:
        """Afterwards this disk has all that the backup has, and no older process can write to it."""
        set_aside_if_corrupt(self._where.journal)
        for _ in range(MAX_TAKEOVER_TRIES):
            try:
                self._try_to_take_over(folder, home)
                return
            except Replaced:
                continue
            except OSError as error:
                raise CcwError(f"cannot go on from the backup: {error}") from None
        raise CcwError(_KEEPS_WRITING)

    def look_at_work(self) -> bool:
        """Takes up the work as it is now, for the next `write`. Returns whether it has changed."""
        return self._packer.look_at_work(Path(self._where.working_folder()), self._receipt.began)

    def write(self, *, is_last: bool = False) -> int:
        """Returns the last seq that the backup now has. Raises Replaced, and CcwError if the write failed."""
        packed = self._packer.pack()
        self._put(packed.content, packed.last_seq + (0 if is_last else SEQ_RESERVE))
        self._note_work()
        return packed.last_seq

    def check_not_replaced(self) -> None:
        if self._bucket.newest_number() > self._number:
            raise Replaced

    def _try_to_take_over(self, folder: Path, home: Home) -> None:
        stored = self._bucket.read_newest()
        self._number = stored.number if stored else 0
        if stored and not self._has_all_of(stored, folder):
            self._restore(stored, folder, home)
            return
        self._newest_id = stored.header.archive_id if stored else ""
        self._receipt = msgspec.structs.replace(self._receipt, began=self._receipt.began or time.time())
        create_journal(self._where.journal)
        has_run_here = self._where.read_card().get("folder") == str(folder)
        self._packer.look_at_work(
            Path(self._where.working_folder()) if has_run_here else folder, self._receipt.began
        )
        self.write()

    def _has_all_of(self, stored: Stored, folder: Path) -> bool:
        """The state folder, claude's home and the checkout can be three volumes, and each can be lost."""
        if stored.header.archive_id not in self._receipt.archive_ids or not self._where.journal.exists():
            return False
        card = self._where.read_card()
        transcript = card.get("transcript", "")
        has_conversation = not self._receipt.has_conversation or Path(transcript).is_file()
        return card.get("folder") == str(folder) and has_conversation and self._receipt.has_its_checkout

    def _restore(self, stored: Stored, folder: Path, home: Home) -> None:
        unpacked = self._where.path / "restoring"
        shutil.rmtree(unpacked, ignore_errors=True)  # A start that was killed may have left it.
        unpacked.mkdir(0o700)
        try:
            restorer = Restorer(stored, unpacked, folder, self._where, home, self._receipt)
            # The same content goes in again first, so that no older process can add to it meanwhile.
            # This disk does not have that archive yet, so it gets no receipt.
            self._send(stored.content, stored.header.seq_ceiling + SEQ_RESERVE)
            restorer.carry_out()
        finally:
            shutil.rmtree(unpacked, ignore_errors=True)
        self.was_restored = True
        self.restored_guards = portable(restorer.manifest.guards)
        self.too_large = restorer.work.too_large if restorer.work else []
        saved_work = restorer.manifest.work
        self._receipt = Receipt(began=saved_work.began if saved_work else time.time())
        self.look_at_work()
        self._note_work()

    def _put(self, content: bytes, seq_ceiling: int) -> None:
        # The receipt comes first. After a kill, it must not look as if someone else had written the archive.
        self._keep(archive_ids=[self._newest_id, self._next_id])
        if not self._send(content, seq_ceiling):
            self._put(content, seq_ceiling)

    def _send(self, content: bytes, seq_ceiling: int) -> bool:
        """Returns False if the number went to an earlier try of ours, which had arrived after all."""
        is_this_try = self._bucket.write(self._number + 1, Header(self._next_id, seq_ceiling), content)
        self._number += 1
        self._newest_id = self._next_id
        self._next_id = new_archive_id()
        self.seq_ceiling = seq_ceiling
        return is_this_try

    def _note_work(self) -> None:
        transcript = self._where.read_card().get("transcript", "")
        facts: dict[str, object] = {"has_conversation": Path(transcript).is_file()}
        work = self._packer.work
        if work:
            commits = [commit for saved in work.saved.repositories for commit in saved.tips.commits()]
            facts |= {"root": str(work.root), "mark": mark_of(work.root)}
            facts |= {"tree": work.saved.tree, "commits": commits}
        self._keep(archive_ids=[self._newest_id], **facts)

    def _keep(self, **fields: object) -> None:
        self._receipt = msgspec.structs.replace(self._receipt, **fields)
        write_receipt(self._where, self._receipt)
