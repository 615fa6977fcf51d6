"""Every event that ccw emits: one union, tagged by `action` and, for the transcript, by `stream_type`.

A field keeps one JSON type in all of them, and none is ever null. A field that is added needs a default,
or stored events would no longer decode.
"""

from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from wrapper.protocol import states
from wrapper.protocol.changes import ChangedFile


class Event(Struct, kw_only=True):
    """The feed fills in `time`, `seq` and `session`."""

    time: str = ""
    level: str = "info"
    msg: str = ""
    action: str = ""
    seq: int = 0
    session: str | UnsetType = UNSET  # its name, on the events of a live session


class Usage(Struct, frozen=True):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0


# The transcript.


class StreamEvent(Event, kw_only=True):
    msg: str = "agent stream"
    action: Literal["agent_stream"] = "agent_stream"
    session_id: str
    transcript_uuid: str
    ts: str
    turn_id: str
    agent_id: str | UnsetType = UNSET
    stream_type: str


class TaskReport(Struct):
    """A subagent, a workflow or a background command. A subagent's `id` is its `agent_id`."""

    id: str
    status: str  # "running", claude's word for how it ended, or "ended" while claude has not said how
    cause: str | UnsetType = UNSET  # why it did not complete, in claude's words
    exit_code: int | UnsetType = UNSET  # of a command that failed
    output: str | UnsetType = UNSET  # the last lines of a command that failed


class FileChange(Struct):
    created: bool
    added: int | UnsetType = UNSET  # lines
    removed: int | UnsetType = UNSET
    places: int | UnsetType = UNSET  # that `replace_all` changed


class Text(StreamEvent, kw_only=True):
    stream_type: Literal["text"] = "text"
    role: str
    text: str
    injected: bool | UnsetType = UNSET  # claude wrote this, and neither the person nor the model
    summary: str | UnsetType = UNSET  # of an injected user text: what it tells a person, if anything
    is_command: bool | UnsetType = UNSET  # the summary is a slash command that was typed
    tasks: list[TaskReport] | UnsetType = UNSET  # those that a notification is about


class Thinking(StreamEvent, kw_only=True):
    stream_type: Literal["thinking"] = "thinking"
    text: str
    injected: bool | UnsetType = UNSET


class ToolUse(StreamEvent, kw_only=True):
    stream_type: Literal["tool_use"] = "tool_use"
    tool: str
    tool_use_id: str
    input: dict[str, Any]
    summary: str | UnsetType = UNSET


class Attachment(Struct):
    media_type: str
    bytes: int


class ToolResult(StreamEvent, kw_only=True):
    stream_type: Literal["tool_result"] = "tool_result"
    tool_use_id: str
    tool: str
    is_error: bool
    content: str
    attachments: list[Attachment]
    full_content: str | UnsetType = UNSET  # when `content` is only the preview that the model saw
    feedback: str | UnsetType = UNSET  # what the person typed as they refused the call
    summary: str | UnsetType = UNSET
    task: TaskReport | UnsetType = UNSET
    change: FileChange | UnsetType = UNSET
    stop_reason: str | UnsetType = UNSET  # why ccw stopped the call, which `content` always blames on a user


class Binary(StreamEvent, kw_only=True):
    """An `image` or a `document`: described, never copied."""

    stream_type: Literal["image", "document"]
    media_type: str
    bytes: int


class MessageEnd(StreamEvent, kw_only=True):
    stream_type: Literal["message_end"] = "message_end"
    role: str
    stop_reason: str
    usage: Usage
    model: str | UnsetType = UNSET


class Passthrough(StreamEvent, kw_only=True):
    """Any other record, under its own type."""

    subtype: str
    text: str | UnsetType = UNSET
    summary: str | UnsetType = UNSET  # these two as in `Text`, for a slash command and its output
    is_command: bool | UnsetType = UNSET


class Raw(StreamEvent, kw_only=True):
    level: str = "warning"
    stream_type: Literal["raw"] = "raw"
    raw_line: str
    parse_error: str


# The wrapper's own.


class SessionState(Event, kw_only=True):
    msg: str = "session state"
    action: Literal["session_state"] = "session_state"
    state: states.SessionStateName
    session_id: str
    activity: str


class TurnStart(Event, kw_only=True):
    msg: str = "turn started"
    action: Literal["turn_start"] = "turn_start"
    turn_id: str
    origin: states.Origin
    caller: str = ""
    metadata: dict[str, str] = {}
    traceparent: str | UnsetType = UNSET


class Intervention(Event, kw_only=True):
    """A caller has added words to a turn, asked for its end, or taken a patch with secrets in it."""

    msg: str = "a caller stepped in"
    action: Literal["intervention"] = "intervention"
    turn_id: str
    kind: states.Intervention
    caller: str


class DeniedCall(Struct, frozen=True):
    tool: str
    tool_use_id: str


class BackgroundTask(Struct, frozen=True):
    id: str = ""
    type: str = ""
    description: str = ""


class VerifyStart(Event, kw_only=True):
    msg: str = "the check started"
    action: Literal["verify_start"] = "verify_start"
    turn_id: str
    tool_use_id: str  # of this run
    command: str
    attempt: int  # from 1; a run that was stopped is repeated under the same number


class VerifyEnd(Event, kw_only=True):
    """Its `msg` says how the check ended."""

    action: Literal["verify_end"] = "verify_end"
    turn_id: str
    tool_use_id: str
    attempt: int
    passed: bool
    exit_code: int | UnsetType = UNSET  # negative for a signal, and absent if it was stopped
    duration_ms: int
    text: str  # the end of its output


class CheckResult(Struct, frozen=True, kw_only=True):
    """Of the last run of a turn's check."""

    passed: bool
    tries: int
    exit_code: int | UnsetType = UNSET
    output: str


class TurnEnd(Event, kw_only=True):
    msg: str = "turn ended"
    action: Literal["turn_end"] = "turn_end"
    turn_id: str
    origin: states.Origin
    state: states.TurnState
    stop_reason: states.StopReason
    final_text: str
    error: str
    duration_ms: int
    background_tasks: list[BackgroundTask]
    usage: Usage | UnsetType = UNSET
    cost_usd: float | UnsetType = UNSET
    unknown_price: bool | UnsetType = UNSET  # claude does not know a model, so the cost is a guess
    transcript_gap: str | UnsetType = UNSET  # why claude could not record all of the turn
    paths: list[str] | UnsetType = UNSET
    changes: list[ChangedFile] | UnsetType = UNSET
    verification: CheckResult | UnsetType = UNSET
    metadata: dict[str, str] = {}
    denials: list[DeniedCall] = []
    tasks: list[TaskReport] | UnsetType = UNSET  # those that are over, though no notification has said so
    output: dict[str, Any] | UnsetType = UNSET  # only an object, since a field keeps one type


class ApprovalRequest(Event, kw_only=True):
    msg: str = "approval needed"
    action: Literal["approval_request"] = "approval_request"
    approval_id: str
    turn_id: str
    agent_id: str | UnsetType = UNSET
    tool: str
    tool_use_id: str = ""
    kind: states.ApprovalKind | UnsetType = UNSET
    input: dict[str, Any]
    summary: str | UnsetType = UNSET
    rule: str | UnsetType = UNSET  # what `always` would allow
    secrets: list[str] | UnsetType = UNSET  # under the shield, the names of those that the call would use
    unasked: bool | UnsetType = UNSET  # it waits for nobody: its turn denies all requests


class ApprovalResult(Event, kw_only=True):
    msg: str = "approval decided"
    action: Literal["approval_result"] = "approval_result"
    approval_id: str
    turn_id: str
    tool: str
    kind: states.ApprovalKind | UnsetType = UNSET
    decision: states.Decision
    decided_by: states.Decider
    message: str | UnsetType = UNSET
    tool_use_id: str = ""
    caller: str | UnsetType = UNSET
    input: dict[str, Any] | UnsetType = UNSET  # what ran, if the caller edited it
    rule: str | UnsetType = UNSET  # what the caller allowed from now on
    saved: bool | UnsetType = UNSET  # the rule holds for the repository


class ClaudeExit(Event, kw_only=True):
    msg: str = "claude exited"
    action: Literal["claude_exit"] = "claude_exit"
    exit_code: int  # negative for a signal
    expected: bool

    @property
    def how(self) -> str:
        code = self.exit_code
        return f"exited with status {code}" if code >= 0 else f"was killed by signal {-code}"


class Stall(Event, kw_only=True):
    level: str = "warning"
    msg: str = "no progress"
    action: Literal["stall"] = "stall"
    turn_id: str
    activity: str
    quiet_seconds: int
    text: str | UnsetType = UNSET  # the last lines of the commands that are running


class ToolProgress(Event, kw_only=True):
    msg: str = "a command is still running"
    action: Literal["tool_progress"] = "tool_progress"
    turn_id: str
    agent_id: str | UnsetType = UNSET
    tool_use_id: str
    seconds: int
    text: str  # its last lines


class SetupEnd(Event, kw_only=True):
    msg: str = "the set-up succeeded"
    action: Literal["setup_end"] = "setup_end"
    duration_ms: int
    text: str  # the end of its output


class TranscriptGap(Event, kw_only=True):
    """claude cannot write this turn's records or, with no turn, has lost the whole conversation."""

    level: str = "error"
    msg: str = "claude cannot write its transcript, so events are missing"
    action: Literal["transcript_gap"] = "transcript_gap"
    turn_id: str
    cause: str


# Lines that have no number of their own, and are never stored.


class Gap(Event, kw_only=True):
    """Tells a reader of the API that the events between these two are no longer kept."""

    level: str = "warning"
    msg: str = "history is missing"
    action: Literal["gap"] = "gap"
    seq: int | UnsetType = UNSET  # type: ignore[assignment]
    after_seq: int
    next_seq: int


class Delta(Event, kw_only=True):
    """Words of a block that is still being written. A block's deltas join to the `text` of its event."""

    msg: str = "live words"
    action: Literal["delta"] = "delta"
    seq: int | UnsetType = UNSET  # type: ignore[assignment]
    turn_id: str
    agent_id: str | UnsetType = UNSET
    stream_type: Literal["text", "thinking"]
    text: str
    restart: bool | UnsetType = UNSET  # the agent's live words of this type will never be stored: drop them
    retry_text: str | UnsetType = UNSET  # in place of `text`, for a reader that has dropped them


class Output(Event, kw_only=True):
    """Whole lines that a running command has printed. Each has its line break."""

    msg: str = "live output"
    action: Literal["output"] = "output"
    seq: int | UnsetType = UNSET  # type: ignore[assignment]
    turn_id: str
    agent_id: str | UnsetType = UNSET
    tool_use_id: str
    task_id: str | UnsetType = UNSET  # once the command goes on in the background
    text: str
    skipped_bytes: int | UnsetType = UNSET  # before this text, whose first line says so too
    unfinished: bool | UnsetType = UNSET  # the last line goes on, and the next text begins with it again


class Log(Event, kw_only=True):
    """A line of ccw's own log. On the wire, its `fields` stand beside `msg`."""

    fields: dict[str, Any] = {}


class Part(Event, kw_only=True):
    """A piece of a long line on stdout. The chunks, joined in order, are that line."""

    part: int
    parts: int
    chunk: str


# How the user text starts with which ccw asks again, for a schema or a check.
RETRY_OPENING = "Your answer cannot be accepted."
ENVELOPE = Event.__struct_fields__
# The values of `stream_type` that are ccw's own. Any other is the type of one of claude's records.
OWN_STREAM_TYPES = ("text", "thinking", "tool_use", "tool_result", "image", "document", "message_end", "raw")
TranscriptEvent = Text | Thinking | ToolUse | ToolResult | Binary | MessageEnd | Passthrough | Raw
OwnEvent = (
    SessionState
    | TurnStart
    | TurnEnd
    | VerifyStart
    | VerifyEnd
    | Intervention
    | ApprovalRequest
    | ApprovalResult
    | ClaudeExit
    | Stall
    | ToolProgress
    | SetupEnd
    | TranscriptGap
)
Live = Delta | Output
OfAnAgent = StreamEvent | Live | ToolProgress  # what a subagent's `agent_id` sets apart
AnyEvent = TranscriptEvent | OwnEvent | Gap | Delta | Output | Log | Part
