"""Runs async jobs side by side, until the first is done."""

from collections.abc import Awaitable, Callable

import anyio

from wrapper.base.errors import CcwError


async def first_of(*jobs: Callable[[], Awaitable[object]]) -> None:
    """Runs the jobs until one of them ends. A CcwError comes out as itself, and not in a group."""
    failures: list[CcwError] = []

    async def run(job: Callable[[], Awaitable[object]]) -> None:
        try:
            await job()
        except CcwError as error:
            failures.append(error)
        tasks.cancel_scope.cancel()

    async with anyio.create_task_group() as tasks:
        for job in jobs:
            tasks.start_soon(run, job)
    if failures:
        raise failures[0]
