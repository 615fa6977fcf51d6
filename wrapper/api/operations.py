"""The table of calls. The routes and the OpenAPI document are both built from it."""

from typing import Any, NamedTuple

from wrapper.protocol import bodies, changes, events
from wrapper.protocol.turns import Turn

JSON, NDJSON, SSE, TEXT = "application/json", "application/x-ndjson", "text/event-stream", "text/plain"
PATCH = "application/octet-stream"


class Operation(NamedTuple):
    name: str  # of the handler
    summary: str
    answer: Any = str  # of a stream, the union of its events
    status: int = 200
    media_type: str = JSON
    query: Any = None
    body: Any = None
    headers: tuple[str, ...] = ()
    errors: tuple[int, ...] = ()  # besides those that come with auth, a query or a body


def needs_auth(path: str) -> bool:
    return path.startswith("/v1/")


OPERATIONS: dict[str, dict[str, Operation]] = {
    "/v1/messages": {
        "POST": Operation(
            "submit",
            "Start or queue a turn. A repeated Idempotency-Key returns the first turn.",
            Turn,
            202,
            query=bodies.WaitQuery,
            body=bodies.MessageRequest,
            headers=("Idempotency-Key", "traceparent"),
            errors=(409,),
        ),
        "GET": Operation("list_turns", "List the turns.", bodies.TurnPage, query=bodies.PageQuery),
    },
    "/v1/messages/{turnId}": {
        "GET": Operation(
            "get_turn", "Get a turn, or wait for its end.", Turn, query=bodies.WaitQuery, errors=(404,)
        ),
        "DELETE": Operation(
            "cancel_turn",
            "Cancel this turn, queued or running. One that has ended stays as it is.",
            Turn,
            202,
            query=bodies.WaitQuery,
            errors=(404,),
        ),
    },
    "/v1/messages/{turnId}/steers": {
        "GET": Operation(
            "list_steers", "List the steers that claude has not got yet.", list[bodies.WaitingSteer]
        ),
    },
    "/v1/messages/{turnId}/steers/{id}": {
        "PUT": Operation(
            "put_steer",
            "Add words to this turn, once for each id.",
            bodies.Accepted,
            202,
            body=bodies.SteerRequest,
            errors=(409,),
        ),
        "DELETE": Operation("cancel_steer", "Take a steer back.", bodies.WaitingSteer, errors=(404, 409)),
    },
    "/v1/steer": {
        "POST": Operation(
            "steer",
            "Add words to the running turn.",
            bodies.Accepted,
            202,
            body=bodies.SteerRequest,
            errors=(409,),
        ),
    },
    "/v1/interrupt": {
        "POST": Operation("interrupt", "Interrupt the running turn.", bodies.Accepted, 202, errors=(400,))
    },
    "/v1/approvals": {
        "GET": Operation("list_approvals", "List what waits for an answer.", list[bodies.OpenApproval]),
    },
    "/v1/approvals/{id}": {
        "POST": Operation(
            "decide", "Allow, deny or answer.", bodies.Decided, body=bodies.Decision, errors=(403, 404, 409)
        ),
    },
    "/v1/events": {
        "GET": Operation(
            "events",
            "Follow the events. Each id is a seq, and the stream lasts as long as the session.",
            events.TranscriptEvent | events.OwnEvent | events.Gap | events.Live,
            media_type=SSE,
            query=bodies.EventsQuery,
            headers=("Last-Event-ID",),
        ),
    },
    "/v1/transcript": {
        "GET": Operation(
            "transcript",
            "Get the agent_stream events so far.",
            events.TranscriptEvent | events.Gap,
            media_type=NDJSON,
        ),
    },
    "/v1/diff": {
        "GET": Operation(
            "diff",
            "Get the masked change of the session or a turn, as text or with format=json as data.",
            media_type=TEXT,
            query=changes.DiffQuery,
            errors=(404, 409),
        ),
    },
    "/v1/patch": {
        "GET": Operation(
            "patch",
            "Get the exact change, for git apply. One that holds a secret is refused, unless it is allowed.",
            media_type=PATCH,
            query=changes.PatchQuery,
            errors=(404, 409),
        ),
    },
    "/v1/cost": {
        "GET": Operation(
            "cost", "Get what was spent, and when.", list[bodies.Spending], query=bodies.CostQuery
        ),
    },
    "/v1/session": {
        "GET": Operation(
            "describe",
            "Get the session's state.",
            bodies.SessionView,
            query=bodies.SessionQuery,
            errors=(400,),
        ),
        "DELETE": Operation("stop", "Shut the session down.", bodies.SessionView, 202, errors=(400,)),
    },
    "/healthz": {"GET": Operation("health", "Check that ccw answers.", bodies.Health)},
    "/readyz": {
        "GET": Operation("readiness", "Check that claude has booted.", bodies.Health, errors=(503,)),
    },
    "/metrics": {"GET": Operation("metrics", "Get the Prometheus metrics.", media_type=TEXT)},
    "/openapi.json": {"GET": Operation("openapi", "Get this document.", dict[str, Any])},
}
