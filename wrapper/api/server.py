"""Serves an ASGI app on a socket that is already bound."""

import contextlib
import socket
from collections.abc import AsyncIterator

import anyio
import uvicorn
from starlette.types import ASGIApp

POLL_SECONDS = 0.005


@contextlib.asynccontextmanager
async def serving(app: ASGIApp, listener: socket.socket, *, grace: float) -> AsyncIterator[None]:
    """Uses uvicorn without its `serve`, which takes our signals and wakes ten times a second."""
    config = uvicorn.Config(
        app, http="h11", ws="none", lifespan="off", log_config=None, access_log=False, proxy_headers=False
    )
    config.load()
    server = uvicorn.Server(config)
    server.lifespan = config.lifespan_class(config)
    await server.startup([listener])
    state = server.server_state
    try:
        yield
    finally:
        with anyio.CancelScope(shield=True):
            for accepting in server.servers:
                accepting.close()
            for connection in list(state.connections):
                connection.shutdown()
            with anyio.move_on_after(grace):
                while state.connections or state.tasks:
                    await anyio.sleep(POLL_SECONDS)
            for connection in list(state.connections):
                connection.transport.abort()
            for task in state.tasks:
                task.cancel()
