"""Maps the lines of one transcript file to events. No I/O."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import UNSET, Struct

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
from wrapper.transcript import blocks, lines, outcomes, records, tools
from wrapper.transcript.facts import Fact, Ruling, closes_earlier_work, fact_of, ruling_of
from wrapper.transcript.memory import Memory
from wrapper.transcript.messages import NO_USAGE, Agent, Held, Messages
from wrapper.transcript.records import Message, Record, Unreadable, as_text

UNNAMED_AGENT = "sidechain"
_OWN_TYPES = frozenset({"text", "thinking", "tool_use", "tool_result", "message_end", "raw", *blocks.BINARY})
_NO_RECORD = Record()

# From a record's prompt id, agent id and timestamp, and whether it follows words queued in mid-work.
TurnOf = Callable[[str, str, str, bool], str]


class Spent(Struct, gc=False):
    """The usage on one assistant record. The last for a message id is the true one."""

    turn_id: str
    message_id: str
    usage: Usage
    timestamp: str
    model: str = ""


class Context(Struct, frozen=True, omit_defaults=True):
    """What a parser needs to go on from the middle of a file."""

    prompt_id: str = ""
    last_uuid: str = ""
    ended: tuple[str, ...] = ()
    held: tuple[Held, ...] = ()
    reported: tuple[tuple[str, Usage], ...] = ()
    in_parents_call: bool = False


def agent_of(path: str) -> str:
    """The id in the name of a subagent's file, or ""."""
    name = path.rpartition("/")[2]
    return (
        name[len("agent-") : -len(".jsonl")] if name.startswith("agent-") and name.endswith(".jsonl") else ""
    )


class Parser:
    def __init__(
        self, memory: Memory, *, agent_id: str = "", turn_of: TurnOf | None = None, debug: bool = True
    ) -> None:
        """Without `turn_of`, events have no turn and nothing is added to `spent`, `facts` or `folders`.

        Without `debug`, bookkeeping is dropped at once. It is half of all records.
        """
        self.spent: list[Spent] = []
        self.facts: list[Fact | Ruling] = []
        self.folders: set[str] = set()
        # Set when lines that were already parsed may come again: those with no uuid are then skipped too.
        self.rereading = False
        self._memory = memory
        self._file_agent: Agent = agent_id or UNSET
        self._turn_of = turn_of
        self._dropped = frozenset() if debug else records.BOOKKEEPING - {records.FORK_HEADER}
        self._prompt_id = self._turn_id = self._last_uuid = self._last_thought = ""
        self._steered: str | None = None  # the prompt id
        self._last_key = 0
        self._in_parents_call = False
        self._out: list[StreamEvent | None] = []
        self._messages = Messages(self._out, self._turn)

    @property
    def holding(self) -> bool:
        """Whether a `message_end` waits only for the file to go quiet."""
        return any(held.event.stop_reason for held in self._messages.held.values())

    @property
    def mid_message(self) -> bool:
        return not all(held.event.stop_reason for held in self._messages.held.values())

    def context(self) -> Context:
        messages = self._messages
        ends = (
            tuple(messages.ended)[-2:],
            tuple(messages.held.values()),
            tuple(messages.reported.items())[-2:],
        )
        return Context(self._prompt_id, self._last_uuid, *ends, self._in_parents_call)

    def resume(self, context: Context) -> None:
        self._prompt_id, self._last_uuid = context.prompt_id, context.last_uuid
        self._last_key = hash(context.last_uuid)
        self._in_parents_call = context.in_parents_call
        self._messages.ended.extend(context.ended)
        self._messages.reported.update(context.reported)
        self._messages.held.update((held.event.agent_id, held) for held in context.held)

    def rewind(self) -> None:
        self.rereading, self._last_key = True, 0

    def parse(
        self, framed: Sequence[bytes | int], *, release: bool = False, finish: bool = False
    ) -> list[StreamEvent]:
        """The events of these lines. After them the file is quiet, with `release`, or ends, with `finish`."""
        self._turn_id = self._turn(self._prompt_id, self._file_agent, "")
        # Decoding all lines first is faster than taking turns, as each loop stays in the processor's caches.
        for line, record in zip(framed, records.decoded(framed), strict=True):
            if record is None:
                self._recover(line)
            elif record.type not in self._dropped or (
                record.attachment and record.type == "attachment" and records.is_notable(record.attachment)
            ):
                self._record(record, line)
        for agent, held in list(self._messages.held.items()):
            if finish or (release and held.event.stop_reason):
                self._messages.release(agent)
        events = list(filter(None, self._out))
        self._out.clear()
        self._messages.places.clear()
        return events

    def _turn(self, prompt_id: str, agent: Agent, timestamp: str) -> str:
        steered = prompt_id == self._steered
        return self._turn_of(prompt_id, agent or "", timestamp, steered) if self._turn_of else ""

    def _recover(self, line: bytes | int) -> None:
        if isinstance(line, int):
            error = f"a line of {line} bytes was skipped: the limit is {lines.MAX_LINE_BYTES}"
            self._unreadable(Unreadable("", error))
            return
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
        is_new_prompt = kind == "user" and record.prompt_id and record.prompt_id != self._prompt_id
        if is_new_prompt and (agent or not self._prompt_id or not closes_earlier_work(record)):
            self._prompt_id = record.prompt_id or ""
        if self._turn_of:
            if type(record.cwd) is str:
                self.folders.add(record.cwd)
            if not agent and (fact := fact_of(record, self._prompt_id)):
                self.facts.append(fact)
                self._steered = self._prompt_id if fact.kind == "steered" else self._steered
            self._turn_id = self._turn(self._prompt_id, agent, record.timestamp)
            if kind == "user" and (ruling := ruling_of(record, self._memory.tools, self._turn_id)):
                self.facts.append(ruling)
        if kind != "assistant" and kind != "user":
            self._other(record, agent, source)
        elif (message := record.message) is None or type(message.content) not in (list, str):
            self._raw(record, agent, as_text(source), "the record has no message content")
        elif kind == "user":
            self._user(record, agent, message.content)
        elif not self._in_parents_call and not self._repeats_thought(message):
            self._assistant(record, agent, message)

    def _repeats_thought(self, message: Message) -> bool:
        """At Escape, claude writes the thought on its screen, even one that it has written before."""
        return message.model == records.MADE_UP_MODEL and message.content == [
            {"type": "thinking", "thinking": self._last_thought, "signature": ""}
        ]

    def _user(self, record: Record, agent: Agent, content: Any) -> None:
        # Tools run while their message still streams, so results and their notes can come between its blocks.
        if agent in self._messages.held and not record.is_meta and not claude.has_tool_result(content):
            self._messages.release(agent)
        if self._in_parents_call and type(content) is list:
            content = [block for block in content if not claude.has_tool_result([block])]
        self._in_parents_call = False
        if content == []:
            self._passthrough(record, agent, "info", "", "")
        self._content(record, agent, "user", content)

    def _assistant(self, record: Record, agent: Agent, message: Message) -> None:
        message_id = message.id.removeprefix(records.CUT_PREFIX)
        if (held := self._messages.held.get(agent)) and held.message_id != message_id:
            self._messages.release(agent)
        if message.content == [] and not message.stop_reason:
            self._passthrough(record, agent, "info", "", "")
        self._content(record, agent, "assistant", message.content)
        usage = message.usage and message.usage.total()
        if usage and self._turn_of:
            key = message_id or record.uuid
            model = "" if message.model == records.MADE_UP_MODEL else message.model or ""
            self.spent.append(Spent(self._turn_id, key, usage, record.timestamp, model))
        end = MessageEnd(
            session_id=record.session_id,
            transcript_uuid=record.uuid,
            ts=record.timestamp,
            turn_id=self._turn_id,
            agent_id=agent,
            role="assistant",
            stop_reason=message.stop_reason or "",
            usage=usage or NO_USAGE,
            model=message.model,
        )
        self._messages.hold(message_id, self._prompt_id, end)

    def _content(self, record: Record, agent: Agent, role: str, content: Any) -> None:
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
                        said.tasks = outcomes.notified_tasks(text)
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
                result, is_error = block.get("content"), block.get("is_error") is True
                text, attachments = (result, []) if type(result) is str else blocks.flatten_result(result)
                is_error = is_error or (kind != "tool_result" and blocks.is_server_error(result))
                emit(
                    ToolResult(
                        session_id=session_id,
                        transcript_uuid=uuid,
                        ts=ts,
                        turn_id=turn_id,
                        agent_id=agent,
                        tool_use_id=call,
                        tool=(tool := self._memory.tools.get(call, "")),
                        is_error=is_error,
                        content=text,
                        attachments=attachments,
                        feedback=(is_error and claude.feedback(record, block)) or UNSET,
                        summary=tools.result_summary(tool, text),
                        task=outcomes.started_task(tool, text),
                        change=UNSET
                        if is_error
                        else outcomes.file_change(tool, text, record.tool_use_result),
                    )
                )
            elif kind in ("thinking", "redacted_thinking") and type(text := block.get("thinking", "")) is str:
                flagged = _is_flagged(record, content) if flagged is None else flagged
                injected = flagged or role == "user"
                self._last_thought = text
                emit(Thinking(**self._common(record, agent), text=text, injected=injected or UNSET))
            elif kind in blocks.BINARY:
                binary = blocks.describe_binary(block)
                common = self._common(record, agent)
                emit(
                    Binary(
                        **common, stream_type=block["type"], media_type=binary.media_type, bytes=binary.bytes
                    )
                )
            elif kind in blocks.NOTICES:
                text = blocks.notice_text(block)
                emit(Passthrough(**self._common(record, agent), stream_type=kind, subtype="", text=text))
            else:
                self._raw(record, agent, as_text(block), "a content block of an unknown type or shape")

    def _other(self, record: Record, agent: Agent, source: Any) -> None:
        kind = record.type
        if kind == "attachment" and (attached := record.attachment) is not None:
            if attached.type == "queued_command" and attached.prompt not in (None, []):
                self._content(record, agent, "user", attached.prompt)
            else:
                level = "info" if attached.type in records.NOTABLE_ATTACHMENTS else "debug"
                self._passthrough(record, agent, level, attached.type, "")
        elif kind in records.BOOKKEEPING:
            if kind == records.FORK_HEADER and agent and not self._last_uuid:
                self._in_parents_call = True
            self._passthrough(record, agent, "debug", record.subtype, "")
        elif kind in ("system", "summary"):
            if record.subtype in records.BETWEEN_MESSAGES:
                self._messages.release(agent)
            self._passthrough(record, agent, "info", record.subtype, records.what_it_says(record))
        elif not kind:
            self._raw(record, agent, as_text(source), "the record has no type")
        elif kind in _OWN_TYPES:
            self._raw(record, agent, as_text(source), "the record's type is the name of a block type")
        else:
            self._passthrough(record, agent, "info", record.subtype, "")

    def _passthrough(self, record: Record, agent: Agent, level: str, subtype: str, text: str) -> None:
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

    def _raw(self, record: Record, agent: Agent, text: str, error: str) -> None:
        self._out.append(Raw(**self._common(record, agent), raw_line=text, parse_error=error))

    def _common(self, record: Record, agent: Agent) -> dict[str, Any]:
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
