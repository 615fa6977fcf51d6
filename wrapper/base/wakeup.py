"""Lets tasks wait for state that synchronous code changes."""

from collections.abc import Callable

import anyio

STEPS = 5


class Wakeup:
    def __init__(self) -> None:
        self._event: anyio.Event | None = None

    def notify(self) -> None:
        if self._event:
            self._event.set()
            self._event = None

    async def wait(self) -> None:
        self._event = self._event or anyio.Event()
        await self._event.wait()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self.wait()

    async def within(self, seconds: float, condition: Callable[[], object]) -> bool:
        """Waits in steps, so that a time in which this process was frozen counts as only one of them."""
        for _ in range(STEPS):
            with anyio.move_on_after(seconds / STEPS):
                await self.until(condition)
                return True
        return bool(condition())
