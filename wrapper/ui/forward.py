"""Passes the page's requests on to a session's socket."""

import contextlib
import re
from collections.abc import AsyncIterator
from urllib.parse import urlencode

import anyio
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from wrapper.api.http import read_body
from wrapper.base.errors import CcwError
from wrapper.base.threads import off_loop
from wrapper.client.sessions import known_sessions
from wrapper.client.transport import Answer
from wrapper.client.unix import UnixSocket
from wrapper.config.settings import Settings

# All that the page can reach. The socket also serves the unredacted screen, which must never be here.
ALLOWED = re.compile(r"GET (events|approvals)|POST (messages|steer|interrupt|approvals/[A-Za-z0-9-]{1,64})")
PASSED_HEADERS = ("idempotency-key",)
ANSWER_SECONDS = 40  # longer than the pause between an event stream's heartbeats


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
        query = urlencode({key: value for key, value in request.query_params.items() if key == "after"})
        path = f"/v1/{route}?{query}".rstrip("?")
        headers = {key: value for key, value in request.headers.items() if key in PASSED_HEADERS}
        body, session = await read_body(request), UnixSocket(where, ANSWER_SECONDS)
        try:
            answer = await off_loop(lambda: session.send(request.method, path, body, headers))
        except CcwError as error:
            raise HTTPException(503, str(error)) from None
        with contextlib.closing(answer):
            await StreamingResponse(_body(answer), answer.status, None, answer.media_type)(
                scope, receive, send
            )


async def _body(answer: Answer) -> AsyncIterator[bytes]:
    # When a session dies its stream just ends, and the page resumes from the last whole event.
    with contextlib.suppress(CcwError, TimeoutError):
        while True:
            with anyio.fail_after(ANSWER_SECONDS):
                if not (chunk := await off_loop(answer.read)):
                    return
            yield chunk
