"""Lets tasks wait for state that synchronous code changes."""

from collections.abc import Callable

import anyio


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
