"""Takes claude's hooks and the mod's reports, on a loopback port of their own."""

import contextlib
import hmac
import itertools

import msgspec
import structlog
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from wrapper.api.http import json_response, read_body, while_connected
from wrapper.claude.hooks import payloads
from wrapper.claude.launch.launcher import Launcher
from wrapper.claude.mod import install, reports
from wrapper.session.manager import Session

MAX_HOOK_BYTES = 64 * 1024 * 1024

log = structlog.get_logger()


def hook_app(session: Session, launcher: Launcher) -> ASGIApp:
    misunderstood = itertools.count(1)

    async def answer(request: Request) -> Response:
        from_mod = request.scope["path"] == install.PATH
        if not from_mod:  # which reports far more often
            with contextlib.suppress(OSError):  # the next prompt reports it
                launcher.keeper.files.restore()
        if not hmac.compare_digest(
            request.headers.get("authorization", "").encode(), launcher.hook_secret.encode()
        ):
            return json_response(b'{"error":"only claude may call this port"}', 401)
        try:
            body = await read_body(request, MAX_HOOK_BYTES)
            payload = reports.parse(body) if from_mod else payloads.parse(body)
        except (HTTPException, msgspec.ValidationError) as error:
            if (count := next(misunderstood)).bit_count() == 1:  # the 1st, 2nd, 4th...: never a flood
                log.warning("a hook's payload was not understood", detail=error, count=count)
            # claude would show any status but 200 to the person, as a hook's error.
            return json_response(b"", 400 if from_mod else 200)
        if not isinstance(payload, payloads.Payload):
            return json_response(msgspec.json.encode(await answer_mod(request, payload)))
        if payload.changes_settings and session.claude:
            session.claude.check_settings()
        if payload.asks_permission:
            return json_response(await while_connected(request, lambda: session.take_hook(payload)) or b"")
        return json_response(await session.take_hook(payload))

    async def answer_mod(request: Request, report: reports.Report) -> object:
        if isinstance(report, reports.Watch):
            return await while_connected(request, lambda: session.mod.answer(report))
        return await session.mod.answer(report)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        response = await answer(Request(scope, receive))
        # claude does not repeat a hook, so one that it sent just as an idle connection closed would be lost.
        response.headers["Connection"] = "close"
        await response(scope, receive, send)

    return app
