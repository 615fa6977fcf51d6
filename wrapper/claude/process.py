"""One launch of claude, with what watches it: its terminal, its status file and its exit."""

import re
import signal
import textwrap
from collections.abc import Callable

import anyio
import structlog
from anyio.abc import TaskGroup

from wrapper.base.wakeup import Wakeup
from wrapper.claude.input.keyboard import ENTER, ESCAPE, Keyboard
from wrapper.claude.launch import consent
from wrapper.claude.launch.launcher import Launcher
from wrapper.claude.signals import Status
from wrapper.claude.status import StatusFile
from wrapper.terminal.child import Child
from wrapper.terminal.pty import Terminal
from wrapper.terminal.reaper import reap

# A panel's rule, or the plain one below the command that opened the dialog.
_DIALOG_TOP = re.compile(r"^(?:\u2594{20}|\u276f /.*\s+\u2500{20}).*\n", re.MULTILINE)
_CONFIRMATION = re.compile(r"^\W*\d\. (Yes|No)\b|\benter to confirm", re.MULTILINE | re.IGNORECASE)
_SKIPPED_VALUES = re.compile(r"^ *Settings Warning$.*^ *\u276f 1\. Continue$", re.MULTILINE | re.DOTALL)
_INVALID_SETTINGS = re.compile(r"^ *Settings Error\s+(\S.*)", re.MULTILINE)
_RETRY = re.compile(r"retrying in .* attempt \d+/\d+", re.IGNORECASE)

log = structlog.get_logger()


class Claude:
    def __init__(
        self,
        child: Child,
        launcher: Launcher,
        changed: Wakeup,
        on_status: Callable[[Status], None],
        on_output: Callable[[bytes], bool],
    ) -> None:
        self.child = child
        self.terminal = Terminal(child, self._output)
        self.keyboard = Keyboard(self.terminal, launcher.editor, changed, self.look)
        self.status = StatusFile(launcher.home, child)
        self.session_started = False
        self.quitting = False
        self.why_ended = ""  # when ccw itself did that, to start it again
        self.refusal = ""  # when ccw ended it only to keep a command from taking effect
        self._launcher = launcher
        self._answered: set[str] = set()
        self._mode = ""
        self._changed = changed
        self._on_status = on_status
        self._on_output = on_output
        self._may_be_retrying = False

    @property
    def exited(self) -> bool:
        return self.child.exit_code is not None

    @property
    def ready(self) -> bool:
        """Input that is sent before all three have happened is lost."""
        return self.session_started and self.terminal.screen.takes_pastes and bool(self._mode)

    def watch(self, tasks: TaskGroup) -> None:
        tasks.start_soon(self.terminal.drain)
        tasks.start_soon(self.status.follow, self._status)
        tasks.start_soon(reap, self.child, self._changed.notify)

    def look(self) -> str:
        """The status as of this instant, for the moment before a key is pressed."""
        if status := self.status.poll():
            self._status(status)
        return self._mode

    def is_retrying(self) -> bool:
        """Only the screen tells of API retries."""
        self._may_be_retrying = self._may_be_retrying and bool(_RETRY.search(self.terminal.screen.text()))
        return self._may_be_retrying

    def dialog(self) -> tuple[str, bool]:
        """Its text, without the conversation above its top rule, and whether it asks for confirmation."""
        text = textwrap.dedent(_DIALOG_TOP.split(self.terminal.screen.text())[-1])
        return text, bool(_CONFIRMATION.search(text))

    def finds_no_conversation(self) -> bool:
        return "No conversation found" in self.terminal.screen.text()

    async def decline_consent(self) -> str:
        """Says no, once, if the screen asks about a server or an import. Returns the question."""
        question = self.terminal.screen.text()
        if question in self._answered or not consent.DIALOG.search(question):
            return ""
        self._answered.add(question)
        await self.terminal.write(ESCAPE)
        return question

    async def pass_settings_warning(self) -> str:
        """Goes on without the values that claude has skipped, as `claude -p` does. Returns the warning."""
        warning = self.terminal.screen.text()
        if warning in self._answered or not _SKIPPED_VALUES.search(warning):
            return ""
        self._answered.add(warning)
        await self.terminal.write(ENTER)
        return warning

    def invalid_settings_file(self) -> str:
        """The one that the screen asks about. Going on without it would drop its deny rules too."""
        asked = _INVALID_SETTINGS.search(self.terminal.screen.text())
        return asked[1] if asked else ""

    def check_settings(self) -> None:
        if self._launcher.reread_sandbox():
            log.warning("claude's sandbox was turned on; claude restarts, so that its hooks still arrive")
            self.why_ended = "its sandbox was turned on"
            self.child.send(signal.SIGTERM)

    async def end(self, grace: float) -> None:
        for number, seconds in ((signal.SIGTERM, grace), (signal.SIGKILL, 1.0)):
            self.child.send(number)
            with anyio.move_on_after(seconds):
                await self._changed.until(lambda: self.exited)

    def _output(self, chunk: bytes) -> bool:
        self._may_be_retrying |= b"ttempt" in chunk or b"etrying" in chunk
        self._changed.notify()
        return self._on_output(chunk)

    def _status(self, status: Status) -> None:
        if "dialog" in (self._mode, status.mode):  # claude's own /sandbox fires no hook
            self.check_settings()
        self._mode = status.mode
        self._on_status(status)
        self._changed.notify()
