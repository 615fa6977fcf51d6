"""Tells the person when a session needs them or ends a turn: on the desktop, or through their own command."""

import contextlib
import html
import os
import shutil
import signal
import subprocess
import sys
import tempfile

import anyio
import structlog

from wrapper.base.threads import off_loop
from wrapper.base.wakeup import Wakeup
from wrapper.config.variables import SECRETS, environ_without
from wrapper.protocol import events as ev
from wrapper.protocol.decoding import decode
from wrapper.protocol.lines import with_action
from wrapper.store.journal import Journal
from wrapper.text.display import clip, one_line
from wrapper.text.notices import notice_of

COMMAND_SECONDS, FLUSH_SECONDS = 10.0, 2.0
# claude shows a dialog just before it asks ccw about a permission, and ccw closes some dialogs itself.
DIALOG_SECONDS = 1.0
BODY_COLUMNS = 200
_WANTED = with_action("turn_end", "approval_request", "session_state")

log = structlog.get_logger()


class Notifier:
    def __init__(self, command: str, name: str, journal: Journal) -> None:
        self._command = command
        self._name = name
        self._journal = journal
        self._after = journal.last_seq  # what earlier runs did is no news
        self._dialog: bytes | None = None  # told only if it stays
        self._dialog_due = 0.0
        self._progress = Wakeup()
        self._has_failed = False

    async def run(self) -> None:
        journal = self._journal
        while True:
            with anyio.move_on_after(self._dialog_due - anyio.current_time() if self._dialog else None):
                await journal.changed.until(lambda: self._after < journal.last_seq)
            if chunk := journal.read(self._after):
                for line in _WANTED.findall(chunk.lines):
                    await self._take(line)
                self._after = chunk.last_seq
                self._progress.notify()
                await anyio.sleep(0)
            elif dialog := self._dialog:
                self._dialog = None
                await self._tell(dialog)

    async def flush(self) -> None:
        with anyio.move_on_after(FLUSH_SECONDS):
            await self._progress.until(lambda: self._after >= self._journal.last_seq)

    async def _take(self, line: bytes) -> None:
        self._dialog = None
        if not isinstance(event := decode(line), ev.SessionState):
            await self._tell(line)
        elif notice_of(event):
            self._dialog, self._dialog_due = line, anyio.current_time() + DIALOG_SECONDS

    async def _tell(self, line: bytes) -> None:
        if not (notice := notice_of(decode(line))):
            return
        title, body = f"{self._name} {notice[0]}", clip(one_line(notice[1][:2000]), BODY_COLUMNS)
        command = desktop_command(title, body) if self._command == "desktop" else ["sh", "-c", self._command]
        environ = environ_without(SECRETS) | {"CCW_NOTIFY_TITLE": title, "CCW_NOTIFY_BODY": body}
        problem = await _run(command, environ, line + b"\n") if command else ""
        if problem and not self._has_failed:
            log.warning("CCW_NOTIFY failed", cause=problem)
        self._has_failed = bool(problem)


def desktop_command(title: str, body: str) -> list[str]:
    """Empty where there is no notifier. The words are arguments, and never part of a script."""
    if sys.platform == "darwin":
        script = (
            "on run argv",
            "display notification (item 2 of argv) with title (item 1 of argv)",
            "end run",
        )
        return ["osascript", *(part for line in script for part in ("-e", line)), title, body]
    # The body is read as markup, after notify-send has read its backslashes as escapes.
    body = html.escape(body, quote=False).replace("\\", "\\\\")
    return ["notify-send", "--app-name=ccw", "--", title, body] if shutil.which("notify-send") else []


async def _run(command: list[str], environ: dict[str, str], event: bytes) -> str:
    """Returns what went wrong."""
    try:
        with tempfile.TemporaryFile() as stdin:  # unlike a pipe, it need not be read
            stdin.write(event)
            stdin.seek(0)
            quiet = subprocess.DEVNULL
            process = subprocess.Popen(
                command, stdin=stdin, stdout=quiet, stderr=quiet, env=environ, process_group=0
            )
    except (OSError, ValueError) as error:
        return type(error).__name__
    try:
        status = await off_loop(lambda: process.wait(COMMAND_SECONDS))
    except subprocess.TimeoutExpired:
        return f"it had not ended after {COMMAND_SECONDS:g} s"
    finally:
        if process.poll() is None:
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    return f"it exited with status {status}" if status else ""
