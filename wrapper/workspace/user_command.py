"""Runs a shell command that the user gave, such as the set-up, and leaves none of its processes behind."""

import os
import select
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, NamedTuple

from wrapper.base.checkouts import checkout_of, shared_folder
from wrapper.base.errors import CcwError
from wrapper.config.settings import TABLE
from wrapper.config.variables import environ_without
from wrapper.terminal import tree
from wrapper.terminal.memory import DIE_FIRST
from wrapper.text.display import duration
from wrapper.workspace.git import ask

# Far more is kept than is shown, so that a secret of many lines is still whole when it is masked.
KEPT_BYTES = 512 * 1024
SHOWN_CHARACTERS = 16 * 1024
READ_BYTES = 65536
POLL_SECONDS = 0.02
GRACE_SECONDS = 2.0


class Outcome(NamedTuple):
    exit_code: int | None  # None if it was stopped, and negative for a signal
    ending: str  # in words that follow "the command"
    unmasked_output: str  # the end of stdout and stderr together

    @property
    def succeeded(self) -> bool:
        return self.exit_code == 0

    def masked(self, mask: Callable[[str], str], limit: int = SHOWN_CHARACTERS) -> str:
        """The end of the output. It is cut only after masking, which would not know half a secret."""
        text = mask(self.unmasked_output)
        if len(text) <= limit:
            return text
        end = text[-limit:]
        return "…\n" + (end.partition("\n")[2] or end)


class PrintedToPipe:
    """The last of what a command has printed. Any thread may read it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept = bytearray()
        self._size = 0

    def add(self, chunk: bytes) -> None:
        with self._lock:
            self._size += len(chunk)
            self._kept += chunk
            del self._kept[:-KEPT_BYTES]

    def size(self) -> int:
        return self._size

    def read(self, start: int, end: int) -> bytes:
        """Empty if the start is no longer kept."""
        with self._lock:
            dropped = self._size - len(self._kept)
            return bytes(self._kept[start - dropped : end - dropped]) if start >= dropped else b""

    def text(self) -> str:
        text = self._kept.decode(errors="replace")
        if self._size > KEPT_BYTES:
            # The first line has lost its start, which may be what shows it to be a secret.
            return "…\n" + text.partition("\n")[2]
        return text


def configured(folder: Path, key: str) -> str:
    """The command in `git config KEY`. A file that the repository tracks is passed over.

    Such a file can be included by the person's own settings, and anyone who can commit can change it.
    """
    listed = ask(folder, "config", "-z", "--show-origin", "--get-all", key).split("\0")
    root = checkout_of(folder) or folder
    for origin, command in reversed(list(zip(listed[::2], listed[1::2], strict=False))):
        if not (origin.startswith("file:") and _is_tracked(root / origin.removeprefix("file:"), root)):
            return command.strip()
    return ""


def _is_tracked(file: Path, root: Path) -> bool:
    file = file.resolve()
    checkout = checkout_of(file.parent)
    if not checkout or shared_folder(checkout).resolve() != shared_folder(root).resolve():
        return False
    return bool(ask(checkout, "--literal-pathspecs", "ls-files", "--", str(file)))


def run_command(
    command: str,
    folder: Path,
    *,
    seconds: float,
    variables: Mapping[str, str] = {},
    stop: threading.Event | None = None,
    has_own_group: bool = False,
    printed: PrintedToPipe | None = None,
) -> Outcome:
    """Blocks until the command and all that it started have ended. Another thread can set `stop`, and
    read what it has `printed` so far.

    In a process group of its own it cannot ask at the terminal, and a `kill 0` in it does not reach ccw.
    """
    # Its processes are known by a variable and by an open file, since some programs drop one or the other.
    mark = f"CCW_COMMAND_{os.urandom(8).hex().upper()}"
    environ = environ_without(TABLE) | dict(variables) | {mark: "1", "PWD": str(folder)}
    try:
        with tempfile.NamedTemporaryFile(suffix=mark) as marked_file:
            process = subprocess.Popen(
                ["/bin/sh", "-c", f"{DIE_FIRST}; {command}"],
                cwd=folder,
                env=environ,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[marked_file.fileno()],
                process_group=0 if has_own_group else None,
            )
            with process:
                return _follow(process, mark, seconds, stop or threading.Event(), printed or PrintedToPipe())
    except OSError as error:
        raise CcwError(f"cannot run a command in {folder}: {error.strerror}") from None


def _follow(
    process: "subprocess.Popen[bytes]",
    mark: str,
    seconds: float,
    stop: threading.Event,
    printed: PrintedToPipe,
) -> Outcome:
    assert process.stdout
    output = _Output(process.stdout, printed)
    deadline = time.monotonic() + seconds
    try:
        while process.poll() is None and time.monotonic() < deadline and not stop.is_set():
            if not output.read(POLL_SECONDS) and output.has_ended:
                stop.wait(POLL_SECONDS)
        code = process.poll()
    finally:
        running = tree.family(process.pid) if process.poll() is None else []
        tree.end(lambda: tree.marked(mark, mark) | set(running), GRACE_SECONDS)
    drained_by = time.monotonic() + GRACE_SECONDS
    while output.read(0) and time.monotonic() < drained_by:
        pass
    if code is None:
        ending = "was stopped" if stop.is_set() else f"was stopped after {duration(seconds)}"
    else:
        ending = f"exited with status {code}" if code >= 0 else f"was killed by signal {-code}"
    return Outcome(code, ending, printed.text())


class _Output:
    def __init__(self, pipe: IO[bytes], printed: PrintedToPipe) -> None:
        self._fd = pipe.fileno()
        self._waiter = select.poll()
        self._waiter.register(self._fd, select.POLLIN)
        self._printed = printed
        self.has_ended = False

    def read(self, seconds: float) -> bool:
        """Whether anything came within that time."""
        if not self._waiter.poll(seconds * 1000):
            return False
        chunk = os.read(self._fd, READ_BYTES)
        self.has_ended = not chunk
        self._printed.add(chunk)
        return bool(chunk)
