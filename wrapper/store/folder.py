"""A session's owner-only folder: its lock, its socket, its journal and a card that says what runs there."""

import contextlib
import fcntl
import json
import os
import re
import stat
import zlib
from pathlib import Path
from typing import TypedDict

from wrapper.base.errors import CcwError, SettingError

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
MAX_SOCKET_PATH_BYTES = 100  # the kernel's limit is 104 on macOS and 108 on Linux


class Card(TypedDict, total=False):
    folder: str  # where ccw was started
    working_folder: str  # where claude went from there, such as into a worktree
    pid: int
    scratch: str  # the running ccw's temporary folder; still here after it was killed
    session_id: str  # the conversation that the next start resumes
    transcript: str
    permission_mode: str  # the next start is no looser
    unread: list[str]  # the transcripts that may not have been read to their end


def state_root(configured: Path | None) -> Path:
    if configured:
        return configured
    from platformdirs import user_state_path

    return user_state_path("ccw")


def default_name(folder: Path) -> str:
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", folder.name).strip("._-")[:64]
    return name or f"session-{zlib.crc32(os.fsencode(folder)):08x}"


class SessionDir:
    def __init__(self, root: Path, name: str) -> None:
        if not NAME.fullmatch(name):
            raise SettingError("a session name is 1 to 64 letters, digits, dots, dashes or underscores")
        self.name = name
        self.path = root / name
        self.journal = self.path / "journal.sqlite"
        self.socket = self.path / "api.sock"
        if len(os.fsencode(self.socket)) > MAX_SOCKET_PATH_BYTES:
            digest = zlib.crc32(os.fsencode(self.path.resolve()))
            self.socket = Path(f"/tmp/ccw-{os.getuid()}/{name[:48]}-{digest:08x}.sock")
        self._card = self.path / "session.json"

    def claim(self) -> None:
        """Holds the name until this process ends, however it ends."""
        try:
            for folder in (self.path, self.socket.parent):
                make_private(folder)
            lock = os.open(self.path / "lock", os.O_RDWR | os.O_CREAT, 0o600)
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SettingError(
                f"a session named {self.name} is already running; choose another --name"
            ) from None
        except OSError as error:
            raise SettingError(f"CCW_STATE_DIR: cannot use {error.filename}: {error.strerror}") from None

    def read_card(self) -> Card:
        try:
            card: Card = json.loads(self._card.read_bytes())
        except (OSError, ValueError):
            return {}
        return card if isinstance(card, dict) else {}

    def write_card(self, card: Card) -> None:
        draft = self._card.with_suffix(".new")
        # A full disk must not stop the agent. The journal reports it.
        with contextlib.suppress(OSError):
            draft.touch(0o600)
            draft.write_text(json.dumps(card))
            draft.replace(self._card)


def make_private(folder: Path) -> None:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.geteuid() or not stat.S_ISDIR(found.st_mode):
        raise CcwError(f"{folder} is not a folder of this user's")
    folder.chmod(0o700)
