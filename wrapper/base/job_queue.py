"""Runs calls that block in a thread, one at a time, in the order in which they were added."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import anyio

from wrapper.base.errors import CcwError
from wrapper.base.threads import off_loop

T = TypeVar("T")


class QueuedJob(Generic[T]):
    """It runs whether or not anybody waits for it. Only those who wait learn of its error."""

    _value: T

    def __init__(self, work: Callable[[], T]) -> None:
        self._work = work
        self._done = anyio.Event()
        self._error: Exception | None = None

    async def result(self) -> T:
        await self._done.wait()
        if self._error:
            raise self._error
        return self._value

    async def run(self) -> None:
        try:
            self._value = await off_loop(self._work)
        except Exception as error:
            self._error = error
        self._done.set()

    def refuse(self, why: str) -> None:
        self._error = CcwError(why)
        self._done.set()


class JobQueue:
    def __init__(self, limit: int) -> None:
        self._sender, self._receiver = anyio.create_memory_object_stream[QueuedJob[Any]](limit)

    def add(self, work: Callable[[], T]) -> QueuedJob[T]:
        job = QueuedJob(work)
        try:
            self._sender.send_nowait(job)
        except (anyio.WouldBlock, anyio.ClosedResourceError):
            job.refuse("too much work is waiting, or the session has ended")
        return job

    async def run(self) -> None:
        with self._sender, self._receiver:
            async for job in self._receiver:
                await job.run()
