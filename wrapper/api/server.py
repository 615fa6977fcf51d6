"""Serves an ASGI app on a socket that is already bound, with limits on what a connection may hold."""

import asyncio
import contextlib
import logging
import socket
import time
from collections.abc import AsyncIterator
from typing import cast

import anyio
import h11
from starlette.types import ASGIApp
from uvicorn.config import Config
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

from wrapper.api import limits

POLL_SECONDS = 0.005
UNWIND_SECONDS = 0.1
ACCEPTS_AT_ONCE, KERNEL_BACKLOG = 16, 1024

_MALFORMED = b'{"error":"the request is not valid HTTP, or its headers are too long"}'
_BAD_REQUEST = (
    b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\nconnection: close\r\n"
    b"content-length: %d\r\n\r\n%b" % (len(_MALFORMED), _MALFORMED)
)


class _Connection(H11Protocol):
    """uvicorn waits for a request's head for ever, and at its own limit it turns the probes away too."""

    _head_deadline: asyncio.TimerHandle | None = None
    _last_request_at = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._last_request_at = time.monotonic()
        self._expect_head()
        # asyncio skips this for sockets from `create_server`, and each answer would then take 40 ms.
        with contextlib.suppress(OSError):  # a Unix socket
            transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if len(self.connections) > limits.MAX_CONNECTIONS:
            self._make_room()

    def data_received(self, data: bytes) -> None:
        before = self.cycle
        super().data_received(data)
        if self.cycle is not before:
            self._last_request_at = time.monotonic()
            self._forget_deadline()
        elif not (self._answering or self._head_deadline):
            self._expect_head()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        # Closing an idle connection can cross with the caller's next request, and that would lose a hook.
        # So it stays until its place is needed.
        self._unset_keepalive_if_required()

    def connection_lost(self, exc: Exception | None) -> None:
        self._forget_deadline()
        super().connection_lost(exc)

    def send_400_response(self, msg: str) -> None:
        if self.conn.our_state in (h11.IDLE, h11.SEND_RESPONSE):
            self.transport.write(_BAD_REQUEST)
        if self.cycle:
            self.cycle.disconnected = True  # its handler must not answer as well
        self.transport.close()

    @property
    def _answering(self) -> bool:
        return bool(self.cycle) and not self.cycle.response_complete

    @property
    def _waits_for_caller(self) -> bool:
        return not self._answering or self.flow.write_paused or self.conn.their_state is h11.SEND_BODY

    def _make_room(self) -> None:
        """Drops whoever has kept us waiting longest. That is this connection only if all others work."""
        waiting = [other for other in cast(set[_Connection], self.connections) if other._waits_for_caller]
        oldest = min(waiting, key=lambda other: other._last_request_at)
        self.connections.discard(oldest)
        oldest.transport.abort()

    def _expect_head(self) -> None:
        self._head_deadline = self.loop.call_later(limits.HEAD_SECONDS, self.transport.abort)

    def _forget_deadline(self) -> None:
        if self._head_deadline:
            self._head_deadline.cancel()
            self._head_deadline = None


@contextlib.asynccontextmanager
async def serving(app: ASGIApp, listener: socket.socket, *, grace: float) -> AsyncIterator[None]:
    """Uses uvicorn's protocol without its server, which takes our signals and wakes ten times a second."""
    config = Config(
        app,
        http=_Connection,
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        h11_max_incomplete_event_size=limits.MAX_HEAD_BYTES,
    )
    config.load()
    # Its warnings are all about bad requests, so anyone could fill the log with them.
    logger = logging.getLogger("uvicorn.error")
    logger.setLevel(logging.ERROR)
    logger.addFilter(_is_not_our_cancelling)
    state = ServerState()
    accepting = await asyncio.get_running_loop().create_server(
        lambda: _Connection(config, state, {}), sock=listener, backlog=ACCEPTS_AT_ONCE
    )
    # asyncio has one number for both. A burst should wait in the kernel, where it takes no descriptors.
    listener.listen(KERNEL_BACKLOG)
    try:
        yield
    finally:
        with anyio.CancelScope(shield=True):
            accepting.close()
            for connection in list(state.connections):
                connection.shutdown()
            await _emptied(state, grace)
            for connection in list(state.connections):
                connection.transport.abort()
            await _emptied(state, UNWIND_SECONDS)
            for task in state.tasks:
                task.cancel()


def _is_not_our_cancelling(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


async def _emptied(state: ServerState, seconds: float) -> None:
    with anyio.move_on_after(seconds):
        while state.connections or state.tasks:
            await anyio.sleep(POLL_SECONDS)
