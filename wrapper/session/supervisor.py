"""Keeps claude running: boot, relaunch after a crash, and the end of every process that it started."""

import time

import anyio
import structlog

from wrapper.base.errors import CcwError
from wrapper.claude.launch.launcher import Launcher
from wrapper.claude.mod.install import NO_SIDELOADING
from wrapper.claude.process import Claude
from wrapper.config.settings import Settings
from wrapper.protocol.events import ClaudeExit
from wrapper.session import booting
from wrapper.session.machine import messages as msg
from wrapper.session.manager import Session
from wrapper.terminal.child import Child

MAX_FAILURES = 3
BACKOFF_SECONDS = 0.25  # doubles with each failure in a row
HEALTHY_SECONDS = 60  # a launch that lasts this long, or finishes a turn, ends the row
# Shares of CCW_SHUTDOWN_SECONDS, and the most that each step is worth waiting for.
CLAUDE_SHARE, CLAUDE_SECONDS = 0.3, 10.0
LEFTOVER_SHARE, LEFTOVER_SECONDS = 0.1, 2.0
DRAIN_SHARE = 0.2

log = structlog.get_logger()


class Supervisor:
    def __init__(self, settings: Settings, session: Session, launcher: Launcher) -> None:
        self._settings = settings
        self._session = session
        self._launcher = launcher

    async def fail_inherited_turns(self) -> None:
        """Ends what a killed ccw left open, after the events that claude wrote in the meantime."""
        session = self._session
        for turn in session.turns.unfinished():
            if turn.state == "running":
                session.step(msg.Inherited(turn.turn_id))
                await self._drain(final=False)
                session.step(msg.Gone("crashed", "ccw was killed during the turn"))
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
                child = self._launcher.start(session.workplace.resumable(), session.workplace.permission_mode)
                session.mod.expect_launch()
        except CcwError:
            session.stop(resume_next_time=True)
            session.step(msg.Gone("crashed", "claude cannot be kept running"))
            raise
        session.step(msg.Gone("shutdown", "ccw was shut down"))

    async def _see_through(self, child: Child) -> str:
        """One launch, from its boot to the end of its last descendant. Returns what went wrong."""
        session = self._session
        claude = session.claude = Claude(
            child, self._launcher, session.changed, session.step, session.take_output
        )
        error: CcwError | None = None
        async with anyio.create_task_group() as watchers:
            claude.watch(watchers)
            watchers.start_soon(session.mod.follow, claude)
            try:
                booted = await self._boot(claude)
                await session.changed.until(lambda: claude.exited or session.stop_requested.is_set())
            except CcwError as failure:
                booted, error = False, failure
            if claude.quitting:
                session.stop()
            expected = session.stop_requested.is_set()
            session.step(msg.Down(for_good=False))
            for task in session.machine.background_tasks:
                log.warning("ending background work", type=task.type, description=task.description)
            await claude.end(self._share(CLAUDE_SHARE, CLAUDE_SECONDS))
            await anyio.to_thread.run_sync(
                self._launcher.keeper.sweep, self._share(LEFTOVER_SHARE, LEFTOVER_SECONDS)
            )
            watchers.cancel_scope.cancel()
        claude.terminal.close()
        if not expected:
            session.read_mode()
        session.claude, session.boot_is_stuck = None, False
        await self._drain(final=True)
        code = child.exit_code if child.exit_code is not None else -9
        ended = ClaudeExit(level="info" if expected else "error", exit_code=code, expected=expected)
        session.feed.emit([ended])
        if error:
            raise error
        problem = f"it {ended.how}"
        if claude.quitting:
            session.step(msg.Gone("quit", "claude was told to exit"))
        elif not expected:
            restarted = claude.why_ended and f"ccw restarted claude: {claude.why_ended}"
            session.step(msg.Gone("crashed", restarted or f"claude died: {problem}"))
            if not booted and claude.keyboard.has_been_typed_on:  # asking again would ignore their no
                raise CcwError("claude exited after the answer at the terminal")
            if not booted:
                return problem + await self._explain_early_exit(claude)
        return problem

    async def _boot(self, claude: Claude) -> bool:
        session = self._session
        if not await booting.until_ready(session, claude, self._launcher, self._settings):
            return False
        await session.mod.until_loaded(claude)
        # A resumed conversation's history belongs to no turn, so it is read before one can begin.
        await self._drain(final=False)
        session.was_ready, session.boot_is_stuck = True, False
        session.step(msg.Ready())
        return True

    async def _explain_early_exit(self, claude: Claude) -> str:
        await booting.check_version(self._session, self._launcher.binary)
        screen = claude.terminal.screen.text()
        log.error("claude exited before it was ready", screen=screen)
        if NO_SIDELOADING in screen:  # a policy that claude has fetched, and ccw could not read beforehand
            self._launcher.mod_obstacle = f"the policy {NO_SIDELOADING} forbids the mod"
        if claude.finds_no_conversation() and self._session.workplace.resumable():
            log.warning("claude cannot resume the conversation; a new one starts")
            self._session.workplace.forget_conversation()
        # Masked before it is cut, so that no piece of a secret is left.
        said = self._session.feed.renderer.redactor.mask(screen).splitlines()[-3:]
        return (
            f" ({' '.join(map(str.strip, said))})" if said and self._settings.stream_policy == "full" else ""
        )

    async def _drain(self, *, final: bool) -> None:
        """A blocked stdout can hold the tailer back. What is not read now is read later."""
        with anyio.move_on_after(self._settings.shutdown_seconds * DRAIN_SHARE) as scope:
            await self._session.conversation.tailer.drain(final=final)
        self._session.workplace.is_read = final and not scope.cancelled_caught
        if scope.cancelled_caught:
            log.warning("the transcript has not been read to its end yet")

    def _share(self, share: float, most: float) -> float:
        return min(self._settings.shutdown_seconds * share, most)
