"""The socket that uvicorn accepts from, and the connections that it has accepted.

uvicorn waits for a request's head for ever, takes any number of connections, and does not say which process
is calling. All three are matters of the socket, so they are settled here, below HTTP.
"""

import asyncio
import contextlib
import itertools
import socket
from collections.abc import Callable
from typing import Any

from wrapper.api import limits
from wrapper.base.wakeup import Wakeup

# A process that was suspended finds its timers due and its requests unread. The requests go first.
CATCH_UP_SECONDS = 0.1


class Connection(socket.socket):
    def __init__(self, accepted: socket.socket, number: int, on_close: Callable[[int], None]) -> None:
        super().__init__(accepted.family, accepted.type, accepted.proto, accepted.detach())
        self.number = number
        self.is_sending = False
        self._on_close = on_close
        self._deadline: asyncio.TimerHandle | None = None

    def getpeername(self) -> tuple[str, int]:
        """This becomes the request's `client`, which is all that ASGI tells of a connection."""
        return "connection", self.number

    @property
    def waits_for_caller(self) -> bool:
        return self._deadline is not None or self.is_sending

    def hang_up_in(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()

        def catch_up() -> None:
            self._deadline = loop.call_later(CATCH_UP_SECONDS, self.hang_up)

        self.keep_open()
        self._deadline = loop.call_later(seconds, catch_up)

    def keep_open(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = None

    def hang_up(self) -> None:
        """The server sees the end of the stream, and closes the descriptor itself."""
        with contextlib.suppress(OSError):
            self.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.keep_open()
        super().close()
        self._on_close(self.number)


class Listener(socket.socket):
    def __init__(self, bound: socket.socket, before_accept: Callable[[], None]) -> None:
        super().__init__(bound.family, bound.type, bound.proto, bound.dup().detach())
        self._before_accept = before_accept
        self._numbers = itertools.count(1)
        self._connections: dict[int, Connection] = {}  # the one that has gone longest unused is first
        self._closed_one = Wakeup()

    def accept(self) -> tuple[socket.socket, Any]:
        self._before_accept()
        accepted, address = super().accept()
        connection = Connection(accepted, next(self._numbers), self._forget)
        if connection.family != socket.AF_UNIX:
            # asyncio skips this for sockets from `create_server`, and each answer would then take 40 ms.
            with contextlib.suppress(OSError):  # macOS refuses when the caller has gone already
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.hang_up_in(limits.HEAD_SECONDS)
        self._connections[connection.number] = connection
        if len(self._connections) > limits.MAX_CONNECTIONS:
            self._make_room()
        return connection, address

    def begin_request(self, number: int) -> Connection | None:
        """None when that connection has been closed meanwhile."""
        connection = self._connections.pop(number, None)
        if connection:
            self._connections[number] = connection
            connection.keep_open()
        return connection

    def hang_up_on_all(self) -> None:
        for connection in self._connections.values():
            connection.hang_up()

    async def all_closed(self) -> None:
        await self._closed_one.until(lambda: not self._connections)

    def _make_room(self) -> None:
        """A crowd must take neither the session's descriptors nor the place of a probe."""
        oldest = next(each for each in self._connections.values() if each.waits_for_caller)
        oldest.hang_up()
        self._forget(oldest.number)

    def _forget(self, number: int) -> None:
        self._connections.pop(number, None)
        self._closed_one.notify()
