"""Runs async jobs side by side, until the first is done."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio

from wrapper.base.errors import CcwError

T = TypeVar("T")
U = TypeVar("U")


async def first_of(main: Callable[[], Awaitable[T]], *others: Callable[[], Awaitable[object]]) -> T | None:
    """Runs the jobs until one of them ends. Returns the result of `main`, or None if it was cut short.

    A CcwError comes out as itself, and not in a group.
    """
    failures: list[CcwError] = []

    async def run(job: Callable[[], Awaitable[U]]) -> U | None:
        try:
            return await job()
        except CcwError as error:
            failures.append(error)
            return None
        finally:
            tasks.cancel_scope.cancel()

    result = None
    async with anyio.create_task_group() as tasks:
        for other in others:
            tasks.start_soon(run, other)
        result = await run(main)
    if failures:
        raise failures[0]
    return result
