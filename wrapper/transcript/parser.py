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
from wrapper.transcript import authorship, blocks, lines, outcomes, records, tools
from wrapper.transcript.blocks import Call, Content, Other, Result, Thought, Words, as_text
from wrapper.transcript.facts import Fact, Ruling, closes_earlier_work, fact_of, ruling_of
from wrapper.transcript.memory import Memory
from wrapper.transcript.messages import NO_USAGE, Agent, Held, Messages
from wrapper.transcript.records import Message, Record, Unreadable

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

        Without `debug`, bookkeeping that gives no fact is dropped at once. It is half of all records.
        """
        self.spent: list[Spent] = []
        self.facts: list[Fact | Ruling] = []
        self.folders: set[str] = set()
        # Set when lines that were already parsed may come again: those with no uuid are then skipped too.
        self.rereading = False
        self._memory = memory
        self._file_agent: Agent = agent_id or UNSET
        self._turn_of = turn_of
        needed = {records.FORK_HEADER, records.QUEUE} if turn_of else {records.FORK_HEADER}
        self._dropped = frozenset() if debug else records.BOOKKEEPING - needed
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

    def context(self, recent: int = 2) -> Context:
        """It tells of that many `recent` messages, or with 0 of all that are remembered."""
        messages = self._messages
        ends = (
            tuple(messages.ended)[-recent:],
            tuple(messages.held.values()),
            tuple(messages.reported.items())[-recent:],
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
        self,
        framed: Sequence[bytes | int],
        decoded: Sequence[Record | None] = (),
        *,
        release: bool = False,
        finish: bool = False,
    ) -> list[StreamEvent]:
        """The events of these lines. After them the file is quiet, with `release`, or ends, with `finish`.

        `decoded` is for a caller that has already passed the lines to `records.decoded`.
        """
        self._turn_id = self._turn(self._prompt_id, self._file_agent, "")
        # Decoding all lines first is faster than taking turns, as each loop stays in the processor's caches.
        for line, record in zip(framed, decoded or records.decoded(framed), strict=True):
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

        kind, message = record.type, record.message
        is_new_prompt = kind == "user" and record.prompt_id and record.prompt_id != self._prompt_id
        if is_new_prompt and (agent or not self._prompt_id or not closes_earlier_work(record)):
            self._prompt_id = record.prompt_id
        if self._turn_of:
            self._note_facts(record, agent)
        if kind != "assistant" and kind != "user":
            self._other(record, agent, source)
        elif message is None or (content := message.content) is None:
            self._raw(record, agent, as_text(source), "the record has no message content")
        elif kind == "user":
            self._user(record, agent, content)
        elif not self._in_parents_call:
            self._assistant(record, agent, message, content)

    def _note_facts(self, record: Record, agent: Agent) -> None:
        if type(record.cwd) is str:
            self.folders.add(record.cwd)
        if not agent and (fact := fact_of(record, self._prompt_id)):
            self.facts.append(fact)
            self._steered = self._prompt_id if fact.kind == "steered" else self._steered
        self._turn_id = self._turn(self._prompt_id, agent, record.timestamp)
        if record.type == "user" and (ruling := ruling_of(record, self._memory.tools, self._turn_id)):
            self.facts.append(ruling)

    def _user(self, record: Record, agent: Agent, content: Content) -> None:
        # Tools run while their message still streams, so results and their notes can come between its blocks.
        if not blocks.has_result(content) and not record.is_meta:
            self._messages.release(agent)
        if self._in_parents_call:
            self._in_parents_call = False
            if type(content) is list:
                content = [block for block in content if type(block) is not Result]
        if not content and type(content) is list:
            self._passthrough(record, agent, "info", "", "")
        self._content(record, agent, "user", content)

    def _assistant(self, record: Record, agent: Agent, message: Message, content: Content) -> None:
        is_made_up = message.model == records.MADE_UP_MODEL
        if is_made_up and content == [Thought(self._last_thought)]:
            return  # At Escape, claude writes the thought on its screen, even one that it has written before.
        message_id = message.id.removeprefix(records.CUT_PREFIX)
        if (held := self._messages.held.get(agent)) and held.message_id != message_id:
            self._messages.release(agent)
        if not content and type(content) is list and not message.stop_reason:
            self._passthrough(record, agent, "info", "", "")
        self._content(record, agent, "assistant", content)
        usage = message.usage and message.usage.total()
        if usage and self._turn_of:
            key, model = message_id or record.uuid, "" if is_made_up else message.model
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

    def _content(self, record: Record, agent: Agent, role: str, content: Content) -> None:
        # The usual events spell out the common fields: passing them as a mapping triples an event's cost.
        flagged = None
        for block in (Words(content),) if isinstance(content, str) else content:
            if type(block) is Call:
                self._call(record, agent, block)
            elif type(block) is Result:
                self._result(record, agent, block)
            elif type(block) is Words:
                flagged = _is_flagged(record, content) if flagged is None else flagged
                self._words(record, agent, role, block.text, flagged)
            elif type(block) is Thought:
                flagged = _is_flagged(record, content) if flagged is None else flagged
                self._last_thought, injected = block.thinking, flagged or role == "user" or UNSET
                self._out.append(
                    Thinking(**self._common(record, agent), text=block.thinking, injected=injected)
                )
            elif isinstance(block, blocks.Image):
                size, common = blocks.describe_binary(block.source), self._common(record, agent)
                kind: Any = block.__struct_config__.tag
                self._out.append(
                    Binary(**common, stream_type=kind, media_type=size.media_type, bytes=size.bytes)
                )
            elif type(block) is Other:
                self._other_block(record, agent, block)

    def _words(self, record: Record, agent: Agent, role: str, text: str, flagged: bool) -> None:
        event = Text(
            session_id=record.session_id,
            transcript_uuid=record.uuid,
            ts=record.timestamp,
            turn_id=self._turn_id,
            agent_id=agent,
            role=role,
            text=text,
        )
        if flagged or (role == "user" and authorship.is_injected(text)):
            event.injected = True
            if role == "user":
                _summarise(event, text)
                event.tasks = outcomes.notified_tasks(text)
        self._out.append(event)

    def _call(self, record: Record, agent: Agent, call: Call) -> None:
        self._memory.note_tool(call.id, call.name)
        if blocks.too_deep(call.input):
            self._raw(record, agent, as_text(call), "the tool's input is nested too deeply")
            return
        event = ToolUse(
            session_id=record.session_id,
            transcript_uuid=record.uuid,
            ts=record.timestamp,
            turn_id=self._turn_id,
            agent_id=agent,
            tool=call.name,
            tool_use_id=call.id,
            input=call.input,
            summary=tools.summary(call.input),
        )
        self._out.append(event)

    def _result(self, record: Record, agent: Agent, result: Result) -> None:
        content = result.content
        text, attachments = (content, []) if type(content) is str else blocks.flatten_result(content)
        event = ToolResult(
            session_id=record.session_id,
            transcript_uuid=record.uuid,
            ts=record.timestamp,
            turn_id=self._turn_id,
            agent_id=agent,
            tool_use_id=result.tool_use_id,
            tool=self._memory.tools.get(result.tool_use_id, ""),
            is_error=result.is_error is True,
            content=text,
            attachments=attachments,
        )
        if event.is_error:
            event.feedback = authorship.feedback(record, {"content": content, "is_error": True}) or UNSET
        outcomes.describe(event, record.tool_use_result)
        self._out.append(event)

    def _other_block(self, record: Record, agent: Agent, block: Other) -> None:
        if block.kind is None:
            self._raw(record, agent, as_text(block.value), "a content block with no type")
        elif block.kind in blocks.NOTICES:
            common, text = self._common(record, agent), blocks.notice_text(block.value)
            self._out.append(Passthrough(**common, stream_type=block.kind, subtype="", text=text))
        else:
            self._raw(record, agent, as_text(block.value), "a content block of an unknown type or shape")

    def _other(self, record: Record, agent: Agent, source: Any) -> None:
        kind = record.type
        if kind == "attachment" and (attached := record.attachment) is not None:
            if attached.type == "queued_command" and attached.prompt not in (None, []):
                prompt = blocks.content_of(attached.prompt)
                self._content(
                    record, agent, "user", [Other(attached.prompt, None)] if prompt is None else prompt
                )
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
    event.summary, is_command = authorship.summarise(text)
    event.is_command = is_command or UNSET


def _is_flagged(record: Record, content: Content) -> bool:
    has_output, has_result = bool(record.tool_use_result), blocks.has_result(content)
    return authorship.is_flagged(record, has_output=has_output, has_result=has_result)
