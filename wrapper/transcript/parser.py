"""Maps the lines of one transcript file to events. No I/O."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from wrapper.protocol.events import (
    Binary,
    MessageEnd,
    Passthrough,
    Raw,
    StreamEvent,
    Text,
    Thinking,
    ToolResult,
    ToolUse,
    Usage,
)
from wrapper.rationale import claude
from wrapper.transcript import blocks, lines, records, tools
from wrapper.transcript.facts import Fact, fact_of
from wrapper.transcript.memory import Memory
from wrapper.transcript.records import REFUSED, Message, Record, Unreadable, as_text, decode

UNNAMED_AGENT = "sidechain"
_MAX_OPEN_MESSAGES = 64
_OWN_TYPES = frozenset({"text", "thinking", "tool_use", "tool_result", "message_end", "raw", *blocks.BINARY})
_NO_USAGE = Usage()
_NO_RECORD = Record()

_Agent = str | UnsetType
TurnOf = Callable[[str, str, str], str]  # from a record's prompt id, agent id and timestamp


class Spent(Struct, gc=False):
    """The usage on one assistant record. The last for a message id is the true one."""

    turn_id: str
    message_id: str
    usage: Usage


class Held(Struct, gc=False):
    """A `message_end` that waits, as more blocks of its message may follow."""

    message_id: str
    prompt_id: str
    event: MessageEnd


class Context(Struct, frozen=True, omit_defaults=True):
    """What a parser needs to go on from the middle of a file."""

    prompt_id: str = ""
    last_uuid: str = ""
    ended: tuple[str, ...] = ()
    held: tuple[Held, ...] = ()


def agent_of(path: str) -> str:
    """The id in the name of a subagent's file, or ""."""
    name = path.rpartition("/")[2]
    return (
        name[len("agent-") : -len(".jsonl")] if name.startswith("agent-") and name.endswith(".jsonl") else ""
    )


class Parser:
    def __init__(self, memory: Memory, *, agent_id: str = "", turn_of: TurnOf | None = None) -> None:
        """Without `turn_of`, events have no turn and nothing is added to `spent` or `facts`."""
        self.spent: list[Spent] = []
        self.facts: list[Fact] = []
        # Set when lines that were already parsed may come again: those with no uuid are then skipped too.
        self.rereading = False
        self._memory = memory
        self._file_agent: _Agent = agent_id or UNSET
        self._turn_of = turn_of
        self._prompt_id = self._turn_id = self._last_uuid = ""
        self._last_key = 0
        self._ended: deque[str] = deque(maxlen=16)
        self._held: dict[_Agent, Held] = {}
        # A held event keeps a place behind its last block, in case it is released within the same call.
        self._places: dict[_Agent, int] = {}
        self._out: list[StreamEvent | None] = []

    @property
    def holding(self) -> bool:
        return bool(self._held)

    def context(self) -> Context:
        return Context(self._prompt_id, self._last_uuid, tuple(self._ended)[-2:], tuple(self._held.values()))

    def resume(self, context: Context) -> None:
        self._prompt_id, self._last_uuid = context.prompt_id, context.last_uuid
        self._last_key = hash(context.last_uuid)
        self._ended.extend(context.ended)
        self._held.update((held.event.agent_id, held) for held in context.held)

    def rewind(self) -> None:
        self.rereading, self._last_key = True, 0

    def parse(self, framed: Iterable[bytes | int], *, release: bool = False) -> list[StreamEvent]:
        """The events of these lines. `release` ends every held message after them."""
        self._turn_id = self._turn(self._prompt_id, self._file_agent, "")
        for line in framed:
            if isinstance(line, int):
                error = f"a line of {line} bytes was skipped: the limit is {lines.MAX_LINE_BYTES}"
                self._unreadable(Unreadable("", error))
                continue
            try:
                record = decode(line)
            except REFUSED:
                self._recover(line)
            else:
                self._record(record, line)
        if release:
            for agent in list(self._held):
                self._release(agent)
        out, self._out = self._out, []
        self._places.clear()
        return [event for event in out if event is not None]

    def _turn(self, prompt_id: str, agent: _Agent, timestamp: str) -> str:
        return self._turn_of(prompt_id, agent or "", timestamp) if self._turn_of else ""

    def _recover(self, line: bytes) -> None:
        if line.isspace():
            return
        for found, source in records.recover(line):
            if isinstance(found, Unreadable):
                self._unreadable(found)
            else:
                self._record(found, source)

    def _unreadable(self, found: Unreadable) -> None:
        if not self._is_reread(found.text or found.error):
            self._raw(_NO_RECORD, self._file_agent, found.text, found.error)

    def _is_reread(self, source: bytes | str) -> bool:
        # Equal lines are common, so one with no uuid is known by its text and by what it follows.
        self._last_key = hash((self._last_key, source))
        return self._memory.is_repeat(self._last_key) and self.rereading

    def _record(self, record: Record, source: Any) -> None:
        if uuid := record.uuid:
            self._last_key = key = hash(uuid)
            if self._memory.is_repeat(key):
                return
            self._last_uuid = uuid
        elif self._is_reread(source if type(source) is bytes else as_text(source)):
            return

        agent = self._file_agent
        if record.is_sidechain:
            agent = record.agent_id or agent or UNNAMED_AGENT
        elif record.agent_id and record.is_sidechain is None:
            agent = record.agent_id

        kind = record.type
        if kind == "user":
            self._prompt_id = record.prompt_id or self._prompt_id
        if self._turn_of:
            self._turn_id = self._turn_of(self._prompt_id, agent or "", record.timestamp)
            if not agent and (fact := fact_of(record, self._prompt_id)):
                self.facts.append(fact)
        if kind != "assistant" and kind != "user":
            self._other(record, agent, source)
        elif (message := record.message) is None or type(message.content) not in (list, str):
            self._raw(record, agent, as_text(source), "the record has no message content")
        elif kind == "assistant":
            self._assistant(record, agent, message)
        else:
            self._user(record, agent, message.content)

    def _user(self, record: Record, agent: _Agent, content: Any) -> None:
        # Tools run while their message still streams, so results and their notes can come between its blocks.
        if agent in self._held and not record.is_meta and not claude.has_tool_result(content):
            self._release(agent)
        if content == []:
            self._passthrough(record, agent, "info", "", "")
        self._content(record, agent, "user", content)

    def _assistant(self, record: Record, agent: _Agent, message: Message) -> None:
        message_id, stop_reason, usage = message.id, message.stop_reason, message.usage
        held = self._held.get(agent)
        if held is not None and held.message_id != message_id:
            self._release(agent)
            held = None
        if message.content == [] and not stop_reason:
            self._passthrough(record, agent, "info", "", "")
        self._content(record, agent, "assistant", message.content)

        if usage is not None and not _is_plausible(usage):
            usage = None
        if usage is not None and self._turn_of:
            self.spent.append(Spent(self._turn_id, message_id or record.uuid, usage))
        if held is not None:
            stop_reason, usage = stop_reason or held.event.stop_reason, usage or held.event.usage
        if not stop_reason or (held is None and message_id in self._ended):
            return
        end = MessageEnd(
            session_id=record.session_id,
            transcript_uuid=record.uuid,
            ts=record.timestamp,
            turn_id=self._turn_id,
            agent_id=agent,
            role="assistant",
            stop_reason=stop_reason,
            usage=usage or _NO_USAGE,
        )
        if not message_id:
            self._out.append(end)
            return
        self._held[agent] = Held(message_id, self._prompt_id, end)
        self._places[agent] = len(self._out)
        self._out.append(None)
        if len(self._held) > _MAX_OPEN_MESSAGES:
            self._release(next(iter(self._held)))

    def _release(self, agent: _Agent) -> None:
        held = self._held.pop(agent)
        self._ended.append(held.message_id)
        place = self._places.pop(agent, None)
        if place is None:
            # A copy, as stored positions share the original.
            self._out.append(replace(held.event, turn_id=self._turn(held.prompt_id, agent, held.event.ts)))
        else:
            self._out[place] = held.event

    def _content(self, record: Record, agent: _Agent, role: str, content: Any) -> None:
        # The common fields are spelled out each time: passing them as a mapping triples an event's cost.
        session_id, uuid, ts, turn_id = record.session_id, record.uuid, record.timestamp, self._turn_id
        emit = self._out.append
        flagged = None
        for block in content if type(content) is list else ({"type": "text", "text": content},):
            kind = block.get("type") if type(block) is dict else None
            if type(kind) is not str:
                self._raw(record, agent, as_text(block), "a content block with no type")
            elif kind == "text" and type(text := block.get("text")) is str:
                said = Text(
                    session_id=session_id,
                    transcript_uuid=uuid,
                    ts=ts,
                    turn_id=turn_id,
                    agent_id=agent,
                    role=role,
                    text=text,
                )
                flagged = _is_flagged(record, content) if flagged is None else flagged
                if flagged or (role == "user" and claude.is_injected(text)):
                    said.injected = True
                    if role == "user":
                        _summarise(said, text)
                emit(said)
            elif (
                kind in blocks.TOOL_CALLS
                and type(name := block.get("name")) is str
                and type(call := block.get("id", "")) is str
                and type(arguments := block.get("input", {})) is dict
            ):
                self._memory.note_tool(call, name)
                if blocks.too_deep(arguments):
                    self._raw(record, agent, as_text(block), "the tool's input is nested too deeply")
                    continue
                emit(
                    ToolUse(
                        session_id=session_id,
                        transcript_uuid=uuid,
                        ts=ts,
                        turn_id=turn_id,
                        agent_id=agent,
                        tool=name,
                        tool_use_id=call,
                        input=arguments,
                        summary=tools.summary(arguments),
                    )
                )
            elif kind.endswith("tool_result") and type(call := block.get("tool_use_id", "")) is str:
                result = block.get("content")
                text, attachments = (result, []) if type(result) is str else blocks.flatten_result(result)
                emit(
                    ToolResult(
                        session_id=session_id,
                        transcript_uuid=uuid,
                        ts=ts,
                        turn_id=turn_id,
                        agent_id=agent,
                        tool_use_id=call,
                        tool=(tool := self._memory.tools.get(call, "")),
                        is_error=block.get("is_error") is True,
                        content=text,
                        attachments=attachments,
                        summary=tools.result_summary(tool, text),
                    )
                )
            elif kind in ("thinking", "redacted_thinking") and type(text := block.get("thinking", "")) is str:
                flagged = _is_flagged(record, content) if flagged is None else flagged
                injected = flagged or role == "user"
                emit(Thinking(**self._common(record, agent), text=text, injected=injected or UNSET))
            elif kind in blocks.BINARY:
                binary = blocks.describe_binary(block)
                common = self._common(record, agent)
                emit(
                    Binary(
                        **common, stream_type=block["type"], media_type=binary.media_type, bytes=binary.bytes
                    )
                )
            else:
                self._raw(record, agent, as_text(block), "a content block of an unknown type or shape")

    def _other(self, record: Record, agent: _Agent, source: Any) -> None:
        kind = record.type
        if kind == "attachment" and (attached := record.attachment) is not None:
            if attached.type == "queued_command" and attached.prompt not in (None, []):
                self._content(record, agent, "user", attached.prompt)
            else:
                level = "info" if attached.type in records.NOTABLE_ATTACHMENTS else "debug"
                self._passthrough(record, agent, level, attached.type, "")
        elif kind in records.BOOKKEEPING:
            self._passthrough(record, agent, "debug", record.subtype, "")
        elif kind in ("system", "summary"):
            if record.subtype in records.BETWEEN_MESSAGES and agent in self._held:
                self._release(agent)
            self._passthrough(record, agent, "info", record.subtype, records.what_it_says(record))
        elif not kind:
            self._raw(record, agent, as_text(source), "the record has no type")
        elif kind in _OWN_TYPES:
            self._raw(record, agent, as_text(source), "the record's type is the name of a block type")
        else:
            self._passthrough(record, agent, "info", record.subtype, "")

    def _passthrough(self, record: Record, agent: _Agent, level: str, subtype: str, text: str) -> None:
        event = Passthrough(
            level=level,
            session_id=record.session_id,
            transcript_uuid=record.uuid,
            ts=record.timestamp,
            turn_id=self._turn_id,
            agent_id=agent,
            stream_type=record.type,
            subtype=subtype,
            text=text or UNSET,
        )
        if subtype == "local_command":
            _summarise(event, text)
        self._out.append(event)

    def _raw(self, record: Record, agent: _Agent, text: str, error: str) -> None:
        self._out.append(Raw(**self._common(record, agent), raw_line=text, parse_error=error))

    def _common(self, record: Record, agent: _Agent) -> dict[str, Any]:
        return {
            "session_id": record.session_id,
            "transcript_uuid": record.uuid,
            "ts": record.timestamp,
            "turn_id": self._turn_id,
            "agent_id": agent,
        }


def _summarise(event: Text | Passthrough, text: str) -> None:
    event.summary, is_command = claude.summarise(text)
    event.is_command = is_command or UNSET


def _is_flagged(record: Record, content: Any) -> bool:
    has_output, has_result = bool(record.tool_use_result), claude.has_tool_result(content)
    return claude.is_flagged(record, has_output=has_output, has_result=has_result)


def _is_plausible(usage: Usage) -> bool:
    """No count is negative, or so large that a sum of them would overflow where it is stored."""
    cached = usage.cache_creation_input_tokens | usage.cache_read_input_tokens
    return not (usage.input_tokens | usage.output_tokens | cached) >> 40
