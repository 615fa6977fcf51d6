"""The one owner of where claude works: its folder, its conversation and its permission mode.

The session's card keeps them for the next run of that name. This module imports nothing heavy.
"""

import os
from pathlib import Path

from wrapper.claude.home import session_id_of
from wrapper.claude.launch import modes
from wrapper.store.folder import Card, SessionDir
from wrapper.terminal.cleanup_guard import clear_up

# The most transcripts that the next run finishes reading. Each `/clear` or `/resume` brings one more.
MAX_UNREAD = 4


class Workplace:
    def __init__(self, where: SessionDir, folder: Path, scratch: Path, *, resumes: bool, fresh: bool) -> None:
        """Takes over from the last run of this name. Only a `fresh` start drops its permission mode."""
        last = _take_over(where, folder)
        self.where = where
        self.launch_folder = folder
        self._scratch = str(scratch)

        self.transcript = Path(last["transcript"]) if last.get("transcript") else None
        self.session_id = last.get("session_id", "") if resumes and not fresh else ""
        self.meant_to_resume = bool(self.session_id)
        self.session_id = self.resumable()
        self.resumed = bool(self.session_id)
        self._loss = ""
        self._is_backup_behind = False

        self.permission_mode = "" if fresh else last.get("permission_mode", "")
        self.seen_mode = ""  # The latest that a hook or the screen gave. It is only for showing.

        self.unread = _unread_in(last)
        if self.resumed and self.transcript:
            self._follow(self.transcript)
        self.is_read = False  # Whether the transcript was read to its end, after claude's exit.
        # Records that are still to be read are about the folder in which claude wrote them.
        self.folder = Path(last.get("working_folder", folder)) if self.unread else folder
        self._save()

    def move(self, session_id: str, transcript: Path, folder: Path) -> None:
        """`/clear`, `/resume` and a worktree each bring another transcript. A tool's `cd` does not."""
        self.session_id = session_id
        self.transcript = transcript
        self.folder = folder
        self._follow(transcript)
        self._save()

    def set_mode(self, mode: str) -> None:
        self.seen_mode = mode
        if mode != self.permission_mode:
            self.permission_mode = mode
            self._save()

    def note_mode_on_screen(self, mode: str) -> None:
        """The model's own words can imitate the screen's, so the screen may only tighten the mode."""
        if mode:
            self.seen_mode = mode
        if modes.is_stricter(mode, self.permission_mode):
            self.set_mode(mode)

    def resumable(self) -> str:
        """The id to resume. claude saves nothing before the first prompt."""
        return self.session_id if self.transcript and self.transcript.is_file() else ""

    def forget_conversation(self) -> None:
        self.session_id = ""
        self._save()

    def note_loss(self, cause: str) -> None:
        """For `ccw start`, which tells the person that their conversation did not come back."""
        self._loss = cause
        self._save()

    def note_backup_behind(self) -> None:
        """For `ccw stop`, after which the person may mean to go on from the backup elsewhere."""
        self._is_backup_behind = True
        self._save()

    def close(self) -> None:
        self._scratch = ""
        if self.is_read:
            self.unread = []
        self._save()

    def _follow(self, transcript: Path) -> None:
        others = [path for path in self.unread if path != transcript]
        self.unread = [*others, transcript][-MAX_UNREAD:]

    def _save(self) -> None:
        card = Card(
            folder=str(self.launch_folder),
            working_folder=str(self.folder),
            pid=os.getpid(),
            scratch=self._scratch,
            session_id=self.session_id,
            transcript=str(self.transcript or ""),
            permission_mode=self.permission_mode,
            unread=list(map(str, self.unread)),
            loss=self._loss,
            is_backup_behind=self._is_backup_behind,
        )
        self.where.write_card(card)


def _take_over(where: SessionDir, folder: Path) -> Card:
    """Returns what the last run of this name left, as far as it concerns a run in this folder."""
    last = where.read_card()
    if last.get("scratch"):
        # That ccw was killed. Its claude must be gone before ours opens the conversation.
        clear_up(Path(last["scratch"]))
    if last.get("folder") != str(folder):
        return {}  # That is another project's conversation, with secrets that this run does not know.
    return last


def _unread_in(card: Card) -> list[Path]:
    """A conversation that was read to its end and then left is private to whoever goes on with it."""
    was_cut_short = card.get("scratch") or card.get("unread")
    if not was_cut_short:
        return []
    paths = card.get("unread", [card.get("transcript", "")])
    return [Path(path) for path in paths if path]


def plan_next_run(where: SessionDir, *, fresh: bool, keeps_mode: bool) -> None:
    """For `ccw start`, which unlike `ccw run` also goes on with a conversation that was ended on purpose."""
    card = where.read_card()
    if not card:
        return
    if fresh:
        card["session_id"] = ""
    elif not card.get("session_id"):
        card["session_id"] = session_id_of(card.get("transcript", ""))
    if not keeps_mode:
        card["permission_mode"] = ""
    where.write_card(card)


def plan_restored_run(
    where: SessionDir, folder: Path, transcript: Path | None, *, resumes: bool, permission_mode: str
) -> None:
    """Leaves the card that the backup's run would have left, had it run in this folder."""
    card = Card(
        folder=str(folder),
        working_folder=str(folder),
        scratch=where.read_card().get("scratch", ""),  # What a killed run has left here must still be ended.
        session_id=session_id_of(str(transcript)) if transcript and resumes else "",
        transcript=str(transcript or ""),
        permission_mode=permission_mode,
        unread=[str(transcript)] if transcript else [],
    )
    where.write_card(card)
