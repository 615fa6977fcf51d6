"""What every route needs: bounded bodies, JSON errors, and noticing that the caller has gone."""

import codecs
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar, cast

import anyio
import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from wrapper.api import limits
from wrapper.base.first import first_of
from wrapper.protocol.bodies import MAX_MESSAGE_BYTES, MessageRequest

T = TypeVar("T")


class _NoFields(msgspec.Struct, forbid_unknown_fields=True):
    pass


class Stream(StreamingResponse):
    """Holds a slot for as long as it is being sent."""

    def __init__(self, pieces: AsyncIterator[bytes], media_type: str, slots: limits.Slots) -> None:
        # The second header keeps nginx from holding events back.
        super().__init__(pieces, 200, {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}, media_type)
        self._slots = slots

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "HEAD":
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            await send({"type": "http.response.body"})
            return
        with self._slots:
            await super().__call__(scope, receive, send)


def json_response(body: bytes, status: int = 200) -> Response:
    return Response(body, status, media_type="application/json")


async def read_body(
    request: Request, limit: int = limits.MAX_BODY_BYTES, uploads: limits.Slots | None = None
) -> bytes:
    """A body takes one of `uploads` while it grows past the usual limit."""
    too_large = HTTPException(413, f"the body is over {limit} bytes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    try:
        with anyio.fail_after(limits.BODY_SECONDS), contextlib.ExitStack() as held:
            async for chunk in request.stream():
                if uploads and len(body) <= limits.MAX_BODY_BYTES < len(body) + len(chunk):
                    held.enter_context(uploads)
                body += chunk
                if len(body) > limit:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "the body did not arrive", {"Connection": "close"}) from None
    return bytes(body)


async def read_json(request: Request, shape: type[T]) -> T:
    return _decode(await read_body(request), shape)


async def read_message(request: Request, uploads: limits.Slots) -> MessageRequest:
    """Only attachments may take a body past the usual limit."""
    body = await read_body(request, MAX_MESSAGE_BYTES, uploads)
    too_large = HTTPException(413, f"the body is over {limits.MAX_BODY_BYTES} bytes, besides its attachments")
    if len(body) > limits.MAX_BODY_BYTES and b'"attachments"' not in body:
        raise too_large
    message = _decode(body, MessageRequest)
    if len(body) > limits.MAX_BODY_BYTES:
        rest = msgspec.json.encode(msgspec.structs.replace(message, attachments=None))
        if len(rest) > limits.MAX_BODY_BYTES:
            raise too_large
    return message


async def refuse_fields(request: Request) -> None:
    """For a call that takes none. A caller who names a turn must not end another."""
    if body := (await read_body(request)).strip():
        _decode(body, cast(type[None], _NoFields | None))


def _decode(body: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(body.removeprefix(codecs.BOM_UTF8), type=shape)
    except msgspec.ValidationError as error:
        raise HTTPException(400, str(error)) from None
    except (ValueError, RecursionError) as error:
        # The decoder's own words for a lone surrogate do not always name it.
        raise HTTPException(400, f"the body is not UTF-8 JSON, or holds a lone surrogate: {error}") from None


def read_query(request: Request, shape: type[T]) -> T:
    try:
        return msgspec.convert(dict(request.query_params), shape, strict=False)
    except msgspec.ValidationError as error:
        raise HTTPException(400, str(error)) from None


async def while_connected(request: Request, work: Callable[[], Awaitable[T]]) -> T | None:
    """Cancels the work, and returns None, if the caller hangs up first."""

    async def hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    return await first_of(work, hang_up)
