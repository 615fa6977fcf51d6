"""What every route needs: bounded bodies, JSON errors, and noticing that the caller has gone."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio
import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

T = TypeVar("T")

MAX_BODY_BYTES = 2 * 1024 * 1024
BODY_SECONDS = 30


def json_response(body: bytes, status: int = 200) -> Response:
    return Response(body, status, media_type="application/json")


async def read_body(request: Request, limit: int = MAX_BODY_BYTES) -> bytes:
    too_large = HTTPException(413, f"the body is over {limit} bytes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    try:
        with anyio.fail_after(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "the body did not arrive") from None
    return bytes(body)


async def read_json(request: Request, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(await read_body(request), type=shape)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, str(error)) from None


def read_query(request: Request, shape: type[T]) -> T:
    try:
        return msgspec.convert(dict(request.query_params), shape, strict=False)
    except msgspec.ValidationError as error:
        raise HTTPException(400, str(error)) from None


async def while_connected(request: Request, work: Callable[[], Awaitable[T]]) -> T | None:
    """Cancels the work, and returns None, if the caller hangs up first."""
    result = None
    async with anyio.create_task_group() as tasks:

        async def watch() -> None:
            while (await request.receive())["type"] != "http.disconnect":
                pass
            tasks.cancel_scope.cancel()

        tasks.start_soon(watch)
        result = await work()
        tasks.cancel_scope.cancel()
    return result
