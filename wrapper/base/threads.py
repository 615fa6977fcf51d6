"""Runs a call that may block for ever in a thread, which is left behind if the caller is cancelled."""

import math
from collections.abc import Callable
from typing import TypeVar

import anyio

T = TypeVar("T")


async def off_loop(work: Callable[[], T]) -> T:
    # Each quiet stream holds a thread, and anyio's shared limit of 40 would make other calls wait for those.
    return await anyio.to_thread.run_sync(
        work, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(math.inf)
    )
