"""The API's routes. The Unix socket and the TCP port serve the same ones."""

import contextlib
import os
import socket
from collections.abc import Awaitable, Callable
from functools import partial
from typing import cast

import anyio
import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from wrapper.api import limits
from wrapper.api.auth import Auth
from wrapper.api.callers import Callers
from wrapper.api.changes import ChangeRoutes
from wrapper.api.events import Streams
from wrapper.api.http import (
    Stream,
    json_response,
    read_json,
    read_message,
    read_query,
    refuse_fields,
    while_connected,
)
from wrapper.api.operations import NDJSON, OPERATIONS, SSE, TEXT, Operation, needs_auth
from wrapper.base.clock import END_OF_TIME
from wrapper.claude.rule_saving import turn_to_save
from wrapper.config.settings import Settings
from wrapper.feed.masking import off_loop_if_large
from wrapper.protocol import bodies
from wrapper.protocol.changes import Work
from wrapper.protocol.events import Usage
from wrapper.protocol.turns import Turn
from wrapper.session import refusal
from wrapper.session.manager import Session
from wrapper.sinks.metrics import Metrics
from wrapper.store.costs import costs_between
from wrapper.transcript.records import tools
from wrapper.workspace.branch import branch_of

Handler = Callable[[Request], Awaitable[Response]]

STATUSES = {refusal.BadInput: 400, refusal.Unknown: 404, refusal.Conflict: 409, refusal.NotReady: 503}


class Api:
    def __init__(
        self, settings: Settings, session: Session, metrics: Metrics, callers: Callers, auth: Auth | None
    ) -> None:
        """`auth` is None on the Unix socket, which only the session's owner can reach."""
        self._settings = settings
        self._session = session
        self._feed = session.feed
        self._render = session.feed.renderer
        self._metrics = metrics
        self._callers = callers
        self._auth = auth
        self._instance_id = session.workplace.where.instance_id()
        changes = ChangeRoutes(settings, session, callers, is_local=auth is None)
        self.diff = changes.diff
        self.patch = changes.patch
        # The person at this machine must see what they approve, whatever may leave it.
        self._shows_calls = not auth or settings.stream_policy == "full"
        self._streams = Streams(session.feed)
        self._uploads = limits.Slots(limits.MAX_UPLOADS, "too many large bodies are being sent")
        self._held = limits.Slots(limits.MAX_HELD, "too many streams and waits are open")

    def app(self, *more_routes: Route) -> Starlette:
        routes = [self._route(path, operations) for path, operations in OPERATIONS.items()] + [*more_routes]
        app = Starlette(
            routes=routes,
            exception_handlers=dict.fromkeys([HTTPException, refusal.Refusal, 500], self._error),
        )
        app.router.redirect_slashes = False
        return app

    def _route(self, path: str, operations: dict[str, Operation]) -> Route:
        handlers: dict[str, Handler] = {method: getattr(self, op.name) for method, op in operations.items()}

        async def endpoint(request: Request) -> Response:
            if self._auth and needs_auth(path):
                request.state.caller = await self._auth.check(request)
            elif request.method not in ("GET", "HEAD"):  # looking costs time, and only actions are logged
                request.state.caller = self._callers.name(request.state.socket)
            return await handlers["GET" if request.method == "HEAD" else request.method](request)

        return Route(path, endpoint, methods=list(handlers))

    async def _error(self, request: Request, error: Exception) -> Response:
        status, message, headers = 500, "internal error", None
        if isinstance(error, HTTPException):
            status, message, headers = error.status_code, error.detail, error.headers
        elif isinstance(error, refusal.Refusal):
            status, message = STATUSES[type(error)], str(error)
        response = self._json(bodies.Error(message), status)
        response.headers.update(headers or {})
        return response

    def _json(self, value: object, status: int = 200) -> Response:
        return json_response(self._render.value(value), status)

    async def submit(self, request: Request) -> Response:
        wait = read_query(request, bodies.WaitQuery).wait
        message = await read_message(request, self._uploads)
        with self._slot_for(wait):  # first, so that a refusal never hides a turn that was accepted
            key, traceparent = (request.headers.get(name, "") for name in ("idempotency-key", "traceparent"))
            turn_id = await self._session.intake.submit(
                message, request.state.caller, key=key, traceparent=traceparent
            )
            await self._session.backup.written()  # The next machine must know a turn that was accepted.
            del message  # its attachments are on disk, and the wait may be long
            return await self._turn(request, turn_id, wait, 202)

    async def get_turn(self, request: Request) -> Response:
        wait = read_query(request, bodies.WaitQuery).wait
        with self._slot_for(wait):
            return await self._turn(request, request.path_params["turnId"], wait, 200)

    async def cancel_turn(self, request: Request) -> Response:
        wait, turn_id = read_query(request, bodies.WaitQuery).wait, request.path_params["turnId"]
        await refuse_fields(request)
        with self._slot_for(wait):
            self._session.intake.cancel(turn_id, request.state.caller)
            return await self._turn(request, turn_id, wait, 202)

    def _slot_for(self, wait: float) -> contextlib.AbstractContextManager[None]:
        return self._held if wait else contextlib.nullcontext()

    async def _turn(self, request: Request, turn_id: str, wait: float, status: int) -> Response:
        turns = self._session.turns
        if wait:
            with anyio.move_on_after(wait):
                await while_connected(request, lambda: turns.ended(turn_id))
        if not (turn := turns.get(turn_id)):
            raise refusal.Unknown("no such turn")
        await self._render.search_ahead(turn)
        return json_response(self._render.turn(turn), status)

    async def list_turns(self, request: Request) -> Response:
        query = read_query(request, bodies.PageQuery)
        page = self._session.turns.page(query.before, query.limit + 1)
        await self._render.search_ahead(page)
        turns = [msgspec.Raw(self._render.turn(turn)) for _, turn in page[: query.limit]]
        following = page[query.limit - 1][0] if len(page) > query.limit else None
        return json_response(msgspec.json.encode(bodies.TurnPage(cast(list[Turn], turns), following)))

    async def steer(self, request: Request) -> Response:
        body = await read_json(request, bodies.SteerRequest)
        return self._json(bodies.Accepted(self._session.intake.steer(body.text, request.state.caller)), 202)

    async def put_steer(self, request: Request) -> Response:
        body, path = await read_json(request, bodies.SteerRequest), request.path_params
        turn_id = self._session.intake.steer(
            body.text, request.state.caller, turn_id=path["turnId"], steer_id=path["id"]
        )
        return self._json(bodies.Accepted(turn_id), 202)

    async def list_steers(self, request: Request) -> Response:
        steers = list(self._session.intake.waiting_steers(request.path_params["turnId"]))
        await self._render.search_ahead([steer.text for steer in steers])
        return json_response(
            b"[%b]" % b",".join(self._render.steer(steer.id, steer.text) for steer in steers)
        )

    async def cancel_steer(self, request: Request) -> Response:
        steer = self._session.intake.cancel_steer(request.path_params["turnId"], request.path_params["id"])
        await self._render.search_ahead(steer.text)
        return json_response(self._render.steer(steer.id, steer.text))

    async def interrupt(self, request: Request) -> Response:
        await refuse_fields(request)
        turn_id = self._session.turn_id
        self._session.intake.interrupt(request.state.caller)
        return self._json(bodies.Accepted(turn_id), 202)

    async def list_approvals(self, request: Request) -> Response:
        approvals = []
        for a in list(self._session.approvals.open.values()):
            shown = a.asked.input if self._shows_calls else {}
            await self._render.search_ahead([a.asked.input, tools.summary(shown)])
            summary = self._render.shortened(tools.summary(shown))
            approval = bodies.OpenApproval(a.id, a.turn_id, a.asked.tool, shown, a.asked.kind, summary)
            approval.tool_use_id, approval.agent_id = a.tool_use_id, a.asked.agent_id
            suggestion = a.asked.suggestion
            if self._shows_calls and suggestion.saved:
                approval.rule = suggestion.rule
                approval.rule_effect = suggestion.effect
                approval.save_effect = suggestion.saved.effect
            approval.overwrites = os.path.exists(tools.written_file(a.asked.tool, shown))
            secrets_in_it = partial(self._session.mod.secrets_in, a.asked.input)
            approval.secrets = await off_loop_if_large(a.asked.input, secrets_in_it)
            approvals.append(self._render.value(approval))
        return json_response(b"[%b]" % b",".join(approvals))

    async def decide(self, request: Request) -> Response:
        if self._callers.is_own_agent(request.state.socket):
            raise HTTPException(403, "an agent cannot decide on its own session's requests")
        body = await read_json(request, bodies.Decision)
        async with turn_to_save(self._session.workplace.folder) if body.save else contextlib.nullcontext():
            decided = self._session.approvals.decide(request.path_params["id"], body, request.state.caller)
        if not self._shows_calls:
            decided = msgspec.structs.replace(decided, rule="", effect="")
        return self._json(decided)

    async def events(self, request: Request) -> Response:
        query = read_query(request, bodies.EventsQuery)
        after = query.after
        # A browser that reconnects repeats the first URL, so the header is the newer of the two.
        if last_id := request.headers.get("last-event-id"):
            if not (last_id.isascii() and last_id.isdecimal() and len(last_id) < 19):
                raise refusal.BadInput("Last-Event-ID must be an event's seq")
            after = int(last_id)
        frames = self._streams.server_sent(after, deltas=query.deltas, output=query.output)
        return Stream(frames, SSE, self._held)

    async def transcript(self, request: Request) -> Response:
        return Stream(self._streams.transcript(), NDJSON, self._held)

    async def cost(self, request: Request) -> Response:
        query = read_query(request, bodies.CostQuery)
        rows = [
            bodies.Spending(
                row.time, row.model, row.counts[0], row.cost_usd, Usage(*row.counts[1:]), row.unknown_price
            )
            for row in costs_between(self._feed.journal, query.since, query.until or END_OF_TIME)
        ]
        return json_response(b"[%b]" % b",".join(map(self._render.value, rows)))

    async def describe(self, request: Request) -> Response:
        work = await self._session.work.current(read_query(request, bodies.SessionQuery).wait)
        return self._view(work, 200)

    def _view(self, work: Work | None, status: int) -> Response:
        session = self._session
        view = bodies.SessionView(
            name=session.name,
            host=socket.gethostname(),
            instance_id=self._instance_id,
            folder=str(session.workplace.folder).encode(errors="replace").decode(),
            state=session.state,
            state_since=session.state_since,
            activity=session.activity(),
            session_id=session.workplace.session_id,
            turn_id=session.turn_id,
            turns_completed=session.turns.ended_count,
            turns_queued=len(session.machine.queue),
            last_activity_at=session.last_activity_at,
            last_seq=self._feed.last_seq,
            permission_mode=session.permission_mode(),
            claude_version=session.claude.status.version if session.claude else "",
            usage=session.turns.usage() if self._settings.log_transcript else None,
            branch=branch_of(str(session.workplace.folder)),
            last_failure=self._feed.journal.last_failure(),
            mod=session.mod.loaded,
            cost_usd=None if session.mod.why_absent else self._feed.journal.cost_usd or 0.0,
            model=session.mod.model or None,
            context_percent=session.mod.context_percent,
            unknown_price=session.mod.is_model_unknown or self._feed.journal.has_unknown_price,
            work=work,
        )
        return self._json(view, status)

    async def stop(self, request: Request) -> Response:
        await refuse_fields(request)
        self._session.stop()
        return self._view(await self._session.work.current(0), 202)

    async def health(self, request: Request) -> Response:
        return self._json(bodies.Health("ok"))

    async def readiness(self, request: Request) -> Response:
        if not self._session.was_ready or self._session.stop_requested.is_set():
            raise refusal.NotReady(f"the session is {self._session.state}")
        return self._json(bodies.Health("ready"))

    async def metrics(self, request: Request) -> Response:
        return Response(self._metrics.render(), media_type=f"{TEXT}; version=0.0.4")

    async def openapi(self, request: Request) -> Response:
        from wrapper.api.openapi import document

        return json_response(document())
