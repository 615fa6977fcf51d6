"""Keeps `work` current for `GET /v1/session`, from the first time that anybody asks.

An answer costs nothing while the system reports no change. git runs in a thread, one look at a time.
"""

import time
from collections.abc import Callable
from functools import partial

import anyio
import structlog
from anyio.abc import TaskGroup
from msgspec.structs import replace

from wrapper.base.first import first_of
from wrapper.base.threads import off_loop
from wrapper.base.wakeup import Wakeup
from wrapper.protocol.changes import Work
from wrapper.session.turns.turn_log import Turns
from wrapper.session.workplace import Workplace
from wrapper.workspace.lookout import Lookout
from wrapper.workspace.snapshots.album import Album

# How long a caller who has named no wait is held after a change. No caller is held longer during a turn.
BRIEF_SECONDS = 0.25
# Looks that nobody waits for are at least this far apart, and take no more than this share of the time.
PAUSE_SECONDS = 0.5
BUSY_SHARE = 0.1
# Some file systems accept a watch and never report.
TRUST_SECONDS = 30.0

log = structlog.get_logger()


class WorkWatch:
    def __init__(
        self, album: Album, workplace: Workplace, turns: Turns, is_idle: Callable[[], bool], tasks: TaskGroup
    ) -> None:
        self._album = album
        self._workplace = workplace
        self._turns = turns
        self._is_idle = is_idle
        self._tasks = tasks
        self._lookout = Lookout(album, workplace.folder)
        self._work: Work | None = None
        self._changed = Wakeup()
        self._wanted = 0  # Looks are numbered from 1.
        self._begun = 0
        self._finished = 0
        self._turns_seen = 0  # A turn's check changes `verified`, and need not change a file.
        self._rests_until = 0.0
        self._trusted_until = 0.0
        self._is_making_sure = False  # No change is known, so nobody need wait for the look.

    async def current(self, wait: float | None) -> Work | None:
        """After a change, it waits that long for the next look. Then it gives the last one, marked stale."""
        has_rested = time.monotonic() >= self._rests_until
        is_unwatched = self._finished > 0 and self._lookout.descriptor is None
        needed = self._begun
        if self._has_changed() or (is_unwatched and wait):
            needed += 1
        elif self._is_making_sure:
            return self._work
        elif needed == self._finished:
            if has_rested and (is_unwatched or time.monotonic() > self._trusted_until):
                self._is_making_sure = True
                self._want(needed + 1)
            return self._work
        seconds = self._patience(wait)
        if seconds or has_rested:
            self._want(needed)
        with anyio.move_on_after(seconds):
            await self._changed.until(lambda: self._finished >= needed)
            return self._work
        return self._work and replace(self._work, stale=True)

    def _patience(self, wait: float | None) -> float:
        if self._is_idle():
            return BRIEF_SECONDS if wait is None else wait
        return min(wait or 0, BRIEF_SECONDS)

    def _has_changed(self) -> bool:
        """Since the last look began."""
        if not self._begun or self._turns_seen != self._turns.ended_count:
            return True
        return self._lookout.folder != self._workplace.folder or self._lookout.has_notices()

    def _want(self, number: int) -> None:
        if not self._wanted:
            self._tasks.start_soon(self._run)
        self._wanted = max(self._wanted, number)
        self._changed.notify()

    async def _run(self) -> None:
        while True:
            await first_of(self._until_wanted, self._until_changed)
            await self._look()

    async def _until_wanted(self) -> None:
        await self._changed.until(lambda: self._wanted > self._begun)

    async def _until_changed(self) -> None:
        """Between turns it looks unasked, so that `ccw ls` need not wait for ten sessions to look at once."""
        descriptor = self._lookout.descriptor
        if descriptor is None:
            await anyio.sleep_forever()
            return
        await anyio.wait_readable(descriptor)
        # One change seldom comes alone.
        await anyio.sleep(max(PAUSE_SECONDS, self._rests_until - time.monotonic()))
        while not self._is_idle():
            await anyio.sleep(PAUSE_SECONDS)

    async def _look(self) -> None:
        began = time.monotonic()
        if self._has_changed():
            self._is_making_sure = False
        self._begun += 1
        self._turns_seen = self._turns.ended_count
        if self._lookout.folder != self._workplace.folder:
            self._lookout.close()
            self._lookout = Lookout(self._album, self._workplace.folder)
        trusts_notices = self._finished > 0 and not self._is_making_sure
        if not trusts_notices:
            self._trusted_until = began + TRUST_SECONDS
        try:
            self._work = await off_loop(partial(self._lookout.look, trusts_notices=trusts_notices))
        except Exception as error:  # As with a snapshot, no failure here may end the session.
            log.debug("the state of the work is not known", error=str(error))
            self._work = None
        ended = time.monotonic()
        self._rests_until = ended + max(PAUSE_SECONDS, (ended - began) / BUSY_SHARE)
        self._finished = self._begun
        self._is_making_sure = False
        self._changed.notify()
