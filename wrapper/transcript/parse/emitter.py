"""Makes the events of one record's content."""

from operator import attrgetter
from typing import Any

from msgspec import UNSET, UnsetType

from wrapper.protocol.events import Binary, Passthrough, Raw, StreamEvent, Text, Thinking, ToolResult, ToolUse
from wrapper.transcript.parse.memory import Memory
from wrapper.transcript.records import authorship, blocks, outcomes, tools
from wrapper.transcript.records.authorship import is_marked
from wrapper.transcript.records.blocks import Call, Content, Other, Result, Thought, Words, as_text
from wrapper.transcript.records.record_types import Record

Agent = str | UnsetType

_flags_of = attrgetter(*authorship.FLAGS)


class Emitter:
    def __init__(self, memory: Memory) -> None:
        self.out: list[StreamEvent | None] = []  # None keeps a place for a `message_end`
        # The agent and the turn of the record that is being parsed.
        self.agent: Agent = UNSET
        self.turn_id = ""
        self.last_thought = ""
        self._memory = memory

    def content(self, record: Record, role: str, content: Content) -> None:
        # The usual events spell out the common fields: passing them as a mapping triples an event's cost.
        event: StreamEvent
        flagged = None
        for block in (Words(content),) if type(content) is str else content:
            if type(block) is Call:
                self._memory.note_tool(block.id, block.name)
                if blocks.too_deep(block.input):
                    self.raw(record, as_text(block), "the tool's input is nested too deeply")
                    continue
                event = ToolUse(
                    session_id=record.session_id,
                    transcript_uuid=record.uuid,
                    ts=record.timestamp,
                    turn_id=self.turn_id,
                    agent_id=self.agent,
                    tool=block.name,
                    tool_use_id=block.id,
                    input=block.input,
                    summary=tools.summary(block.input),
                )
            elif type(block) is Result:
                said = block.content
                text, attachments = (said, []) if type(said) is str else blocks.flatten_result(said)
                event = ToolResult(
                    session_id=record.session_id,
                    transcript_uuid=record.uuid,
                    ts=record.timestamp,
                    turn_id=self.turn_id,
                    agent_id=self.agent,
                    tool_use_id=block.tool_use_id,
                    tool=self._memory.tools.get(block.tool_use_id, ""),
                    is_error=block.is_error is True,
                    content=text,
                    attachments=attachments,
                )
                if event.is_error:
                    event.feedback = authorship.feedback(record, {"content": said, "is_error": True}) or UNSET
                outcomes.describe(event, record.tool_use_result)
            elif type(block) is Words:
                flagged = _is_flagged(record, content) if flagged is None else flagged
                event = Text(
                    session_id=record.session_id,
                    transcript_uuid=record.uuid,
                    ts=record.timestamp,
                    turn_id=self.turn_id,
                    agent_id=self.agent,
                    role=role,
                    text=block.text,
                )
                if flagged or (role == "user" and authorship.is_injected(block.text)):
                    _mark_injected(event)
            elif type(block) is Thought:
                flagged = _is_flagged(record, content) if flagged is None else flagged
                self.last_thought = block.thinking
                event = Thinking(
                    session_id=record.session_id,
                    transcript_uuid=record.uuid,
                    ts=record.timestamp,
                    turn_id=self.turn_id,
                    agent_id=self.agent,
                    text=block.thinking,
                    injected=flagged or role == "user" or UNSET,
                )
            else:
                event = self._rare(record, block)
            self.out.append(event)

    def passthrough(self, record: Record, level: str = "info", subtype: str = "", text: str = "") -> None:
        event = Passthrough(
            **self._common(record), level=level, stream_type=record.type, subtype=subtype, text=text or UNSET
        )
        if subtype == "local_command":
            _summarise(event, text)
        self.out.append(event)

    def raw(self, record: Record, text: str, error: str) -> None:
        self.out.append(Raw(**self._common(record), raw_line=text, parse_error=error))

    def _rare(self, record: Record, block: Any) -> StreamEvent:
        common = self._common(record)
        if type(block) is not Other:
            size, kind = blocks.describe_binary(block.source), block.__struct_config__.tag
            return Binary(**common, stream_type=kind, media_type=size.media_type, bytes=size.bytes)
        if block.kind in blocks.NOTICES:
            return Passthrough(
                **common, stream_type=block.kind, subtype="", text=blocks.notice_text(block.value)
            )
        fault = "with no type" if block.kind is None else "of an unknown type or shape"
        return Raw(**common, raw_line=as_text(block.value), parse_error=f"a content block {fault}")

    def _common(self, record: Record) -> dict[str, Any]:
        return {
            "session_id": record.session_id,
            "transcript_uuid": record.uuid,
            "ts": record.timestamp,
            "turn_id": self.turn_id,
            "agent_id": self.agent,
        }


def _mark_injected(event: Text) -> None:
    event.injected = True
    if event.role == "user":
        _summarise(event, event.text)
        event.tasks = outcomes.notified_tasks(event.text)


def _summarise(event: Text | Passthrough, text: str) -> None:
    event.summary, is_command = authorship.summarise(text)
    event.is_command = is_command or UNSET


def _is_flagged(record: Record, content: Content) -> bool:
    if record.type == "assistant" and (message := record.message):  # the usual case, at a third of the cost
        return is_marked("assistant", message.role, message.model, record.origin, _flags_of(record))
    has_output, has_result = record.tool_use_result is not UNSET, blocks.has_result(content)
    return authorship.is_flagged(record, has_output=has_output, has_result=has_result)
