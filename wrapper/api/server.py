"""Serves an ASGI app with uvicorn, on a socket that is already bound."""

import contextlib
import logging
import socket
from collections.abc import AsyncIterator
from functools import partial

import anyio
import anyio.lowlevel
import h11
import uvicorn
from starlette.types import ASGIApp

from wrapper.api import limits
from wrapper.api.listener import Listener
from wrapper.api.middleware import Requests
from wrapper.config.tls import Certificate

UNWIND_SECONDS = 0.1  # for handlers to notice that their connection has closed
ACCEPTS_AT_ONCE = 16
KERNEL_BACKLOG = 1024
TLS_1_2_CIPHERS = "ECDHE+AESGCM:ECDHE+CHACHA20"  # older releases of uvicorn default to weak ones


@contextlib.asynccontextmanager
async def serving(
    app: ASGIApp, bound: socket.socket, *, grace: float, certificate: Certificate | None = None
) -> AsyncIterator[None]:
    """At the end, the answers that are under way get `grace` seconds."""

    def renew_certificate() -> None:
        if certificate and config.ssl:
            certificate.renew(config.ssl)

    logging.getLogger("asyncio").addFilter(_is_not_about_bad_http)
    listener = Listener(bound, before_accept=renew_certificate)
    requests = Requests(app, listener)
    config = _config(requests, certificate)
    server = uvicorn.Server(config)
    # `Server.serve` would stop at the first signal, while claude still has hooks to send, and would wake
    # ten times a second. These are its steps without those two.
    config.load()
    server.lifespan = config.lifespan_class(config)
    await server.startup(sockets=[listener])
    # asyncio has one number for both. A burst should wait in the kernel, where it takes no descriptors.
    listener.listen(KERNEL_BACKLOG)
    try:
        yield
    finally:
        with anyio.CancelScope(shield=True):
            async with anyio.create_task_group() as stopping:
                # uvicorn polls for its connections to close. The listener knows at once.
                stopping.start_soon(partial(server.shutdown, sockets=[bound]))
                await anyio.lowlevel.checkpoint()
                with anyio.move_on_after(grace):
                    await listener.all_closed()
                stopping.cancel_scope.cancel()
            listener.hang_up_on_all()
            with anyio.move_on_after(UNWIND_SECONDS):
                await listener.all_closed()
            requests.cancel_all()


def _config(app: ASGIApp, certificate: Certificate | None) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        interface="asgi3",
        http="h11",
        ws="none",
        lifespan="off",
        workers=1,  # or uvicorn would read WEB_CONCURRENCY, which is the project's business
        proxy_headers=False,  # `client` names the connection, and no header may change it
        log_config=None,
        log_level="critical",  # anyone who reaches the port could fill the log with its warnings
        access_log=False,
        backlog=ACCEPTS_AT_ONCE,
        timeout_keep_alive=limits.IDLE_SECONDS,
        h11_max_incomplete_event_size=limits.MAX_HEAD_BYTES,
        ssl_certfile=certificate.cert_file if certificate else None,
        ssl_keyfile=certificate.key_file if certificate else None,
        ssl_ciphers=TLS_1_2_CIPHERS,
    )


def _is_not_about_bad_http(record: logging.LogRecord) -> bool:
    """uvicorn raises when a body turns malformed after its answer has begun. The connection is closed."""
    return not (record.exc_info and isinstance(record.exc_info[1], h11.ProtocolError))
