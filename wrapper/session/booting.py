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

STUCK_SECONDS = 5.0

log = structlog.get_logger()


async def until_ready(session: Session, claude: Claude, launcher: Launcher, settings: Settings) -> bool:
    """False when claude exits first, or a stop is asked for. Raises CcwError when it will not be ready."""

    def is_over() -> bool:
        return claude.exited or session.stop_requested.is_set()

    async def decided_within(seconds: float) -> bool:
        with anyio.move_on_after(seconds):
            await session.changed.until(lambda: claude.ready or is_over())
        return claude.ready or is_over()

    for warning in launcher.warnings:
        log.warning(warning)
    limit = settings.boot_seconds
    first_wait = min(STUCK_SECONDS, limit / 2)
    while not await decided_within(first_wait) and launcher.withheld and not session.viewers:
        if not await _answer_unattended(claude):
            break
    if not await decided_within(0):
        await check_version(session, launcher.binary)
        if claude.terminal.screen.takes_pastes and not claude.session_started:
            session.boot_is_stuck = True
            session.tick()
            if not session.viewers:
                advice = f"claude may be asking a question; answer it with `ccw attach {session.name}`"
                log.warning(advice, screen=claude.terminal.screen.text())
            if settings.approval_seconds == math.inf:  # this session waits for a person without limit
                await session.changed.until(lambda: claude.session_started or is_over())
        while not await decided_within(limit - first_wait):
            if not session.viewers:
                log.error("claude did not become ready", screen=claude.terminal.screen.text())
                why = _why_not_ready(claude, unattended=bool(launcher.withheld))
                raise CcwError(f"claude was not ready after {limit:g} s: {why}")
            # A person who is logging in takes as long as they take.
            await session.changed.until(lambda: claude.ready or is_over() or not session.viewers)
    if is_over():
        return False
    _refuse_if_old(claude.status.version)
    # Only now is it known which conversation a title, or a person at claude's list, has chosen.
    open_elsewhere.check_conversation(launcher.home, session.workplace.session_id, own_pid=claude.status.pid)
    return True


async def _answer_unattended(claude: Claude) -> bool:
    """Whether the screen showed a question that ccw has now answered."""
    if file := claude.invalid_settings_file():
        log.error("claude refuses a settings file", screen=claude.terminal.screen.text())
        raise CcwError(f"claude finds an error in {file}; `claude doctor` in this folder says which")
    if screen := await claude.decline_consent():
        log.warning("ccw declined what claude asked; to allow it, run claude here once", screen=screen)
    elif screen := await claude.pass_settings_warning():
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
