"""Passes the page's requests on to a session."""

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
from wrapper.client.fleet.discovery import Fleet
from wrapper.client.fleet.member import Member
from wrapper.client.local.sessions import is_running, known_sessions
from wrapper.client.transport.interface import Answer, Transport
from wrapper.client.transport.unix import UnixSocket
from wrapper.config.settings import Settings
from wrapper.store.folder import SessionDir

_ID = "[A-Za-z0-9-]{1,64}"
# All that the page can reach. The socket also serves the unredacted screen, which must never be here.
ALLOWED = re.compile(
    f"GET (events|approvals|messages|messages/{_ID}/steers)|POST (messages|approvals/{_ID})"
    f"|(PUT|DELETE) messages/{_ID}/steers/{_ID}|DELETE messages/{_ID}"
)
PASSED_HEADERS = ("idempotency-key",)
PASSED_PARAMETERS = ("after", "deltas", "output", "limit")
ANSWER_SECONDS = 4  # a browser has six connections to this server, so a hung session must not hold one long
SILENCE_SECONDS = 40  # longer than the pause between an event stream's heartbeats


def session_in(request: Request, settings: Settings, fleet: Fleet | None) -> SessionDir | Member:
    """Only by a name in the roster, so the browser can never choose where the token goes."""
    for where in known_sessions(settings):
        if where.name == request.path_params["name"]:
            return where
    for member in fleet.members() if fleet else ():
        if member.label == request.path_params["name"]:
            return member
    raise HTTPException(404, "no such session")


class Forward:
    """503 means that the session did not take the request, and 504 that it may have, or may yet."""

    def __init__(self, settings: Settings, fleet: Fleet | None) -> None:
        self._settings = settings
        self._fleet = fleet

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        route = request.path_params["route"]
        if not ALLOWED.fullmatch(f"{request.method} {route}"):
            raise HTTPException(404, "the page has no such route")
        where = session_in(request, self._settings, self._fleet)
        query = urlencode({k: value for k, value in request.query_params.items() if k in PASSED_PARAMETERS})
        path = f"/v1/{route}?{query}".rstrip("?")
        headers = {key: value for key, value in request.headers.items() if key in PASSED_HEADERS}
        body, session = await read_body(request), _transport(where)
        try:
            answer = await off_loop(lambda: session.send(request.method, path, body, headers))
        except CcwError as error:
            raise HTTPException(504, str(error)) from None
        with contextlib.closing(answer):
            await StreamingResponse(_body(answer), answer.status, None, answer.media_type)(
                scope, receive, send
            )


def _transport(where: SessionDir | Member) -> Transport:
    if isinstance(where, Member):
        if where.problem:
            raise HTTPException(503, str(where.problem))
        return where.transport(ANSWER_SECONDS)
    if not is_running(where):
        raise HTTPException(503, f"{where.name} is not running")
    return UnixSocket(where, ANSWER_SECONDS)


async def _body(answer: Answer) -> AsyncIterator[bytes]:
    # When a session dies its stream just ends, and the page resumes from the last whole event.
    with contextlib.suppress(CcwError, TimeoutError):
        while True:
            with anyio.fail_after(SILENCE_SECONDS):
                if not (chunk := await off_loop(answer.read)):
                    return
            yield chunk
