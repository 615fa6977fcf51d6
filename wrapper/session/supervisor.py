"""Keeps claude running: boot, relaunch after a crash, and the end of every process that it started."""

import signal
import time

import anyio
import structlog

from wrapper.base.backoff import Backoff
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

# After this many failed launches in a row, ccw gives up.
MAX_FAILURES = 3
# The wait before a relaunch. It doubles with each failure in a row.
BACKOFF_SECONDS = 0.25
# A launch that lasts this long, or that completes a turn, ends the row of failures.
HEALTHY_SECONDS = 60
# Each step of a stop gets a share of CCW_SHUTDOWN_SECONDS, up to the most that it is worth waiting for.
CLAUDE_SHARE = 0.3
CLAUDE_SECONDS = 10.0
LEFTOVER_SHARE = 0.1
LEFTOVER_SECONDS = 2.0
DRAIN_SHARE = 0.2
# A claude that cannot start says why in the last lines of its screen.
LAST_WORDS_LINES = 3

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
        backoff = Backoff(BACKOFF_SECONDS)
        try:
            while True:
                began = time.monotonic()
                turns_before = session.turns.completed_count
                problem = await self._see_through(child)
                if session.stop_requested.is_set():
                    break
                has_lasted = time.monotonic() - began > HEALTHY_SECONDS
                if has_lasted or not problem or session.turns.completed_count > turns_before:
                    backoff = Backoff(BACKOFF_SECONDS)
                pause = backoff.after_failure()
                if backoff.failures >= MAX_FAILURES:
                    raise CcwError(f"claude failed {backoff.failures} times in a row: {problem}")
                with anyio.move_on_after(pause):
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
        """One launch, from its boot to the end of its last descendant. Returns any fault."""
        session = self._session
        claude = session.claude = Claude(
            child, self._launcher, session.changed, session.step, session.take_output
        )
        booted = False
        boot_error: CcwError | None = None
        async with anyio.create_task_group() as watchers:
            claude.watch(watchers)
            watchers.start_soon(session.mod.follow, claude)
            try:
                booted = await self._boot(claude)
                await session.changed.until(lambda: claude.exited or session.stop_requested.is_set())
            except CcwError as error:
                boot_error = error  # It is raised once nothing of this launch is left running.
            if claude.quitting:
                session.stop()
            expected = session.stop_requested.is_set()
            await self._end_processes(claude)
            watchers.cancel_scope.cancel()
        claude.terminal.close()
        if not expected:
            session.read_mode()  # The relaunch must not loosen a mode that a person has just tightened.
        session.claude = None
        session.boot_is_stuck = False
        await self._drain(final=True)
        code = -signal.SIGKILL if child.exit_code is None else child.exit_code
        was_meant = expected or bool(claude.refusal)
        ended = ClaudeExit(level="info" if was_meant else "error", exit_code=code, expected=was_meant)
        session.feed.emit([ended])
        if boot_error:
            raise boot_error
        problem = f"it {ended.how}"
        if code == -signal.SIGKILL and session.memory_kills.new():
            problem += ", because the system ran out of memory"
        if claude.quitting:
            session.step(msg.Gone("quit", "claude was told to exit"))
        elif claude.refusal:
            session.step(msg.Gone("blocked", claude.refusal))
            return ""
        elif not expected:
            session.step(msg.Gone("crashed", _cause_of_crash(claude, problem)))
            if not booted:
                problem += await self._explain_early_exit(claude)
        return problem

    async def _end_processes(self, claude: Claude) -> None:
        """Ends claude, and then whatever it has left running."""
        self._session.step(msg.Down(for_good=False))
        for task in self._session.machine.background_tasks:
            log.warning("ending background work", type=task.type, description=task.description)
        await claude.end(self._share(CLAUDE_SHARE, CLAUDE_SECONDS))
        await anyio.to_thread.run_sync(
            self._launcher.keeper.sweep, self._share(LEFTOVER_SHARE, LEFTOVER_SECONDS)
        )
        with anyio.move_on_after(self._share(LEFTOVER_SHARE, LEFTOVER_SECONDS)):
            await self._session.verifier.until_over()

    async def _boot(self, claude: Claude) -> bool:
        session = self._session
        if not await booting.until_ready(session, claude, self._launcher, self._settings):
            return False
        await session.mod.until_loaded(claude)
        # A resumed conversation's history belongs to no turn, so it is read before one can begin.
        await self._drain(final=False)
        session.was_ready = True
        session.boot_is_stuck = False
        session.step(msg.Ready())
        return True

    async def _explain_early_exit(self, claude: Claude) -> str:
        """Returns claude's last words, to go with the error. Raises CcwError if a relaunch cannot help."""
        if claude.keyboard.has_been_typed_on:
            # A person has declined something at the terminal, and a relaunch would only ask them again.
            raise CcwError("claude exited after the answer at the terminal")
        await booting.check_version(self._session, self._launcher.binary)
        screen = claude.terminal.screen.text()
        log.error("claude exited before it was ready", screen=screen)
        if NO_SIDELOADING in screen:
            # claude has fetched this policy itself, so ccw could not read it beforehand.
            self._launcher.mod_obstacle = f"the policy {NO_SIDELOADING} forbids the mod"
        if claude.finds_no_conversation() and self._session.workplace.resumable():
            log.warning("claude cannot resume the conversation; a new one starts")
            self._session.workplace.forget_conversation()
        if self._settings.stream_policy != "full":
            return ""
        # The screen is masked before it is cut, so that no piece of a secret is left.
        lines = self._session.feed.renderer.mask(screen).splitlines()
        last_words = " ".join(line.strip() for line in lines[-LAST_WORDS_LINES:])
        return f" ({last_words})" if last_words else ""

    async def _drain(self, *, final: bool) -> None:
        """A blocked stdout can hold the tailer back. What is not read now is read later."""
        with anyio.move_on_after(self._settings.shutdown_seconds * DRAIN_SHARE) as scope:
            await self._session.conversation.tailer.drain(final=final)
        self._session.workplace.is_read = final and not scope.cancelled_caught
        if scope.cancelled_caught:
            log.warning("the transcript has not been read to its end yet")
        # The turn is about to end, and what it did before it was cut is still its change.
        await self._session.changes.look(self._settings.shutdown_seconds * DRAIN_SHARE)

    def _share(self, share: float, most: float) -> float:
        return min(self._settings.shutdown_seconds * share, most)


def _cause_of_crash(claude: Claude, problem: str) -> str:
    if claude.why_ended:
        return f"ccw restarted claude: {claude.why_ended}"
    return f"claude died: {problem}"
