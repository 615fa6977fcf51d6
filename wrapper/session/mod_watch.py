"""Whether the mod is there, and the one way in which ccw can reach it.

The mod always has one `Watch` waiting here. Answering it brings the next, with a new reading. So ccw can ask
for claude's total at any time, and finds out when the mod has gone, which claude does not announce.
"""

import math
import time
from collections.abc import Callable

import anyio

from wrapper.base.wakeup import Wakeup

# Nothing announces the end of a side call, so readings follow each request, further and further apart.
FIRST_READING_SECONDS = 0.25
LAST_READING_SECONDS = 15.0


class ModWatch:
    def __init__(self, on_hang_up: Callable[[], None]) -> None:
        self.changed = Wakeup()
        self.is_loaded = False
        self.why_absent = ""  # It is empty while the mod is there, and while that is not known yet.
        self.is_held = False
        self._on_hang_up = on_hang_up
        self._count = 0  # of the watches that have been held
        self._release = anyio.CancelScope()  # of the one that is held
        self._last_request = -math.inf

    def note_present(self) -> None:
        self.is_loaded = True
        self.why_absent = ""
        self.changed.notify()

    def note_absent(self, why: str) -> None:
        self.is_loaded = False
        self.why_absent = why
        self.changed.notify()

    def note_request(self) -> None:
        """A model request has begun or ended, so its cost is about to show."""
        self._last_request = time.monotonic()
        soon = anyio.current_time() + FIRST_READING_SECONDS
        self._release.deadline = min(self._release.deadline, soon)

    def release(self) -> None:
        self._release.cancel()

    async def next_arrives_within(self, seconds: float) -> bool:
        """Releases the held watch, and waits for another. True too if the mod is given up meanwhile."""
        seen = self._count
        self.release()
        return await self.changed.within(seconds, lambda: self._count > seen or not self.is_loaded)

    async def hold(self) -> None:
        """Returns when ccw wants another reading. It is cancelled when claude hangs up."""
        self.is_held = True
        self._count += 1
        self.note_present()
        self.release()  # A mod that was loaded again can have left one behind.
        quiet_seconds = time.monotonic() - self._last_request
        release = anyio.move_on_after(min(max(quiet_seconds, FIRST_READING_SECONDS), LAST_READING_SECONDS))
        self._release = release
        try:
            with release:
                await anyio.sleep_forever()
        finally:
            if not release.cancel_called:
                self._on_hang_up()
            if self._release is release:  # Or else a newer watch has taken this one's place.
                self.is_held = False
            self.changed.notify()
