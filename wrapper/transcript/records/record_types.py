"""The fields of a transcript record that ccw reads, and what is known about each record type."""

import contextlib
from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import UNSET, Struct, UnsetType

from wrapper.protocol.events import Usage
from wrapper.transcript.records.blocks import Content, as_text, content_of
from wrapper.transcript.records.salvage import Damage, salvage

# A fork's file opens with this record, then a copy of the call that started it, and a stand-in result.
FORK_HEADER = "fork-context-ref"
# The last fragment of a stream that was cut has its message's id after this, and the same usage again.
CUT_PREFIX = "msg_cut_"
QUEUE = "queue-operation"
SCHEDULE_FIRED = "scheduled_task_fire"  # a subtype
BOOKKEEPING = frozenset(
    {
        FORK_HEADER,
        QUEUE,
        "agent-color",
        "agent-name",
        "agent-setting",
        "ai-title",
        "api-request",
        "api-request-blob",
        "api-request-route",
        "api-request-shape",
        "atis-latch",
        "attachment",
        "attribution-snapshot",
        "call-started",
        "cost-state",
        "custom-title",
        "declined-call",
        "file-history-delta",
        "file-history-snapshot",
        "last-prompt",
        "mode",
        "permission-mode",
        "progress",
        "relocated",
        "tools-used",
        "worktree-state",
    }
)
KNOWN_TYPES = BOOKKEEPING | {"system", "summary"}
# The attachments that report something, where the others only add to the model's context.
NOTABLE_ATTACHMENTS = frozenset(
    {
        "goal_status",
        "hook_blocking_error",
        "hook_error_during_execution",
        "hook_non_blocking_error",
        "hook_stopped_continuation",
        "max_turns_reached",
    }
)
# The `system` records that are only written between API messages.
BETWEEN_MESSAGES = frozenset({"turn_duration", "stop_hook_summary", "compact_boundary"})
_NULL = msgspec.Raw(b"null")


class _Fields(Struct):
    """Flags and origins have no stricter type than in a dict, so that `rationale` reads both alike."""

    def get(self, key: str) -> Any:
        """By the field's name in JSON, as from a dict."""
        return getattr(self, _attribute_names(type(self))[key])


@cache
def _attribute_names(kind: type[Struct]) -> dict[str, str]:
    return {field.encode_name: field.name for field in msgspec.structs.fields(kind)}


# A count outside these bounds is taken as missing, since a sum could overflow where it is stored.
Count = Annotated[int, msgspec.Meta(ge=0, lt=1 << 40)]


class Iteration(Struct):
    """One call of a model inside a request."""

    type: str = "message"
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None


class Billed(Struct):
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    iterations: list[Iteration] | None = None

    def total(self) -> Usage:
        usage = Usage(
            self.input_tokens,
            self.output_tokens,
            self.cache_creation_input_tokens,
            self.cache_read_input_tokens,
        )
        for call in self.iterations or ():
            # The API leaves the others, such as an advisor's and a compaction's, out of the top-level counts.
            if call.type not in ("message", "fallback_message"):
                usage = Usage(
                    usage.input_tokens + (call.input_tokens or 0),
                    usage.output_tokens + (call.output_tokens or 0),
                    usage.cache_creation_input_tokens + (call.cache_creation_input_tokens or 0),
                    usage.cache_read_input_tokens + (call.cache_read_input_tokens or 0),
                )
        return usage


class Message(_Fields):
    model: str = ""
    id: str = ""
    role: Any = None
    content: Content | None = None
    stop_reason: str | None = None
    usage: Billed | None = None


class Attached(_Fields, rename="camel"):
    type: str = ""
    prompt: Any = None
    message: Any = None
    command_mode: Any = None
    is_meta: Any = None
    origin: Any = None


class Permission(Struct, rename="camel"):
    decision: str = ""
    source: str = ""
    reason_type: Any = None


class Hunk(Struct):
    lines: list[str]


class ToolOutcome(Struct, rename="camel"):
    """What a tool returned, in its own structure. It is large, and only an edit's says more than its text."""

    structured_patch: list[Hunk] | None = None
    replace_all: bool = False
    # Left as JSON, since the whole file is slow to decode and seldom needed.
    original_file: msgspec.Raw = _NULL
    old_string: msgspec.Raw = _NULL


class Record(_Fields, rename="camel"):
    """One struct for all types: a tagged union would scan each line twice.

    The first fields are in claude's order, as the decoder looks for each key from the last one on.
    """

    is_sidechain: Any = None
    prompt_id: str = ""
    agent_id: str = ""
    attachment: Attached | None = None
    message: Message | None = None
    type: str = ""
    uuid: str = ""
    timestamp: str = ""
    tool_use_result: ToolOutcome | list[msgspec.Raw] | str | UnsetType | None = UNSET
    session_id: str = ""
    subtype: str = ""
    is_meta: Any = None
    is_compact_summary: Any = None
    is_visible_in_transcript_only: Any = None
    is_api_error_message: Any = None
    origin: Any = None
    source_tool_use_id: Any = msgspec.field(default=None, name="sourceToolUseID")
    content: Any = None
    summary: Any = None
    error: Any = None
    hook_errors: Any = None
    retry_attempt: int = 0
    max_retries: int = 0


class TurnRecord(Record):
    """With what only a live session reads. Each field slows the decoding of every record."""

    cwd: Any = None
    permission_decision: Permission | None = None
    api_error: Any = None
    quota_limits: Any = None
    tool_denial_kind: Any = None
    tool_denial_after_run: Any = None
    tool_call_ended: Any = None
    command_run: Any = None
    turn_prompt_id: Any = None  # On a prompt. A fork gives the copy a new `prompt_id`, and leaves this.


class Unreadable(Struct):
    text: str
    error: str


_S = TypeVar("_S", bound=Struct)
_NESTED: dict[str, type[Struct]] = {
    "message": Message,
    "attachment": Attached,
    "permission_decision": Permission,
    "tool_use_result": ToolOutcome,
    "usage": Billed,
}
_fields = cache(msgspec.structs.fields)


def sources(run: bytes | memoryview) -> list[bytes]:
    """The text of each record that a decoder has found in the run."""
    return list(map(bytes, msgspec.json.Decoder(msgspec.Raw).decode_lines(run)))


def recover(line: bytes, kind: type[_S]) -> Iterator[tuple[_S | Unreadable, Any]]:
    """What a line that the decoder refused holds, each with its source for `as_text`.

    The line is damaged, or has a rare kind of block.
    """
    for found in salvage(line):
        if isinstance(found, Damage):
            yield Unreadable(found.text, found.error), found.text
        else:
            yield _leniently(found, kind), found


def _leniently(values: dict[str, Any], kind: type[_S]) -> _S:
    """A field that cannot be converted to its type counts as missing."""
    kept: dict[str, Any] = {}
    for field in _fields(kind):
        value = values.get(field.encode_name)
        if field.name in _NESTED and isinstance(value, dict):
            kept[field.name] = _leniently(value, _NESTED[field.name])
        elif field.name == "tool_use_result":
            kept[field.name] = None if field.encode_name in values else UNSET
        elif kind is Message and field.name == "content":
            kept[field.name] = content_of(value)
        elif field.type is msgspec.Raw:
            kept[field.name] = msgspec.Raw(as_text(value) or "null")
        elif value is not None:
            with contextlib.suppress(msgspec.ValidationError):
                kept[field.name] = msgspec.convert(value, field.type, strict=False)
    return kind(**kept)


def is_notable(record: Record) -> bool:
    """Whether it is an attachment that gives more than a `debug` event."""
    if record.type != "attachment" or record.attachment is None:
        return False
    return record.attachment.type == "queued_command" or record.attachment.type in NOTABLE_ATTACHMENTS


def what_it_says(record: Record) -> str:
    """The words of a `system` or `summary` record."""
    if record.subtype == "api_error":
        return _describe_api_error(record)
    for words in (record.content, record.summary):
        if isinstance(words, str) and words:
            return words
    if isinstance(record.hook_errors, list):
        return "\n".join(error for error in record.hook_errors if isinstance(error, str))
    return ""


def _describe_api_error(record: Record) -> str:
    # The API's own answer is wrapped several times, beside headers that must stay out.
    error = record.error
    status = ""
    reason = record.content
    while isinstance(error, dict):
        if isinstance(error.get("status"), int):
            status = f" {error['status']}"
        reason = error.get("formatted") or error.get("message") or error.get("code") or reason
        error = error.get("error") or error.get("cause")
    reason = error or reason
    text = f"API error{status}: {reason}" if isinstance(reason, str) else f"API error{status}"
    if record.retry_attempt:
        limit = f" of {record.max_retries}" if record.max_retries else ""
        text += f" (attempt {record.retry_attempt}{limit})"
    return text
