"""Waits for claude to be ready, and says why when it is not."""

import contextlib
import math

import anyio
import structlog

from wrapper.base.errors import CcwError, SettingError
from wrapper.base.first import first_of
from wrapper.base.threads import off_loop
from wrapper.claude import version
from wrapper.claude.launch import open_elsewhere
from wrapper.claude.launch.launcher import Launcher
from wrapper.claude.process import Claude
from wrapper.config.settings import Settings
from wrapper.session.manager import Session

# claude boots in under a second. After this long it is probably showing a question.
STUCK_SECONDS = 5.0

log = structlog.get_logger()


async def until_ready(session: Session, claude: Claude, launcher: Launcher, settings: Settings) -> bool:
    """False when claude exits first, or a stop is asked for. Raises CcwError when it will not be ready."""
    boot = _Boot(session, claude, launcher, settings)
    await boot.wait()
    if boot.is_called_off():
        return False
    _refuse_if_old(claude.status.version)
    # Only now is it known which conversation a title, or a person at claude's list, has chosen.
    open_elsewhere.check_conversation(launcher.home, session.workplace.session_id, own_pid=claude.status.pid)
    return True


class _Boot:
    def __init__(self, session: Session, claude: Claude, launcher: Launcher, settings: Settings) -> None:
        self._session = session
        self._claude = claude
        self._launcher = launcher
        self._settings = settings
        self._is_unattended = bool(launcher.withheld)

    def is_called_off(self) -> bool:
        return self._claude.exited or self._session.stop_requested.is_set()

    async def wait(self) -> None:
        for warning in self._launcher.warnings:
            log.warning(warning)
        first_wait = min(STUCK_SECONDS, self._settings.boot_seconds / 2)
        while not await self._is_decided_within(first_wait):
            may_answer = self._is_unattended and not self._session.viewers.attended
            if not (may_answer and await _answer_unattended(self._claude)):
                break
        if not self._is_decided():
            await self._wait_for_slow_boot(self._settings.boot_seconds - first_wait)

    async def _wait_for_slow_boot(self, seconds: float) -> None:
        session = self._session
        claude = self._claude
        await check_version(session, self._launcher.binary)
        if claude.terminal.screen.takes_pastes and not claude.session_started:
            await self._call_for_a_person()
        while not await self._is_decided_within(seconds):
            if not session.viewers.attended:
                log.error("claude did not become ready", screen=claude.terminal.screen.text())
                why = _why_not_ready(claude, unattended=self._is_unattended)
                raise CcwError(f"claude was not ready after {self._settings.boot_seconds:g} s: {why}")
            # A person who is logging in takes as long as they take.
            await session.changed.until(lambda: self._is_decided() or not session.viewers.attended)

    async def _call_for_a_person(self) -> None:
        """claude has drawn its screen and has not begun its session, so it is probably asking something."""
        session = self._session
        session.boot_is_stuck = True
        session.tick()
        if not session.viewers:
            advice = f"claude may be asking a question; answer it with `ccw attach {session.name}`"
            log.warning(advice, screen=self._claude.terminal.screen.text())
        if self._settings.approval_seconds == math.inf:  # This session waits for a person without limit.
            await session.changed.until(lambda: self._claude.session_started or self.is_called_off())

    def _is_decided(self) -> bool:
        return self._claude.ready or self.is_called_off()

    async def _is_decided_within(self, seconds: float) -> bool:
        with anyio.move_on_after(seconds):
            await self._session.changed.until(self._is_decided)
        return self._is_decided()


async def _answer_unattended(claude: Claude) -> bool:
    """Whether the screen showed a question that ccw has now answered."""
    file = claude.invalid_settings_file()
    if file:
        log.error("claude refuses a settings file", screen=claude.terminal.screen.text())
        raise CcwError(f"claude finds an error in {file}; `claude doctor` in this folder says which")
    screen = await claude.decline_consent()
    if screen:
        log.warning("ccw declined what claude asked; to allow it, run claude here once", screen=screen)
        return True
    screen = await claude.pass_settings_warning()
    if screen:
        log.warning("claude has skipped some values in its settings, and goes on", screen=screen)
    return bool(screen)


async def check_version(session: Session, binary: str) -> None:
    """For a boot that went wrong. A good one needs no second process: the status file has the version."""

    async def ask() -> None:
        release = ""
        with contextlib.suppress(CcwError):  # the binary does not say
            release = await off_loop(lambda: version.stated_version(binary))
        _refuse_if_old(release)

    await first_of(ask, session.stop_requested.wait)


def _refuse_if_old(release: str) -> None:
    if objection := version.objection(release):
        raise SettingError(objection)


def _why_not_ready(claude: Claude, *, unattended: bool) -> str:
    if not claude.terminal.screen.takes_pastes:
        return "it never drew its screen"
    if not claude.session_started:
        also = "" if unattended else "set CCW_UNATTENDED=true, "
        return (
            "it is asking a question, or its hooks are turned off. "
            f"Answer with `ccw run --attach`, {also}or run `ccw doctor`"
        )
    return "it keeps no status file where ccw looks for one; run `ccw doctor`"
