"""A session's owner-only folder: its lock, its socket, its journal and a card that says what runs there."""

import contextlib
import fcntl
import json
import os
import re
import stat
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypedDict, cast

from wrapper.base.errors import CcwError, SettingError
from wrapper.base.files import write_whole

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
MAX_SOCKET_PATH_BYTES = 100  # the kernel's limit is 104 on macOS and 108 on Linux
CLAIM_ATTEMPTS = 10
CLAIM_PAUSE_SECONDS = 0.01


class Card(TypedDict, total=False):
    folder: str  # where ccw was started
    working_folder: str  # where claude went from there, such as into a worktree
    pid: int
    scratch: str  # the running ccw's temporary folder; still here after it was killed
    session_id: str  # the conversation that the next start resumes
    transcript: str
    permission_mode: str  # the next start is no looser
    unread: list[str]  # the transcripts that may not have been read to their end
    loss: str  # why this run could not go on with the last one's conversation
    is_backup_behind: bool  # whether this run ended without its last write to the backup


class Recipe(TypedDict, total=False):
    """What `ccw start` needs to start a session again. It holds no variable of the environment."""

    origin: str  # the folder of the first start
    folder: str
    arguments: list[str]  # claude's
    flags: dict[str, str]  # ccw's, by setting
    claudes_worktrees: list[str]  # those that claude made in earlier runs
    signs: bool  # whether it had a key for its callbacks
    # The rest is there only if ccw made a worktree.
    repository: str
    branch: str
    base: str  # the ref that it branched from
    source_checkouts: list[str]  # where its conversation took place, before `--from` copied it
    pending: str  # "checkout" or "setup", until that step has succeeded


class Baseline(TypedDict):
    """What 0.2.0 stored of the checkout as it was when the session began."""

    folder: str
    root: str
    commit: str  # empty if it had none
    tree: str  # with the edits that were not committed, if there were any
    time: float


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
        self.snapshots = self.path / "snapshots"
        self.socket = self.path / "api.sock"
        if len(os.fsencode(self.socket)) > MAX_SOCKET_PATH_BYTES:
            digest = zlib.crc32(os.fsencode(self.path.resolve()))
            self.socket = Path(f"/tmp/ccw-{os.getuid()}/{name[:48]}-{digest:08x}.sock")
        self.stderr = self.path / "stderr.log"  # of a session in the background
        self.worktree = root / ".worktrees" / name  # apart, so that deleting a session's folder loses no work

    def claim(self) -> int:
        """Holds the name until the descriptor is closed, or this process ends however it ends."""
        try:
            for folder in (self.path, self.socket.parent):
                make_private(folder)
            lock = os.open(self.path / "lock", os.O_RDWR | os.O_CREAT, 0o600)
            for _ in range(CLAIM_ATTEMPTS):  # a command that asks whether we run has the lock for a moment
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    return lock
                time.sleep(CLAIM_PAUSE_SECONDS)
        except OSError as error:
            raise SettingError(f"CCW_STATE_DIR: cannot use {error.filename}: {error.strerror}") from None
        os.close(lock)
        raise SettingError(f"a session named {self.name} is already running; choose another name")

    @contextlib.contextmanager
    def claimed(self) -> Iterator[int]:
        lock = self.claim()
        try:
            yield lock
        finally:
            os.close(lock)

    def instance_id(self) -> str:
        """The same for every process on this machine, and for no other session anywhere."""
        import hashlib

        marks: list[object] = [os.uname().nodename, self.name]
        with contextlib.suppress(OSError):
            found = self.path.stat()
            marks += [found.st_dev, found.st_ino]
            marks.append(Path("/proc/sys/kernel/random/boot_id").read_text())  # clones share all the rest
        return hashlib.sha256(repr(marks).encode()).hexdigest()[:16]

    def read_card(self) -> Card:
        return cast(Card, self._read("session.json"))

    def write_card(self, card: Card) -> None:
        with contextlib.suppress(CcwError):  # a full disk must not stop the agent, and the journal reports it
            self._write("session.json", card)

    def working_folder(self) -> str:
        card = self.read_card()
        return str(card.get("working_folder") or card.get("folder", ""))

    def read_recipe(self) -> Recipe:
        return cast(Recipe, self._read("start.json"))

    def write_recipe(self, recipe: Recipe) -> None:
        self._write("start.json", recipe)

    def read_guards(self) -> dict[str, Any]:
        return self._read("guards.json")

    def write_guards(self, guards: dict[str, Any]) -> None:
        self._write("guards.json", guards)

    def read_baseline(self) -> Baseline | None:
        return cast(Baseline, self._read("baseline.json")) or None

    def read_fingerprints(self) -> dict[str, Any]:
        return self._read("fingerprints.json")

    def write_fingerprints(self, fingerprints: dict[str, Any]) -> None:
        with contextlib.suppress(CcwError):
            self._write("fingerprints.json", fingerprints)

    def _read(self, name: str) -> dict[str, Any]:
        try:
            found = json.loads((self.path / name).read_bytes())
        except (OSError, ValueError):
            return {}
        return found if isinstance(found, dict) else {}

    def _write(self, name: str, value: object) -> None:
        try:
            write_whole(self.path / name, json.dumps(value).encode())
        except OSError as error:
            raise CcwError(f"cannot write {self.path / name}: {error.strerror}") from None


def make_private(folder: Path) -> None:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.geteuid() or not stat.S_ISDIR(found.st_mode):
        raise CcwError(f"{folder} is not a folder of this user's")
    folder.chmod(0o700)
