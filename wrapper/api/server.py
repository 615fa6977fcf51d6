"""Serves an ASGI app on a socket that is already bound, with a limit on its connections.

The usual ASGI servers take the process's signals, wake ten times a second, wait for a request's head for
ever, and at their connection limit turn the probes away too. None of that can be changed from outside them.
"""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator

import anyio
from starlette.types import ASGIApp

from wrapper.api import limits
from wrapper.api.connection import Connection

UNWIND_SECONDS = 0.1
ACCEPTS_AT_ONCE, KERNEL_BACKLOG = 16, 1024


@contextlib.asynccontextmanager
async def serving(app: ASGIApp, listener: socket.socket, *, grace: float) -> AsyncIterator[None]:
    connections: set[Connection] = set()
    tasks: set[asyncio.Task[None]] = set()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # asyncio skips this for sockets from `create_server`, and each answer would then take 40 ms.
        with contextlib.suppress(OSError):  # a Unix socket
            writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connections.add(connection := Connection(app, reader, writer))
        tasks.add(task := asyncio.create_task(connection.serve()))
        task.add_done_callback(tasks.discard)
        task.add_done_callback(lambda _: connections.discard(connection))
        if len(connections) > limits.MAX_CONNECTIONS:
            # Whoever has kept us waiting longest makes room. That is the new one only if all others work.
            oldest = min((c for c in connections if c.waits_for_caller), key=lambda c: c.last_request_at)
            connections.discard(oldest)
            oldest.abort()

    async def ended_within(seconds: float) -> None:
        if tasks:
            await asyncio.wait(tasks, timeout=seconds)

    accepting = await asyncio.start_server(accept, sock=listener, backlog=ACCEPTS_AT_ONCE)
    # asyncio has one number for both. A burst should wait in the kernel, where it takes no descriptors.
    listener.listen(KERNEL_BACKLOG)
    try:
        yield
    finally:
        with anyio.CancelScope(shield=True):
            accepting.close()
            for connection in connections:
                connection.stop()
            await ended_within(grace)
            for connection in connections:
                connection.abort()
            await ended_within(UNWIND_SECONDS)
            for task in tasks:
                task.cancel()
