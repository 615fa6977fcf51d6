"""Checks an archive against this disk, and then puts each of its parts in its place."""

import contextlib
import shutil
from pathlib import Path

from wrapper.backup import archive
from wrapper.backup.bucket import Stored
from wrapper.backup.conversation import SET_ASIDE, Relocation
from wrapper.backup.receipt import Receipt
from wrapper.backup.work_restorer import WorkRestorer
from wrapper.base.errors import CcwError
from wrapper.claude.home import Home
from wrapper.session.workplace import plan_restored_run
from wrapper.store.folder import SessionDir
from wrapper.store.journal_copy import UnpackedCopy, worked_turns


class Restorer:
    """Making it writes only in `unpacked`, an empty folder. It raises CcwError if it cannot restore."""

    def __init__(
        self,
        stored: Stored,
        unpacked: Path,
        folder: Path,
        where: SessionDir,
        home: Home,
        receipt: Receipt,
    ) -> None:
        self._stored = stored
        self._unpacked = unpacked
        self._folder = folder
        self._where = where
        self.manifest = archive.unpack(stored.content, unpacked)
        self._journal = UnpackedCopy(unpacked / archive.JOURNAL)
        self._check_local_turns()

        self._transcript: Path | None = None
        self._relocation: Relocation | None = None
        saved = self.manifest.conversation
        if saved:
            self._transcript = home.transcript_for(folder, saved.session_id)
            self._relocation = Relocation(saved, unpacked / archive.CONVERSATION, self._transcript)
            self._relocation.check()

        self.work: WorkRestorer | None = None
        if self.manifest.work:
            self.work = WorkRestorer(self.manifest.work, unpacked, folder, where, receipt)

    def carry_out(self) -> None:
        """If it is cut off, the next start can do it again."""
        if self.work:
            self.work.carry_out()
        positions = self._relocation.carry_out(self._journal.positions()) if self._relocation else {}
        self._journal.go_on(self._stored.header.seq_ceiling, positions)
        self._replace_journal()
        for name in archive.MOVING_FILES:
            target = self._where.path / name
            target.unlink(missing_ok=True)
            with contextlib.suppress(FileNotFoundError):
                shutil.move(self._unpacked / archive.STATE / name, target)
                target.chmod(0o600)
        saved = self.manifest.conversation
        plan_restored_run(
            self._where,
            self._folder,
            self._transcript,
            resumes=bool(saved and saved.resumes),
            permission_mode=self.manifest.permission_mode,
        )

    def _check_local_turns(self) -> None:
        known = self._journal.turn_ids()
        oldest_kept = self._journal.first_turn_number()
        for number, turn_id in worked_turns(self._where.journal):
            if number >= oldest_kept and turn_id not in known:
                raise CcwError(
                    f"cannot restore the backup: the session {self._where.name} on this disk has the turn "
                    f"{turn_id}, which the backup lacks; `ccw rm` it, or use another name"
                )

    def _replace_journal(self) -> None:
        """The old one stays beside it, since the backup has only the latest events."""
        journal = self._where.journal
        for suffix in ("-shm", "-wal", ""):
            aside = Path(f"{journal}{SET_ASIDE}{suffix}")
            aside.unlink(missing_ok=True)
            with contextlib.suppress(FileNotFoundError):
                Path(f"{journal}{suffix}").replace(aside)
        self._journal.path.chmod(0o600)
        self._journal.path.replace(journal)
