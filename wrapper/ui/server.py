"""The page's server: its files, the roster and the forwarded routes, behind the guard."""

import json
import signal
import socket
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import anyio
from msgspec import Meta
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from wrapper.api.http import read_json, read_query
from wrapper.api.operations import SSE, TEXT
from wrapper.api.server import serving
from wrapper.base.errors import CcwError
from wrapper.base.threads import off_loop
from wrapper.client.fleet.discovery import Fleet
from wrapper.client.fleet.member import Member
from wrapper.client.local.changes import PATIENCE_SECONDS, changes_from, changes_of
from wrapper.config.settings import Settings
from wrapper.protocol.bodies import EventsQuery
from wrapper.protocol.changes import DiffQuery
from wrapper.protocol.events import RETRY_OPENING
from wrapper.transcript.records.tool_inputs import VOCABULARY
from wrapper.ui import markdown, syntax
from wrapper.ui.forward import Forward, session_in
from wrapper.ui.guard import Guard
from wrapper.ui.journal_events import stored_events
from wrapper.ui.roster import Roster

STATIC = Path(__file__).with_name("static")
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


async def serve(
    settings: Settings, fleet: Fleet | None, listener: socket.socket, token: str, ready: Callable[[], None]
) -> None:
    """Until a signal asks it to stop."""
    roster = Roster(settings, fleet)
    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
        async with (
            serving(_app(settings, fleet, roster, token), listener, grace=0),
            anyio.create_task_group() as tasks,
        ):
            tasks.start_soon(roster.keep_current)
            ready()
            await anext(signals)
            tasks.cancel_scope.cancel()


def _app(settings: Settings, fleet: Fleet | None, roster: Roster, token: str) -> ASGIApp:
    files = {
        f"/{file.relative_to(STATIC)}": (file.read_bytes(), MEDIA_TYPES[file.suffix])
        for file in STATIC.rglob("*")
        if file.suffix in MEDIA_TYPES
    }
    files["/"] = files.pop("/index.html")
    vocabulary = VOCABULARY | {"RETRY_OPENING": RETRY_OPENING}
    exports = (f"export const {name} = {json.dumps(words)};\n" for name, words in vocabulary.items())
    files["/model/vocabulary.js"] = "".join(exports).encode(), MEDIA_TYPES[".js"]

    async def static(request: Request) -> Response:
        content, media_type = files[request.scope["path"]]
        return Response(content, media_type=media_type)

    async def sessions(request: Request) -> Response:
        return StreamingResponse(roster.server_sent(), media_type=SSE)

    async def link(request: Request) -> Response:
        """Lets a tab try its token."""
        return JSONResponse({})

    async def history(request: Request) -> Response:
        where, after = session_in(request, settings, fleet), read_query(request, EventsQuery).after
        if isinstance(where, Member):
            raise CcwError(str(where.problem or f"{where.label} keeps its journal to itself"))
        frames = await off_loop(lambda: stored_events(where, settings, after))
        return StreamingResponse(frames, media_type=SSE)

    async def diff(request: Request) -> Response:
        where = session_in(request, settings, fleet)
        query = read_query(request, DiffQuery)
        if isinstance(where, Member):
            text = await off_loop(partial(changes_from, where.transport(PATIENCE_SECONDS), query))
        else:
            text = await off_loop(partial(changes_of, where, settings, query))
        return Response(text.encode(errors="backslashreplace"), media_type=TEXT)

    routes = [
        Route("/api/link", link),
        Route("/api/markdown", _markdown, methods=["POST"]),
        Route("/api/tokens", _tokens, methods=["POST"]),
        Route("/api/sessions", sessions),
        Route("/api/sessions/{name}/history", history),
        Route("/api/sessions/{name}/diff", diff),
        Route("/api/sessions/{name}/{route:path}", Forward(settings, fleet)),
        *(Route(path, static) for path in files),
    ]
    app = Starlette(routes=routes, exception_handlers={HTTPException: _error, CcwError: _error})
    app.router.redirect_slashes = False
    return Guard(app, token, set(files))


async def _markdown(request: Request) -> Response:
    texts = await read_json(request, list[Annotated[str, Meta(max_length=markdown.MAX_CHARACTERS)]])
    return JSONResponse(await off_loop(lambda: [markdown.tree_of(text) for text in texts]))


async def _tokens(request: Request) -> Response:
    """Takes an excerpt's old and new versions, each as its code and the path of its file."""
    excerpts = await read_json(request, tuple[tuple[str, str], tuple[str, str]])
    return JSONResponse(await off_loop(lambda: [syntax.tokens_of(code, path) for code, path in excerpts]))


async def _error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    return JSONResponse({"error": str(error)}, 409)
