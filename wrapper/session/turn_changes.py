"""When a session takes its snapshots, and how its changes are asked for.

The first snapshot of a turn is taken while its first tool call is held, and the last while the turn's end is
confirmed. So a turn with no tool call waits for neither. git runs in a thread, one job at a time.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import anyio
import structlog
from anyio.abc import TaskGroup

from wrapper.base.checkouts import checkout_of
from wrapper.base.errors import CcwError
from wrapper.base.job_queue import JobQueue, QueuedJob
from wrapper.base.threads import off_loop
from wrapper.feed.renderer import Renderer
from wrapper.protocol.changes import ChangedFile
from wrapper.redact import Redactor
from wrapper.session.workplace import Workplace
from wrapper.transcript.forking import Bookmark
from wrapper.workspace.recorder import Recorder
from wrapper.workspace.snapshots.album import Album, NoRepository
from wrapper.workspace.snapshots.ledger import Ending
from wrapper.workspace.snapshots.scanner import own_output_files
from wrapper.workspace.snapshots.store import Store
from wrapper.workspace.spans import TurnSpan, span_of

T = TypeVar("T")

HOLD_TOOL_SECONDS = 8.0  # claude waits 10 s for a hook, and then runs the tool all the same.
HOLD_END_SECONDS = 60.0
QUIET_SECONDS = 0.25  # Turns that call no tool, and that end within this time, share one snapshot.
MAX_JOBS = 1000

log = structlog.get_logger()


class _Turn:
    def __init__(self, number: int, turn_id: str) -> None:
        self.number = number
        self.turn_id = turn_id
        self.folder: Path | None = None  # Where the agent is at work, or None while it is not.
        self.may_work = anyio.Event()  # The snapshot from before that work has been taken.
        self.files: list[ChangedFile] | None = []  # As of the last look.
        self.is_up_to_date = True
        self.has_worked = False
        self.has_failed = False
        self.is_paused = False


class TurnChanges:
    def __init__(self, workplace: Workplace, renderer: Renderer, tasks: TaskGroup, next_turn: int) -> None:
        self.album = Album(workplace.where, own_output_files())
        self._recorder = Recorder(self.album)
        self._workplace = workplace
        self._renderer = renderer
        self._tasks = tasks
        self._turn: _Turn | None = None
        self._has_snapshots = True  # Until the first one fails.
        self._has_left_tasks = False
        self._is_settling_soon = False
        self._reading = anyio.CapacityLimiter(1)
        self._jobs = JobQueue(MAX_JOBS)
        goes_on = workplace.resumed or bool(workplace.where.read_recipe())
        opened = self._queue(
            partial(self._recorder.open, workplace.launch_folder, next_turn, goes_on=goes_on)
        )
        tasks.start_soon(self._jobs.run)
        tasks.start_soon(self._keep_first_snapshot, opened)

    # What the session tells it.

    def begin(self, number: int, turn_id: str, *, by_agent: bool) -> None:
        """`number` is the turn's place among those that have begun, as the page counts them."""
        self._turn = _Turn(number, turn_id)
        self._queue(partial(self._recorder.begin, number, turn_id))
        if by_agent and self._has_left_tasks and self._has_snapshots:
            self._queue(partial(self._recorder.take_over, number))
            self._go_on_with(self._turn)

    def inherit(self, turn_id: str) -> None:
        """The turn that was running when ccw was killed."""
        for record in self.album.ledger.in_order():
            if record.turn_id == turn_id:
                self._turn = _Turn(record.number, turn_id)
                if record.before:
                    self._go_on_with(self._turn)

    async def before_tool(self) -> None:
        """Returns once the call may run. Calls that start side by side wait for the same snapshot."""
        turn = self._turn
        if turn is None or turn.has_failed:
            return
        folder = self._workplace.folder
        turn.has_worked = True
        turn.is_paused = False
        turn.is_up_to_date = False
        if turn.folder != folder:
            turn.folder = folder
            turn.may_work = anyio.Event()
            # The hook's task can be cancelled, and the other calls must still be let go.
            self._tasks.start_soon(self._start_work, turn, folder, turn.may_work)
        await turn.may_work.wait()

    async def look(self, seconds: float = HOLD_END_SECONDS) -> list[ChangedFile] | None:
        """The running turn's change so far, or None if it cannot be known."""
        turn = self._turn
        if turn is None:
            return None
        if turn.folder and not turn.has_failed:
            turn.is_up_to_date = True
            turn.files = await self._attempt(turn, partial(self._recorder.look, turn.number), seconds)
        return self._files_of(turn)

    async def pause(self) -> list[ChangedFile] | None:
        """As `look`. What is written from now until the agent's next tool call is not its change."""
        turn = self._turn
        files = await self.look()
        if turn:
            turn.folder = None
            turn.is_paused = True
            self._queue(partial(self._recorder.stop, turn.number))
        return files

    def end(self, turn_id: str, conversation: Bookmark, *, leaves_tasks: bool) -> list[ChangedFile] | None:
        """The turn's change, as of the last `look`."""
        turn = self._turn
        if turn is None or turn.turn_id != turn_id:  # It never left the queue.
            return self._no_change()
        self._turn = None
        self._has_left_tasks = leaves_tasks
        if not turn.is_up_to_date:
            turn.files = None
            self._queue(partial(self._recorder.look, turn.number))  # For `ccw diff`, at least.
        if turn.is_paused and leaves_tasks and self._has_snapshots:
            self._queue(partial(self._recorder.pass_over_pause, self._workplace.folder))
        ending = Ending(conversation, str(self._workplace.folder), self._workplace.permission_mode)
        self._queue(partial(self._recorder.end, turn.number, ending))
        if turn.has_worked:
            self._settle()
        elif not self._is_settling_soon:
            self._is_settling_soon = True
            self._tasks.start_soon(self._settle_soon)
        return self._files_of(turn)

    async def flush(self) -> None:
        """At the end of the session."""
        self._queue(self._recorder.settle)
        await self._queue(self.album.close).result()

    # What callers ask.

    async def read(self, turn: str, reader: Callable[[Store, TurnSpan, Redactor], T]) -> T:
        """Has `reader` make a diff or a patch of these turns, in a thread."""
        async with self._reading:
            span = await self._queue(partial(span_of, self.album, self._workplace.folder, turn)).result()
            self._renderer.refresh_secrets()
            return await off_loop(partial(reader, self.album.store, span, self._renderer.redactor_for_job()))

    def _go_on_with(self, turn: _Turn) -> None:
        turn.folder = self._workplace.folder
        turn.has_worked = True
        turn.is_up_to_date = False
        turn.may_work.set()

    def _files_of(self, turn: _Turn) -> list[ChangedFile] | None:
        if turn.has_failed:
            return None
        return turn.files if turn.has_worked else self._no_change()

    def _no_change(self) -> list[ChangedFile] | None:
        return [] if self._has_snapshots and checkout_of(self._workplace.folder) else None

    async def _start_work(self, turn: _Turn, folder: Path, may_work: anyio.Event) -> None:
        await self._attempt(turn, partial(self._recorder.work, turn.number, folder), HOLD_TOOL_SECONDS)
        self._has_snapshots = not turn.has_failed
        may_work.set()

    async def _attempt(self, turn: _Turn, job: Callable[[], T], seconds: float) -> T | None:
        """A snapshot that fails never fails the turn."""
        try:
            with anyio.move_on_after(seconds):
                return await self._queue(job).result()
            raise CcwError(f"a snapshot took more than {seconds:g} s")
        except NoRepository as error:
            why = str(error)
        except Exception as error:
            why = str(error)
            log.warning("a snapshot failed, so the turn's change is not known", error=why)
        turn.has_failed = True
        self._queue(partial(self._recorder.fail, turn.number, why))
        return None

    async def _keep_first_snapshot(self, opened: QueuedJob[None]) -> None:
        try:
            await opened.result()
        except Exception as error:
            self._has_snapshots = False
            log.debug("there is no first snapshot", error=str(error))
            return
        try:
            await off_loop(self._recorder.keep_whole)  # This can take seconds, so it is beside the queue.
        except (CcwError, OSError) as error:
            log.debug("the first snapshot is only borrowed", error=str(error))

    async def _settle_soon(self) -> None:
        await anyio.sleep(QUIET_SECONDS)
        self._is_settling_soon = False
        self._settle()

    def _settle(self) -> None:
        self._queue(self._recorder.settle)
        if self._has_snapshots:
            self._queue(self._recorder.tidy)

    def _queue(self, work: Callable[[], T]) -> QueuedJob[T]:
        def locked() -> T:
            with self.album.lock:
                return work()

        return self._jobs.add(locked)
