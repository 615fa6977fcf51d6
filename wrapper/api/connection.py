"""One HTTP/1.1 connection, served to an ASGI app. h11 does the parsing."""

import asyncio
import contextlib
import time
from http import HTTPStatus
from urllib.parse import unquote

import anyio
import h11
import structlog
from starlette.types import ASGIApp, Message, Scope

from wrapper.api import limits

READ_BYTES = 64 * 1024

_MALFORMED = b'{"error":"the request is not valid HTTP, or its headers are too long"}'
_BAD_REQUEST = (
    b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\nconnection: close\r\n"
    b"content-length: %d\r\n\r\n%b" % (len(_MALFORMED), _MALFORMED)
)

log = structlog.get_logger()


class Connection:
    def __init__(self, app: ASGIApp, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.last_request_at = time.monotonic()
        self._app = app
        self._reader = reader
        self._writer = writer
        self._http = h11.Connection(h11.SERVER, limits.MAX_HEAD_BYTES)
        self._stopping = False
        self._held_up = False  # by a caller that does not read
        self._body: bytes | None = None  # what the app has yet to get; None once it has had the end
        self._head_only = False

    @property
    def waits_for_caller(self) -> bool:
        return not self._answering or self._held_up or self._http.their_state is h11.SEND_BODY

    @property
    def _answering(self) -> bool:
        return self._http.our_state in (h11.SEND_RESPONSE, h11.SEND_BODY)

    def stop(self) -> None:
        """Closes it once the answer under way, if any, is sent."""
        self._stopping = True
        if not self._answering:
            self._writer.close()

    def abort(self) -> None:
        self._writer.transport.abort()

    async def serve(self) -> None:
        try:
            while isinstance(request := await self._next_head(), h11.Request):
                await self._answer(request)
                if not await self._await_another():
                    break
        except h11.RemoteProtocolError:
            self._refuse_malformed()
        except OSError:  # a timeout too
            self.abort()
        finally:
            self._writer.close()
        with contextlib.suppress(OSError):
            await self._writer.wait_closed()

    async def _next_head(self) -> object:
        async with asyncio.timeout(limits.HEAD_SECONDS):
            while (event := self._http.next_event()) is h11.NEED_DATA:
                await self._read()
        return event

    async def _answer(self, request: h11.Request) -> None:
        self.last_request_at = time.monotonic()
        self._head_only = request.method == b"HEAD"
        self._body = self._parse_body()
        try:
            await self._app(self._scope(request), self._receive, self._send)
        except Exception:
            log.exception("a request failed")

    async def _await_another(self) -> bool:
        """False when the connection cannot be used again."""
        if self._http.our_state is not h11.DONE or self._stopping or self._writer.is_closing():
            return False
        if self._http.their_state is h11.SEND_BODY:
            # To close on a body that was refused would reset the connection, and lose the refusal.
            async with asyncio.timeout(limits.HEAD_SECONDS):
                while await self._more_body():
                    pass
        if self._http.their_state is not h11.DONE:
            return False
        self._http.start_next_cycle()
        await asyncio.sleep(0)  # or a caller that sends many requests at once would keep the loop to itself
        # No deadline: closing an idle connection can cross with the next request, and that would lose a hook.
        return bool(self._http.trailing_data[0]) or await self._read()

    def _scope(self, request: h11.Request) -> Scope:
        path, _, query = request.target.partition(b"?")
        return {
            "type": "http",
            "asgi": {"version": "3.0", "spec_version": "2.3"},
            "http_version": request.http_version.decode(),
            "method": request.method.decode(),
            "scheme": "http",
            "path": unquote(path),
            "raw_path": path,
            "query_string": query,
            "headers": list(request.headers),
            "state": {"socket": self._writer.get_extra_info("socket")},
        }

    async def _receive(self) -> Message:
        try:
            if self._body is not None:
                if self._http.they_are_waiting_for_100_continue:
                    self._write(h11.InformationalResponse(status_code=100, headers=[], reason="Continue"))
                body = self._body or await self._more_body()
                more = self._http.their_state is h11.SEND_BODY
                self._body = b"" if more else None
                return {"type": "http.request", "body": body, "more_body": more}
            while await self._read():  # the next requests, which wait their turn
                if len(self._http.trailing_data[0]) > limits.MAX_HEAD_BYTES:
                    await anyio.sleep_forever()
        except h11.RemoteProtocolError:
            self._refuse_malformed()
        except OSError:
            self.abort()
        return {"type": "http.disconnect"}

    async def _send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            status, headers = message["status"], message.get("headers", [])
            self._write(h11.Response(status_code=status, headers=headers, reason=HTTPStatus(status).phrase))
            return
        if (body := message.get("body")) and not self._head_only:
            self._write(h11.Data(data=body))
        if not message.get("more_body"):
            self._write(h11.EndOfMessage())
        self._held_up = True
        try:
            with contextlib.suppress(OSError):  # the app learns of it through `receive`
                await self._writer.drain()
        finally:
            self._held_up = False

    async def _more_body(self) -> bytes:
        """Empty at the body's end."""
        while not (body := self._parse_body()) and self._http.their_state is h11.SEND_BODY:
            await self._read()
        return body

    def _parse_body(self) -> bytes:
        pieces = []
        while self._http.their_state is h11.SEND_BODY and isinstance(
            event := self._http.next_event(), h11.Data
        ):
            pieces.append(event.data)
        return b"".join(pieces)

    async def _read(self) -> bool:
        data = await self._reader.read(READ_BYTES)
        self._http.receive_data(data)
        return bool(data)

    def _write(self, event: h11.Event) -> None:
        if not self._writer.is_closing():
            self._writer.write(self._http.send(event) or b"")

    def _refuse_malformed(self) -> None:
        if self._http.our_state in (h11.IDLE, h11.SEND_RESPONSE) and not self._writer.is_closing():
            self._writer.write(_BAD_REQUEST)
        self._writer.close()
