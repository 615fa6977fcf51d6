"""When a running session writes its backup, and what it lets go ahead once a write is there."""

import anyio
import structlog

from wrapper.backup.bucket import Replaced
from wrapper.backup.takeover import SEQ_RESERVE, Backup
from wrapper.backup.task import forget_task
from wrapper.base.errors import CcwError
from wrapper.base.threads import off_loop
from wrapper.session.manager import Session

# How often a running turn is written. It is also how soon a quiet process learns that it has been replaced.
INTERVAL_SECONDS = 30.0
RETRY_SECONDS = 1.0

log = structlog.get_logger()


class Writer:
    def __init__(self, backup: Backup, session: Session) -> None:
        self.failure: CcwError | None = None  # Once it is set, nothing more is written or told.
        self._backup = backup
        self._session = session
        self._gate = session.backup
        self._journal = session.feed.journal
        self._one_at_a_time = anyio.Lock()
        self._written = self._what_has_happened()
        self._work_problem = ""
        self._gate.close(backup.seq_ceiling)

    async def run(self) -> None:
        if self._backup.was_restored:
            log.info("the session goes on from its backup")
        if self._backup.too_large:
            log.warning("these files were too large for the backup", files=self._backup.too_large[:100])
        self._tell_of_work_problem()
        while not self._gate.has_ended:
            with anyio.move_on_after(INTERVAL_SECONDS):
                await self._journal.changed.until(self._is_due)
            if not await self._try(is_last=False):
                await anyio.sleep(RETRY_SECONDS)

    async def flush(self) -> None:
        """At shutdown. It waits until every result may be told. If it is cancelled, the rest never are."""
        try:
            await self._journal.changed.until(lambda: self.failure or not self._journal.is_holding)
        except anyio.get_cancelled_exc_class():
            self._give_up()
            raise

    async def write_last(self) -> None:
        if not self._session.resumes_next_time:
            forget_task(self._session.workplace.where)
        try:
            while not await self._try(is_last=True):
                await anyio.sleep(RETRY_SECONDS)
        except anyio.get_cancelled_exc_class():
            self._give_up()
            raise

    def _give_up(self) -> None:
        self.failure = CcwError("the backup could not be written at shutdown; this disk has what it lacks")
        self._session.workplace.note_backup_behind()
        self._gate.end()

    def _is_due(self) -> bool:
        is_short_of_seqs = self._journal.newest_seq > self._backup.seq_ceiling - SEQ_RESERVE // 2
        return self._gate.is_awaited or self._gate.is_down or is_short_of_seqs

    async def _try(self, *, is_last: bool) -> bool:
        """Returns whether the store answered."""
        async with self._one_at_a_time:
            if self._gate.has_ended:
                return True
            try:
                await self._write_if_needed(is_last=is_last)
            except Replaced:
                self._give_way()
            except (CcwError, OSError) as error:
                if not self._gate.is_down:
                    log.error("cannot write the backup: results and new turns wait for it", cause=error)
                self._gate.set_down(True)
                return False
            else:
                if self._gate.is_down:
                    log.warning("the backup is being written again")
                self._gate.set_down(False)
        return True

    async def _write_if_needed(self, *, is_last: bool) -> None:
        is_needed = is_last or self._is_due() or self._written != self._what_has_happened()
        promise = self._gate.begin_write()
        happened = self._what_has_happened()
        if self._journal.failing:
            raise CcwError("the journal cannot be written, and so it lacks what the backup must have")
        # Between turns the files are nobody's work, and looking at them would cost an idle session's CPU.
        if is_needed or self._session.turn_id:
            is_needed |= await off_loop(self._backup.look_at_work)
            self._tell_of_work_problem()
        if not is_needed:
            await off_loop(self._backup.check_not_replaced)
            return
        await off_loop(lambda: self._backup.write(is_last=is_last))
        self._written = happened
        self._gate.end_write(promise, self._backup.seq_ceiling)
        if is_last:
            self._gate.end()

    def _what_has_happened(self) -> object:
        """It differs whenever the journal has something new that the next machine would need."""
        return self._journal.newest_seq, self._journal.cost_usd, len(self._journal.owed_callbacks())

    def _tell_of_work_problem(self) -> None:
        problem = self._backup.work_problem
        if problem and problem != self._work_problem:
            log.warning("the backup does not get the folder's files", cause=problem)
        self._work_problem = problem

    def _give_way(self) -> None:
        self.failure = CcwError(
            "another ccw has taken over this name's backup, so this one starts nothing more"
        )
        log.error("the session cannot go on", error=self.failure)
        self._gate.end()
        self._session.stop(resume_next_time=True)
