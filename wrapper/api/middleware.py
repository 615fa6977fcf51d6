"""The ASGI middleware that every request passes, on each of ccw's listeners."""

from email.utils import formatdate

import anyio
import h11
import structlog
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wrapper.api import limits
from wrapper.api.listener import Connection, Listener

log = structlog.get_logger()


class Requests:
    """Gives a handler its socket, and keeps a connection's deadline from running while the handler works."""

    def __init__(self, app: ASGIApp, listener: Listener) -> None:
        self._app = app
        self._listener = listener
        self._running: set[anyio.CancelScope] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        _, number = scope["client"]
        connection = self._listener.begin_request(number)
        if not connection:
            return
        scope["state"]["socket"] = connection
        exchange = _Exchange(connection, receive, send)
        with anyio.CancelScope() as running:
            self._running.add(running)
            try:
                await self._app(scope, exchange.receive, exchange.send)
            except* h11.LocalProtocolError:
                pass  # The body was malformed, and uvicorn has answered in the handler's place.
            except* Exception:
                log.exception("a request failed")
            finally:
                self._running.discard(running)

    def cancel_all(self) -> None:
        for running in self._running:
            running.cancel()


class _Exchange:
    """One request and its answer."""

    def __init__(self, connection: Connection, receive: Receive, send: Send) -> None:
        self._connection = connection
        self._receive = receive
        self._send = send
        self._has_whole_body = False

    async def receive(self) -> Message:
        message = await self._receive()
        if not message.get("more_body"):
            self._has_whole_body = True
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            # uvicorn's own Date comes from a loop that wakes ten times a second, which ccw does not run.
            date = (b"date", formatdate(usegmt=True).encode())
            await self._pass_on({**message, "headers": [*message.get("headers", ()), date]})
        elif message.get("more_body"):
            await self._pass_on(message)
        else:
            await self._finish(message)

    async def _finish(self, last: Message) -> None:
        if not self._has_whole_body:
            # Closing on a body that is unread resets the connection, and a proxy then reports a 502 in place
            # of the refusal. So the answer goes out now, but counts as over only when the body has come.
            await self._pass_on({**last, "more_body": True})
            self._connection.hang_up_in(limits.HEAD_SECONDS)
            while not self._has_whole_body:
                await self.receive()
            last = {"type": "http.response.body"}
        self._connection.hang_up_in(limits.IDLE_SECONDS)
        await self._pass_on(last)

    async def _pass_on(self, message: Message) -> None:
        self._connection.is_sending = True
        try:
            await self._send(message)
        finally:
            self._connection.is_sending = False
