"""The API's request and response bodies."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from wrapper.protocol.changes import Work
from wrapper.protocol.events import Usage
from wrapper.protocol.states import ApprovalKind, OnApproval, SessionStateName
from wrapper.protocol.turns import Turn

MAX_WAIT_SECONDS = 86_400
MAX_INTEGER = 2**63 - 1
MAX_MESSAGE_BYTES = 32 * 1024 * 1024  # with its attachments

MediaType = Literal["image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"]
Time = Annotated[str, Meta(pattern=r"^([0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9:.]{2,12}Z?)?)?$")]
MetadataKey = Annotated[str, Meta(min_length=1, max_length=64)]
MetadataValue = Annotated[str, Meta(max_length=512)]


class Attachment(Struct, rename="camel", forbid_unknown_fields=True):
    media_type: MediaType
    data: Annotated[bytes, Meta(min_length=1)]  # base64 on the wire


# Defaults are left out, since a session that was started before an upgrade refuses unknown fields.
class MessageRequest(Struct, rename="camel", forbid_unknown_fields=True, omit_defaults=True):
    """Either `text`, which is words for the model, or `command`, which is a slash command."""

    text: str | None = None
    command: str | None = None
    callback_url: Annotated[str, Meta(max_length=2048)] | None = None
    queue: bool = False
    fresh: bool = False
    output_schema: dict[str, Any] | None = None
    attachments: Annotated[list[Attachment], Meta(max_length=20)] | None = None
    metadata: Annotated[dict[MetadataKey, MetadataValue], Meta(max_length=16)] | None = None
    on_approval: OnApproval | None = None
    timeout_seconds: Annotated[float, Meta(gt=0)] | None = None
    max_cost_usd: Annotated[float, Meta(gt=0)] | None = None
    verify: bool | None = None  # Without it, the session's check runs if the turn changes files.


class SteerRequest(Struct, forbid_unknown_fields=True):
    text: str


class WaitingSteer(Struct):
    id: str
    text: str


class Decision(Struct, forbid_unknown_fields=True, omit_defaults=True):
    decision: Literal["allow", "deny"]
    message: str | None = None
    answers: dict[str, str | bool | int | float | list[str]] | None = None
    always: bool = False
    input: dict[str, Any] | None = None
    save: bool = False  # as `always`, but for every agent of the repository, and across restarts


class WaitQuery(Struct):
    wait: Annotated[float, Meta(ge=0, le=MAX_WAIT_SECONDS)] = 0


class SessionQuery(Struct):
    """`wait` is for `work`, if the files or the base have only just changed."""

    wait: Annotated[float, Meta(ge=0, le=60)] | None = None


class PageQuery(Struct):
    limit: Annotated[int, Meta(ge=1, le=200)] = 50
    before: Annotated[int, Meta(ge=1, le=MAX_INTEGER)] = MAX_INTEGER


class EventsQuery(Struct):
    after: Annotated[int, Meta(ge=0, le=MAX_INTEGER)] = 0
    deltas: bool = False
    output: bool = False


class CostQuery(Struct):
    """Each is a UTC time in the form that events have, or its start, such as a date."""

    since: Time = ""
    until: Time = ""


class Spending(Struct, rename="camel"):
    """Of one model in a quarter of an hour. `time` is when the first of it was spent."""

    time: str
    model: str
    turns: int
    cost_usd: float | None
    usage: Usage
    unknown_price: bool = False  # claude does not know the model, so the cost is a guess


class OpenApproval(Struct, rename="camel"):
    id: str
    turn_id: str
    tool: str
    input: dict[str, Any]
    kind: ApprovalKind = "tool"
    summary: str = ""
    overwrites: bool = False  # a file that exists
    tool_use_id: str = ""
    agent_id: str = ""  # of the subagent that asks
    rule: str = ""  # what `always` would allow
    secrets: list[str] = []  # under the shield, the names of those that the call would use
    rule_effect: str = ""  # what the rule really allows, for whom and for how long
    save_effect: str = ""  # the same with `save`


class SessionView(Struct, rename="camel", kw_only=True):
    name: str
    folder: str
    state: SessionStateName
    state_since: str
    activity: str
    session_id: str
    turn_id: str
    turns_completed: int
    turns_queued: int
    last_activity_at: str
    last_seq: int
    claude_version: str
    permission_mode: str = ""
    usage: Usage | None
    host: str = ""  # in Kubernetes, the pod
    instance_id: str = ""  # tells whether two addresses lead to the same session
    branch: str = ""  # empty outside a repository, or when no branch is checked out
    last_failure: str = ""  # the stop reason of the last ended turn, if that failed
    mod: bool = False
    cost_usd: float | None = None
    model: str | None = None
    context_percent: float | None = None
    unknown_price: bool = False  # claude does not know a model, so the cost and the context are guesses
    work: Work | None = None  # None outside a repository


class TurnPage(Struct, rename="camel"):
    """Newest first. `nextBefore` is the `before` of the next page, and null on the last."""

    turns: list[Turn]
    next_before: int | None


class Accepted(Struct, rename="camel"):
    turn_id: str


class Decided(Struct):
    id: str
    decision: Literal["allow", "deny"]
    rule: str = ""  # what `always` has allowed
    effect: str = ""  # what that really allows, for whom and for how long
    saved: bool = False


class Health(Struct):
    status: str


class Error(Struct):
    error: str
