"""Repeats a call while its session is away, as it is during a restart."""

from collections.abc import Callable
from typing import TypeVar

import anyio

from wrapper.base.backoff import Backoff
from wrapper.base.threads import off_loop
from wrapper.client.errors import Unavailable

T = TypeVar("T")

FIRST_PAUSE_SECONDS = 0.05
LONGEST_PAUSE_SECONDS = 1.0


async def retrying(call: Callable[[], T], seconds: float) -> T:
    """Only for a call that is safe to repeat."""
    deadline = anyio.current_time() + seconds
    backoff = Backoff(FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS)
    while True:
        try:
            return await off_loop(call)
        except Unavailable:
            pause = backoff.after_failure()
            if anyio.current_time() + pause > deadline:
                raise
        await anyio.sleep(pause)
