"""Keeps claude running: boot, relaunch after a crash, and the end of every process that it started."""

import time

import anyio
import structlog

from wrapper.claude import version
from wrapper.claude.launch import Launcher
from wrapper.claude.process import Claude
from wrapper.config import Settings
from wrapper.errors import CcwError, SettingError
from wrapper.events import ClaudeExit
from wrapper.feed.live import Feed
from wrapper.metrics import Metrics
from wrapper.session import messages as msg
from wrapper.session.manager import Session
from wrapper.terminal.child import Child

MAX_FAILURES = 3
BACKOFF_SECONDS = 0.25  # doubles with each failure in a row
HEALTHY_SECONDS = 60  # a launch that lasts this long, or finishes a turn, ends the row
STUCK_SECONDS = 5.0
# Shares of CCW_SHUTDOWN_SECONDS, and the most that each step is worth waiting for.
CLAUDE_SHARE, CLAUDE_SECONDS = 0.3, 10.0
LEFTOVER_SHARE, LEFTOVER_SECONDS = 0.1, 2.0
DRAIN_SHARE = 0.2

log = structlog.get_logger()


class Supervisor:
    def __init__(
        self, settings: Settings, session: Session, launcher: Launcher, feed: Feed, metrics: Metrics
    ) -> None:
        self._settings = settings
        self._session = session
        self._launcher = launcher
        self._feed = feed
        self._metrics = metrics

    async def fail_inherited_turns(self) -> None:
        """Ends what a killed ccw left open, after the events that claude wrote in the meantime."""
        session = self._session
        for turn in session.turns.unfinished():
            if turn.state == "running":
                session.step(msg.Inherited(turn.turn_id))
                await self._drain(final=False)
                session.step(msg.Buried("crashed", "ccw was killed during the turn"))
            else:
                session.turns.end(
                    msg.End(turn.turn_id, "not_delivered", error="ccw was killed before the turn began")
                )

    async def run(self, child: Child) -> None:
        """Returns when a stop was asked for. Raises CcwError when claude cannot be kept running."""
        session = self._session
        failures = 0
        try:
            while True:
                began, turns_before = time.monotonic(), session.turns.completed_count
                problem = await self._see_through(child)
                if session.stop_requested.is_set():
                    break
                healthy = (
                    time.monotonic() - began > HEALTHY_SECONDS or session.turns.completed_count > turns_before
                )
                failures = 1 if healthy else failures + 1
                if failures >= MAX_FAILURES:
                    raise CcwError(f"claude failed {failures} times in a row: {problem}")
                with anyio.move_on_after(BACKOFF_SECONDS * 2 ** (failures - 1)):
                    await session.stop_requested.wait()
                    break
                self._metrics.restarts.inc()
                child = self._launcher.start(session.conversation.resumable())
        except CcwError:
            session.stop(resume_next_time=True)
            session.step(msg.Buried("crashed", "claude cannot be kept running"))
            raise
        session.step(msg.Buried("shutdown", "ccw was shut down"))

    async def _see_through(self, child: Child) -> str:
        """One launch, from its boot to the end of its last descendant. Returns what went wrong."""
        session = self._session
        claude = session.claude = Claude(
            child, self._launcher, session.changed, session.step, session.viewers.show
        )
        error: CcwError | None = None
        async with anyio.create_task_group() as watchers:
            claude.watch(watchers)
            try:
                booted = await self._boot(claude)
                await session.changed.until(lambda: self._is_over(claude))
            except CcwError as failure:
                booted, error = False, failure
            if claude.quitting:
                session.stop()
            expected = session.stop_requested.is_set()
            session.step(msg.Down(for_good=False))
            await claude.end(self._share(CLAUDE_SHARE, CLAUDE_SECONDS))
            await anyio.to_thread.run_sync(
                self._launcher.keeper.sweep, self._share(LEFTOVER_SHARE, LEFTOVER_SECONDS)
            )
            watchers.cancel_scope.cancel()
        claude.terminal.close()
        session.claude, session.boot_is_stuck = None, False
        await self._drain(final=True)
        code = child.exit_code if child.exit_code is not None else -9
        self._feed.emit(
            [ClaudeExit(level="info" if expected else "error", exit_code=code, expected=expected)]
        )
        if error:
            raise error
        problem = f"it exited with status {code}" if code >= 0 else f"it was killed by signal {-code}"
        if claude.quitting:
            session.step(msg.Buried("quit", "claude was told to exit"))
        elif not expected:
            session.step(msg.Buried("crashed", f"claude died: {problem}"))
            if not booted:
                return problem + await self._explain_early_exit(claude)
        return problem

    def _is_over(self, claude: Claude) -> bool:
        return claude.exited or self._session.stop_requested.is_set()

    async def _boot(self, claude: Claude) -> bool:
        session, limit = self._session, self._settings.boot_seconds

        async def ready_within(seconds: float) -> bool:
            with anyio.move_on_after(seconds):
                await session.changed.until(lambda: claude.ready or self._is_over(claude))
            return claude.ready or self._is_over(claude)

        if not await ready_within(min(STUCK_SECONDS, limit / 2)):
            await self._check_version()
            if claude.terminal.screen.takes_pastes and not claude.session_started and not session.viewers:
                session.boot_is_stuck = True
                session.tick()
                advice = f"claude may be asking a question; answer it with `ccw attach {session.name}`"
                log.warning(advice, screen=claude.terminal.screen.text())
            remaining = limit - min(STUCK_SECONDS, limit / 2)
            while not await ready_within(remaining):
                if not session.viewers:
                    log.error("claude did not become ready", screen=claude.terminal.screen.text())
                    raise CcwError(f"claude was not ready after {limit:g} s: {_why_not_ready(claude)}")
                # A person who is logging in takes as long as they take.
                await session.changed.until(
                    lambda: claude.ready or self._is_over(claude) or not session.viewers
                )
        if self._is_over(claude):
            return False
        if objection := version.objection(claude.status.version):
            raise SettingError(objection)
        # A resumed conversation's history belongs to no turn, so it is read before one can begin.
        await self._drain(final=False)
        session.was_ready, session.boot_is_stuck = True, False
        session.step(msg.Ready())
        return True

    async def _explain_early_exit(self, claude: Claude) -> str:
        await self._check_version()
        screen = claude.terminal.screen.text()
        log.error("claude exited before it was ready", screen=screen)
        if claude.finds_no_conversation() and self._session.conversation.resumable():
            log.warning("claude cannot resume the conversation; a new one starts")
            self._session.conversation.forget()
        # Masked before it is cut, so that no piece of a secret is left.
        said = self._feed.renderer.redactor.mask(screen).splitlines()[-3:]
        return (
            f" ({' '.join(map(str.strip, said))})" if said and self._settings.stream_policy == "full" else ""
        )

    async def _check_version(self) -> None:
        """A good boot needs no second process: the status file has the version."""
        async with anyio.create_task_group() as tasks:
            found = ""

            async def unless_stopped() -> None:
                await self._session.stop_requested.wait()
                tasks.cancel_scope.cancel()

            tasks.start_soon(unless_stopped)
            found = await anyio.to_thread.run_sync(
                version.ask_version, self._launcher.binary, abandon_on_cancel=True
            )
            tasks.cancel_scope.cancel()
        if objection := version.objection(found):
            raise SettingError(objection)

    async def _drain(self, *, final: bool) -> None:
        """A blocked stdout can hold the tailer back. What is not read now is read later."""
        with anyio.move_on_after(self._settings.shutdown_seconds * DRAIN_SHARE) as scope:
            await self._session.conversation.drain(final=final)
        if scope.cancelled_caught:
            log.warning("the transcript has not been read to its end yet")

    def _share(self, share: float, most: float) -> float:
        return min(self._settings.shutdown_seconds * share, most)


def _why_not_ready(claude: Claude) -> str:
    if not claude.terminal.screen.takes_pastes:
        return "it never drew its screen"
    if not claude.session_started:
        return (
            "it is asking a question, or its hooks are turned off. "
            "Answer with `ccw run --attach`, set CCW_UNATTENDED=true, or run `ccw doctor`"
        )
    return "it keeps no status file where ccw looks for one; run `ccw doctor`"
