"""Runs the user's check for as long as the state machine wants it, and tells of each run."""

import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import anyio
import structlog
from anyio.abc import TaskGroup
from msgspec import UNSET

from wrapper.base.errors import CcwError
from wrapper.base.threads import off_loop
from wrapper.config.settings import Settings
from wrapper.feed.live import Feed
from wrapper.protocol.events import VerifyEnd, VerifyStart
from wrapper.protocol.turns import Verification
from wrapper.session.machine import messages as msg
from wrapper.session.machine.turn_machine import Machine
from wrapper.session.running_commands import RunningCommands
from wrapper.session.turn_changes import TurnChanges
from wrapper.session.turns.turn_log import Turns
from wrapper.session.workplace import Workplace
from wrapper.terminal.cleanup_guard import Keeper
from wrapper.text.escaping import neutralise
from wrapper.transcript.records.commands import without_colours
from wrapper.workspace import verdicts
from wrapper.workspace.snapshots.ledger import CheckVerdict
from wrapper.workspace.user_command import Outcome, PrintedToPipe, run_command

# A snapshot that takes longer is given up, and the check's result stands without it.
SNAPSHOT_SECONDS = 60.0
STOPPED = Outcome(None, "was stopped", "")

log = structlog.get_logger()


class Verifier:
    def __init__(
        self,
        settings: Settings,
        workplace: Workplace,
        keeper: Keeper,
        feed: Feed,
        machine: Machine,
        turns: Turns,
        changes: TurnChanges,
        commands: RunningCommands,
        shielded: Callable[[str], str],
        step: Callable[[msg.Input], None],
        tasks: TaskGroup,
    ) -> None:
        self._settings = settings
        self._workplace = workplace
        self._keeper = keeper
        self._feed = feed
        self._machine = machine
        self._turns = turns
        self._changes = changes
        self._commands = commands
        self._shielded = shielded
        self._step = step
        self._tasks = tasks
        self._stop = threading.Event()  # These two belong to the latest run.
        self._is_over = anyio.Event()
        self._is_over.set()

    def start(self, order: msg.Verify) -> None:
        self._stop = threading.Event()
        self._is_over = anyio.Event()
        self._tasks.start_soon(self._verify, order, self._stop, self._is_over)

    def stop_unless_wanted(self) -> None:
        turn = self._machine.turn
        if self._machine.phase != "up" or turn is None or not turn.is_verifying:
            self._stop.set()

    async def until_over(self) -> None:
        """Returns once none of the check's processes is left, and its end has been told."""
        await self._is_over.wait()

    async def before_tool(self) -> None:
        """The agent and the check never write at the same time, so it is known whose each change is."""
        await self.until_over()
        self._turns.doubt_pass(self._machine.turn_id)

    async def _verify(self, order: msg.Verify, stop: threading.Event, is_over: anyio.Event) -> None:
        began = time.monotonic()
        start = VerifyStart(
            turn_id=order.turn_id,
            # The number of the event before it makes the id unique, also across restarts.
            tool_use_id=f"verify-{order.turn_id[:8]}-{self._feed.last_seq}",
            command=self._settings.verify,
            attempt=order.attempt,
        )
        self._feed.emit([start])
        try:
            outcome = await self._judge_files(start, stop)
            output = await self._masked(outcome)
            self._tell_end(start, outcome, output, time.monotonic() - began)
        finally:
            stop.set()
            is_over.set()
        if self._settings.shield and not outcome.succeeded:
            output = outcome.masked(partial(_readable, self._shielded))
        command = self._feed.renderer.mask(self._settings.verify)
        self._step(msg.Verified(order.turn_id, outcome.succeeded, command, outcome.ending, output))

    async def _judge_files(self, start: VerifyStart, stop: threading.Event) -> Outcome:
        folder = self._workplace.folder
        await self._changes.pause()
        before = await self._files_in(folder)
        outcome = STOPPED if stop.is_set() else await self._run(start, folder, stop)
        if stop.is_set():  # A command that catches the signal can exit with any status.
            return STOPPED._replace(unmasked_output=outcome.unmasked_output)
        # What a check leaves behind, such as a report, must not make its own result out of date.
        trees = sorted({*before, *await self._files_in(folder)})
        if trees:
            verdict = CheckVerdict(outcome.succeeded, trees)
            try:
                await off_loop(partial(verdicts.keep, self._changes.album, start.turn_id, verdict))
            except OSError as error:
                log.warning("cannot store which files were checked", cause=error.strerror)
        return outcome

    async def _run(self, start: VerifyStart, folder: Path, stop: threading.Event) -> Outcome:
        printed = PrintedToPipe()
        self._commands.begin(start.tool_use_id, start.turn_id, start.command, printed)
        run = partial(
            run_command,
            self._settings.verify,
            folder,
            seconds=self._settings.verify_seconds,
            variables=self._keeper.variables(),
            stop=stop,
            has_own_group=True,
            printed=printed,
        )
        try:
            return await off_loop(run)
        except CcwError as error:
            return Outcome(None, "could not be run", str(error))
        finally:
            await self._commands.end(start.tool_use_id)

    async def _files_in(self, folder: Path) -> list[str]:
        """Their tree, or nothing if no snapshot can be taken."""
        try:
            with anyio.move_on_after(SNAPSHOT_SECONDS):
                return [await off_loop(partial(verdicts.files_now, self._changes.album, folder))]
        except Exception as error:  # As with a turn's own snapshots, no failure of one fails the turn.
            log.debug("it is not known which files are checked", error=str(error))
        return []

    async def _masked(self, outcome: Outcome) -> str:
        self._feed.renderer.refresh_secrets()  # The check may have written a `.env`.
        redactor = self._feed.renderer.redactor_for_job()
        return await off_loop(partial(outcome.masked, partial(_readable, redactor.mask)))

    def _tell_end(self, start: VerifyStart, outcome: Outcome, output: str, seconds: float) -> None:
        shown = output if self._settings.log_transcript else ""
        result = Verification(outcome.succeeded, start.attempt, outcome.exit_code, shown)
        self._turns.note_verification(start.turn_id, result)
        end = VerifyEnd(
            msg=f"the check {'passed' if outcome.succeeded else outcome.ending}",
            turn_id=start.turn_id,
            tool_use_id=start.tool_use_id,
            attempt=start.attempt,
            passed=outcome.succeeded,
            exit_code=UNSET if outcome.exit_code is None else outcome.exit_code,
            duration_ms=round(seconds * 1000),
            text=shown,
        )
        self._feed.emit([end])


def _readable(mask: Callable[[str], str], output: str) -> str:
    """Colours go before the masking, so that a secret which they have split is whole again."""
    return neutralise(mask(without_colours(output)))
