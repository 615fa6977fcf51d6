"""Makes the events of one record's content."""

from typing import Any

from msgspec import UNSET, UnsetType

from wrapper.protocol.events import Binary, Passthrough, Raw, StreamEvent, Text, Thinking, ToolResult, ToolUse
from wrapper.transcript.parse.memory import ParserMemory
from wrapper.transcript.records import annotations, authorship, blocks, outcomes, tools
from wrapper.transcript.records.blocks import Call, Content, Other, Result, Thought, Words, as_text
from wrapper.transcript.records.record_types import Record

Agent = str | UnsetType  # A subagent's id, or UNSET for the main agent.


class Emitter:
    def __init__(self, memory: ParserMemory) -> None:
        self.out: list[StreamEvent | None] = []  # None keeps a place for a `message_end`.
        # The agent and the turn of the record that is being parsed.
        self.agent: Agent = UNSET
        self.turn_id = ""
        self.last_thought = ""
        self._memory = memory

    def content(self, record: Record, role: str, content: Content) -> None:
        """Makes one event for each block."""
        is_flagged: bool | None = None  # Only words need it, and it is the same for all of a record's.
        for block in [Words(content)] if isinstance(content, str) else content:
            if isinstance(block, Call):
                self._tool_use(record, block)
            elif isinstance(block, Result):
                self._tool_result(record, block)
            elif isinstance(block, (Words, Thought)):
                if is_flagged is None:
                    is_flagged = _is_flagged(record, content)
                self._words(record, role, block, is_flagged)
            else:
                self.out.append(self._rare(record, block))

    def passthrough(self, record: Record, level: str = "info", subtype: str = "", text: str = "") -> None:
        event = Passthrough(
            **self._common(record), level=level, stream_type=record.type, subtype=subtype, text=text or UNSET
        )
        annotations.annotate_passthrough(event)
        self.out.append(event)

    def raw(self, record: Record, text: str, error: str) -> None:
        self.out.append(Raw(**self._common(record), raw_line=text, parse_error=error))

    def _tool_use(self, record: Record, call: Call) -> None:
        self._memory.note_tool(call.id, call.name)
        if blocks.too_deep(call.input):
            self.raw(record, as_text(call), "the tool's input is nested too deeply")
            return
        event = ToolUse(
            **self._common(record),
            tool=call.name,
            tool_use_id=call.id,
            input=call.input,
            summary=tools.summary(call.input),
        )
        self.out.append(event)

    def _tool_result(self, record: Record, result: Result) -> None:
        text, attachments = blocks.flatten_result(result.content)
        event = ToolResult(
            **self._common(record),
            tool_use_id=result.tool_use_id,
            tool=self._memory.tools.get(result.tool_use_id, ""),
            is_error=result.is_error is True,
            content=text,
            attachments=attachments,
        )
        if event.is_error:
            block = {"content": result.content, "is_error": True}
            event.feedback = authorship.feedback(record, block) or UNSET
        outcomes.describe(event, record.tool_use_result)
        self.out.append(event)

    def _words(self, record: Record, role: str, block: Words | Thought, is_flagged: bool) -> None:
        if isinstance(block, Words):
            text = Text(**self._common(record), role=role, text=block.text)
            annotations.annotate_text(text, is_flagged=is_flagged)
            self.out.append(text)
            return
        self.last_thought = block.thinking
        is_injected = is_flagged or role == "user"  # A person cannot type a thinking block.
        self.out.append(Thinking(**self._common(record), text=block.thinking, injected=is_injected or UNSET))

    def _rare(self, record: Record, block: Any) -> StreamEvent:
        common = self._common(record)
        if not isinstance(block, Other):
            size = blocks.describe_binary(block.source)
            kind = block.__struct_config__.tag
            return Binary(**common, stream_type=kind, media_type=size.media_type, bytes=size.bytes)
        if block.kind in blocks.NOTICES:
            notice = blocks.notice_text(block.value)
            return Passthrough(**common, stream_type=block.kind, subtype="", text=notice)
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


def _is_flagged(record: Record, content: Content) -> bool:
    has_output = record.tool_use_result is not UNSET
    return authorship.is_flagged(record, has_output=has_output, has_result=blocks.has_result(content))
