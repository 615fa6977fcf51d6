"""Writes to stdout from a thread, so that a full pipe cannot freeze the event loop."""

import asyncio
import contextlib
import os
import queue
import select
import threading

from wrapper.base.stdio import write_all


class Stdout:
    def __init__(self) -> None:
        # One write at a time: the caller waits for each.
        self._jobs: queue.SimpleQueue[tuple[bytes, asyncio.Future[OSError | None]] | None] = (
            queue.SimpleQueue()
        )
        # A daemon, because a write to a pipe that nobody reads cannot be cancelled.
        threading.Thread(target=self._work, name="stdout", daemon=True).start()

    async def write(self, data: bytes) -> OSError | None:
        done: asyncio.Future[OSError | None] = asyncio.get_running_loop().create_future()
        self._jobs.put((data, done))
        return await asyncio.shield(done)

    def close(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            data, done = job
            error = _try_to_write(data)
            with contextlib.suppress(RuntimeError):  # the loop has closed
                done.get_loop().call_soon_threadsafe(done.set_result, error)


def _try_to_write(data: bytes) -> OSError | None:
    try:
        write_all(data)
    except OSError as error:
        return error
    return None


def complain(message: str) -> None:
    """For when stdout is no use. stderr may be the same full pipe, so this never waits for it."""
    with contextlib.suppress(OSError, ValueError):
        if select.select([], [2], [], 0)[1]:
            os.write(2, f"ccw: {message}\n".encode(errors="replace")[: select.PIPE_BUF])
