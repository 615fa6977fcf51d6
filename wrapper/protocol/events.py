"""Every event that ccw emits. A field keeps one JSON type in all of them, and none is ever null."""

from typing import Any

from msgspec import UNSET, Struct, UnsetType


class Event(Struct, kw_only=True, gc=False):
    """The feed fills in `time` and `seq`."""

    time: str = ""
    level: str = "info"
    msg: str = ""
    action: str = ""
    seq: int = 0


class Usage(Struct, frozen=True, gc=False):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0


# The transcript.


class StreamEvent(Event, kw_only=True):
    msg: str = "agent stream"
    action: str = "agent_stream"
    session_id: str
    transcript_uuid: str
    ts: str
    turn_id: str
    agent_id: str | UnsetType = UNSET
    stream_type: str


class Text(StreamEvent, kw_only=True):
    stream_type: str = "text"
    role: str
    text: str
    # True when the record's flags say that neither the person nor the main agent wrote this.
    injected: bool | UnsetType = UNSET


class Thinking(StreamEvent, kw_only=True):
    stream_type: str = "thinking"
    text: str


class ToolUse(StreamEvent, kw_only=True):
    stream_type: str = "tool_use"
    tool: str
    tool_use_id: str
    input: dict[str, Any]


class Attachment(Struct, gc=False):
    media_type: str
    bytes: int


class ToolResult(StreamEvent, kw_only=True):
    stream_type: str = "tool_result"
    tool_use_id: str
    tool: str
    is_error: bool
    content: str
    attachments: list[Attachment]


class Binary(StreamEvent, kw_only=True):
    """An `image` or a `document`: described, never copied."""

    media_type: str
    bytes: int


class MessageEnd(StreamEvent, kw_only=True):
    stream_type: str = "message_end"
    role: str
    stop_reason: str
    usage: Usage


class Passthrough(StreamEvent, kw_only=True):
    """Any other record, under its own type."""

    subtype: str
    text: str | UnsetType = UNSET


class Raw(StreamEvent, kw_only=True):
    level: str = "warning"
    stream_type: str = "raw"
    raw_line: str
    parse_error: str


# The wrapper's own.


class SessionState(Event, kw_only=True):
    msg: str = "session state"
    action: str = "session_state"
    state: str
    session_id: str
    activity: str


class TurnStart(Event, kw_only=True):
    msg: str = "turn started"
    action: str = "turn_start"
    turn_id: str
    origin: str


class BackgroundTask(Struct, frozen=True):
    id: str = ""
    type: str = ""
    description: str = ""


class TurnEnd(Event, kw_only=True):
    msg: str = "turn ended"
    action: str = "turn_end"
    turn_id: str
    origin: str
    state: str
    stop_reason: str
    final_text: str
    error: str
    duration_ms: int
    background_tasks: list[BackgroundTask]
    usage: Usage | UnsetType = UNSET
    paths: list[str] | UnsetType = UNSET


class ApprovalRequest(Event, kw_only=True):
    msg: str = "approval needed"
    action: str = "approval_request"
    approval_id: str
    turn_id: str
    tool: str
    input: dict[str, Any]


class ApprovalResult(Event, kw_only=True):
    msg: str = "approval decided"
    action: str = "approval_result"
    approval_id: str
    turn_id: str
    tool: str
    decision: str  # allow, deny or withdrawn
    decided_by: str  # api, timeout, or claude when it stopped asking


class ClaudeExit(Event, kw_only=True):
    msg: str = "claude exited"
    action: str = "claude_exit"
    exit_code: int  # negative for a signal
    expected: bool


class Stall(Event, kw_only=True):
    level: str = "warning"
    msg: str = "no progress"
    action: str = "stall"
    turn_id: str
    activity: str
    quiet_seconds: int
