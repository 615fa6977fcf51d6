"""Passes the page's requests on to a session's socket."""

import contextlib
import re
import ssl
from collections.abc import AsyncIterator

import httpx
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from wrapper.api.http import read_body
from wrapper.client.sessions import is_running, known_sessions
from wrapper.config.settings import Settings

# All that the page can reach. The socket also serves the unredacted screen, which must never be here.
ALLOWED = re.compile(r"GET (events|approvals)|POST (messages|steer|interrupt|approvals/[A-Za-z0-9-]{1,64})")
PASSED_HEADERS = (b"idempotency-key",)
ANSWER_SECONDS = 40  # longer than the pause between an event stream's heartbeats
_UNUSED_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # without one, httpx loads every CA for each client


class Forward:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        name, route = request.path_params["name"], request.path_params["route"]
        if not ALLOWED.fullmatch(f"{request.method} {route}"):
            raise HTTPException(404, "the page has no such route")
        where = next((where for where in known_sessions(self._settings) if where.name == name), None)
        if not where:
            raise HTTPException(404, "no such session")
        # A dead session's socket can be in /tmp, where another user may have put their own since.
        if not is_running(where):
            raise HTTPException(503, f"{name} is not running")
        transport = httpx.AsyncHTTPTransport(uds=str(where.socket), verify=_UNUSED_TLS)
        async with httpx.AsyncClient(transport=transport, timeout=ANSWER_SECONDS, trust_env=False) as client:
            onward = client.build_request(
                request.method,
                f"http://ccw/v1/{route}",
                params={key: value for key, value in request.query_params.items() if key == "after"},
                headers=[header for header in request.headers.raw if header[0] in PASSED_HEADERS],
                content=await read_body(request),
            )
            try:
                answer = await client.send(onward, stream=True)
            except httpx.TransportError:
                raise HTTPException(503, f"{name} is not answering") from None
            kind = answer.headers.get("content-type")
            await StreamingResponse(_body(answer), answer.status_code, media_type=kind)(scope, receive, send)


async def _body(answer: httpx.Response) -> AsyncIterator[bytes]:
    # When a session dies its stream just ends, and the page resumes from the last whole event.
    with contextlib.suppress(httpx.TransportError):
        async for chunk in answer.aiter_raw():
            yield chunk
