"""claude's own screen and keyboard. It is unredacted, so only the Unix socket serves it."""

from functools import partial
from typing import Annotated

import anyio
from msgspec import Meta, Struct
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from wrapper.api.http import read_body, read_query, while_connected
from wrapper.base.first import first_of
from wrapper.session.manager import Session
from wrapper.session.refusal import Conflict, NotReady
from wrapper.terminal.child import COLUMNS, ROWS

MAX_ROWS, MAX_COLUMNS = 500, 1000  # a screen dump holds every cell in memory
REDRAW_SECONDS = 0.15


class Size(Struct):
    rows: Annotated[int, Meta(ge=1)]
    columns: Annotated[int, Meta(ge=1)]


class Sender(Struct):
    terminal: str = ""  # any name that is the same in all of one terminal's calls
    # A terminal that was displaced comes back by itself, and must not displace the next in turn.
    rejoin: bool = False


def attach_routes(session: Session) -> list[Route]:
    screen = _SharedScreen(session)
    return [
        Route("/v1/attach", screen, methods=["GET"]),
        Route("/v1/attach/keys", screen.keys, methods=["POST"]),
        Route("/v1/attach/size", screen.resize, methods=["POST"]),
    ]


class _SharedScreen:
    """It has the size of the terminal that last joined or was resized."""

    def __init__(self, session: Session) -> None:
        self._session = session

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Plain ASGI, so that a viewer is let go of the moment its connection closes."""
        request = Request(scope, receive)
        session = self._session
        size = read_query(request, Size)
        sender = read_query(request, Sender)
        if session.stop_requested.is_set():
            raise NotReady("the session is stopping")

        async def show(chunk: bytes) -> None:
            await send({"type": "http.response.body", "body": chunk, "more_body": True})

        async def forward() -> None:
            """Ends with the launch, so that the viewer joins the next one with a fresh terminal."""
            await show(modes)
            await self._redraw(size)
            async for chunk in viewer.output:
                if session.claude not in (launch, None):
                    return
                await show(chunk)

        try:
            with session.viewers.join(sender.terminal, may_displace=not sender.rejoin) as viewer:
                launch = session.claude
                modes = self._modes()
                headers = [(b"content-type", b"application/octet-stream")]
                await send({"type": "http.response.start", "status": 200, "headers": headers})
                watch = partial(session.viewers.watch_for_idleness, viewer)
                await while_connected(request, partial(first_of, forward, watch))
        finally:
            if not session.viewers:
                self._fit((ROWS, COLUMNS))  # ccw reads some things off the screen, and expects room
        await send({"type": "http.response.body"})

    async def keys(self, request: Request) -> Response:
        self._session.viewers.note_activity(read_query(request, Sender).terminal)
        await self._session.type_keys(await read_body(request))
        return Response(status_code=204)

    async def resize(self, request: Request) -> Response:
        size = read_query(request, Size)
        if not self._session.viewers:
            raise Conflict("no terminal is attached")
        await self._redraw(size)
        return Response(status_code=204)

    def _modes(self) -> bytes:
        """Brings a terminal that joins late to where claude thinks that it is."""
        modes = self._session.claude.terminal.screen.modes if self._session.claude else {}
        # Of those that are off, only the cursor is on in a fresh terminal.
        switches = [b"\x1b[?%d%b" % (m, b"h" if on else b"l") for m, on in modes.items() if on or m == 25]
        return b"".join(switches) + self._session.viewers.key_protocol

    async def _redraw(self, size: Size) -> None:
        """A new width makes claude, or an editor, draw everything. Old output would ring old bells."""
        rows, columns = min(size.rows, MAX_ROWS), min(size.columns, MAX_COLUMNS)
        claude = self._session.claude
        if claude and claude.terminal.screen.size[1] == columns:
            self._fit((rows, max(columns - 1, 1)))
            await anyio.sleep(REDRAW_SECONDS)  # two changes in a row would be taken for none
        self._fit((rows, columns))

    def _fit(self, size: tuple[int, int]) -> None:
        claude = self._session.claude
        if claude and claude.terminal.screen.size != size:
            claude.terminal.resize(*size)
