"""Makes an archive of a session from its files. It blocks, and shares no state with the running session."""

import contextlib
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from wrapper.backup import archive, conversation
from wrapper.backup.archive import ArchiveMember, Manifest, SavedStart
from wrapper.backup.conversation import SavedConversation
from wrapper.backup.work_packer import PackedWork, WorkPacker
from wrapper.base.errors import CcwError
from wrapper.config.remembered import portable
from wrapper.store.folder import SessionDir
from wrapper.store.journal_copy import Copy, copy_of
from wrapper.workspace.snapshots.album import NoRepository


class Packed(NamedTuple):
    content: bytes
    last_seq: int


class Packer:
    def __init__(self, where: SessionDir) -> None:
        self.work: PackedWork | None = None  # the latest that could be packed
        self.work_problem = ""  # why the work of the moment could not be
        self._where = where
        self._work_packer = WorkPacker(where)

    def close(self) -> None:
        self._work_packer.close()

    def look_at_work(self, folder: Path, began: float) -> bool:
        """Returns whether it has changed. If git fails, the work stays as it last was."""
        before = self.work
        try:
            self.work = self._work_packer.pack(folder, began)
            self.work_problem = ""
        except NoRepository as error:
            self.work_problem = str(error)
        except (CcwError, OSError) as error:
            if before is None:
                raise  # The archive that this would replace may have work in it.
            self.work_problem = str(error)
        return self.work != before

    def pack(self) -> Packed:
        card = self._where.read_card()
        transcript = Path(card.get("transcript", ""))
        files: list[tuple[Path, int]] = []

        def measure_conversation() -> None:
            # Records that are written from now on stay out. Their events are not in the journal's copy,
            # but this run may yet emit them, and the next would emit them again.
            if transcript.name:
                files.extend(conversation.files_of(transcript))

        journal = self._copy_journal(measure_conversation)
        saved = None
        if transcript in dict(files):
            saved = SavedConversation(str(transcript), resumes=bool(card.get("session_id")))
        manifest = Manifest(
            conversation=saved,
            permission_mode=card.get("permission_mode", ""),
            guards=portable(self._where.read_guards().get("values", {})),
            work=self.work.saved if self.work else None,
            start=self._saved_start(),
        )
        members = self._members(journal, files if saved else [], transcript.parent)
        return Packed(archive.pack(manifest, members), journal.last_seq)

    def _saved_start(self) -> SavedStart:
        recipe = self._where.read_recipe()
        worktree_base = recipe.get("base", "") if "branch" in recipe else None
        return SavedStart(recipe.get("arguments", []), worktree_base)

    def _copy_journal(self, meanwhile: Callable[[], None]) -> Copy:
        try:
            return copy_of(self._where.journal, meanwhile)
        except sqlite3.Error as error:
            raise CcwError(f"cannot read the journal for the backup: {error}") from None

    def _members(
        self, journal: Copy, files: list[tuple[Path, int]], project: Path
    ) -> Iterator[ArchiveMember]:
        yield ArchiveMember.of(archive.JOURNAL, journal.content)
        for name in archive.MOVING_FILES:
            with contextlib.suppress(FileNotFoundError):
                yield ArchiveMember.of(f"{archive.STATE}/{name}", (self._where.path / name).read_bytes())
        for path, size in files:
            with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
                yield ArchiveMember(f"{archive.CONVERSATION}/{path.relative_to(project)}", file, size)
        if self.work:
            for name, content in self.work.contents.items():
                yield ArchiveMember.of(name, content)
