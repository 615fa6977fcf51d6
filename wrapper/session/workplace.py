"""The one owner of where claude works: its folder, its conversation and its permission mode.

The session's card keeps them for the next run of that name. This module imports nothing heavy.
"""

import os
from pathlib import Path

from wrapper.claude.home import session_id_of
from wrapper.store.folder import Card, SessionDir
from wrapper.terminal.cleanup_guard import clear_up

MAX_UNREAD = 4


class Workplace:
    def __init__(self, where: SessionDir, folder: Path, scratch: Path, *, resumes: bool, fresh: bool) -> None:
        """Takes over from the last run of this name. Only a `fresh` start drops its permission mode."""
        last = where.read_card()
        if last.get("scratch"):
            # That ccw was killed. Its claude must be gone before ours opens the conversation.
            clear_up(Path(last["scratch"]))
        if last.get("folder") != str(folder):
            last = {}  # another project's conversation, with secrets that this run does not know
        self.transcript = Path(last["transcript"]) if last.get("transcript") else None
        self.session_id = last.get("session_id", "") if resumes and not fresh else ""
        self.permission_mode = "" if fresh else last.get("permission_mode", "")
        self.seen_mode = ""  # the latest that a hook or the screen gave. It is only for showing.
        self.session_id = self.resumable()
        # A conversation that was read to its end and then left is private to whoever goes on with it.
        was_cut_short = last.get("scratch") or last.get("unread")
        unread = last.get("unread", [last.get("transcript", "")]) if was_cut_short else []
        self.unread = [Path(path) for path in unread if path]
        if self.session_id and self.transcript:
            self._follow(self.transcript)
        self.resumed = bool(self.session_id)
        self.launch_folder = folder
        self.folder = Path(last.get("working_folder", folder)) if self.unread else folder
        self.is_read = False  # to the end, after claude's exit
        self.where, self._scratch = where, str(scratch)
        self._save()

    def move(self, session_id: str, transcript: Path, folder: Path) -> None:
        """`/clear`, `/resume` and a worktree each bring another transcript. A tool's `cd` does not."""
        self.session_id, self.transcript, self.folder = session_id, transcript, folder
        self._follow(transcript)
        self._save()

    def set_mode(self, mode: str) -> None:
        self.seen_mode = mode
        if mode != self.permission_mode:
            self.permission_mode = mode
            self._save()

    def resumable(self) -> str:
        """The id to resume. claude saves nothing before the first prompt."""
        return self.session_id if self.transcript and self.transcript.is_file() else ""

    def forget_conversation(self) -> None:
        self.session_id = ""
        self._save()

    def close(self) -> None:
        self._scratch, self.unread = "", [] if self.is_read else self.unread
        self._save()

    def _follow(self, transcript: Path) -> None:
        self.unread = [*(path for path in self.unread if path != transcript), transcript][-MAX_UNREAD:]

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
        )
        self.where.write_card(card)


def plan_next_run(where: SessionDir, *, fresh: bool, keeps_mode: bool) -> None:
    """For `ccw start`, which unlike `ccw run` also goes on with a conversation that was ended on purpose."""
    if card := where.read_card():
        last = card.get("session_id") or session_id_of(card.get("transcript", ""))
        mode = card.get("permission_mode", "") if keeps_mode else ""
        where.write_card(card | {"session_id": "" if fresh else last, "permission_mode": mode})
