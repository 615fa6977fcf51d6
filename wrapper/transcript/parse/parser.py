"""Maps the lines of one transcript file to events. No I/O."""

from collections.abc import Iterable
from typing import Any

from msgspec import UNSET, Struct, json

from wrapper.protocol.events import OWN_STREAM_TYPES, StreamEvent, Usage
from wrapper.transcript.parse import lines
from wrapper.transcript.parse.emitter import Agent, Emitter
from wrapper.transcript.parse.lines import Run, decode_runs
from wrapper.transcript.parse.memory import ParserMemory
from wrapper.transcript.parse.messages import NO_USAGE, Held, Messages
from wrapper.transcript.records import blocks, record_types
from wrapper.transcript.records.authorship import INTERRUPTED, MADE_UP_MODEL, NO_RESPONSE
from wrapper.transcript.records.blocks import Content, Other, Result, Thought, as_text
from wrapper.transcript.records.record_types import CUT_PREFIX, Attached, Message, Record, Unreadable

UNNAMED_AGENT = "sidechain"
_SPOKEN = ("assistant", "user")
_NO_RECORD = Record()
_STORED_MESSAGES = 2  # A context is stored with every batch, and only the latest messages can go on.


class ParserContext(Struct, frozen=True, omit_defaults=True):
    """What a parser needs to go on from the middle of a file."""

    prompt_id: str = ""
    last_uuid: str = ""
    # `Messages` explains these three.
    ended: tuple[str, ...] = ()
    held: tuple[Held, ...] = ()
    reported: tuple[tuple[str, Usage], ...] = ()
    in_parents_call: bool = False  # Whether a fork's copy of the call that started it is being skipped.


def agent_of(path: str) -> str:
    """The id in the name of a subagent's file, or ""."""
    name = path.rpartition("/")[2]
    if name.startswith("agent-") and name.endswith(".jsonl"):
        return name.removeprefix("agent-").removesuffix(".jsonl")
    return ""


class Parser:
    # These bookkeeping records are read even without `debug`.
    _needed = frozenset({record_types.FORK_HEADER})
    _record_type = Record

    def __init__(self, memory: ParserMemory, *, agent_id: str = "", debug: bool = True) -> None:
        """Without `debug`, bookkeeping is dropped at once. It is half of all records."""
        # Set when lines that were already parsed may come again: those with no uuid are then skipped too.
        self.rereading = False
        self._memory = memory
        self._file_agent: Agent = agent_id or UNSET
        self._dropped = frozenset() if debug else record_types.BOOKKEEPING - self._needed
        self._decode = json.Decoder(self._record_type).decode_lines
        self._prompt_id = ""
        self._last_uuid = ""
        self._last_key = 0  # The hash by which the last record is remembered.
        self._in_parents_call = False
        self._emit = Emitter(memory)
        self._messages = Messages(self._emit, self._turn)

    @property
    def holding(self) -> bool:
        """Whether a `message_end` waits only for the file to go quiet."""
        return any(message.stop_reason for message in self._messages.open.values())

    @property
    def mid_message(self) -> bool:
        return not all(message.stop_reason for message in self._messages.open.values())

    def context(self) -> ParserContext:
        return ParserContext(
            prompt_id=self._prompt_id,
            last_uuid=self._last_uuid,
            ended=tuple(self._messages.ended)[-_STORED_MESSAGES:],
            held=self._messages.held(),
            reported=tuple(self._messages.reported.items())[-_STORED_MESSAGES:],
            in_parents_call=self._in_parents_call,
        )

    def resume(self, context: ParserContext) -> None:
        self._prompt_id = context.prompt_id
        self._last_uuid = context.last_uuid
        self._last_key = hash(context.last_uuid)
        self._in_parents_call = context.in_parents_call
        self._messages.ended.update(dict.fromkeys(context.ended, NO_USAGE))
        self._messages.reported.update(context.reported)
        self._messages.resume(context.held)

    def rewind(self) -> None:
        """The file is read again from an earlier place."""
        self.rereading = True
        self._last_key = 0

    def parse(self, runs: Iterable[Run], *, release: bool = False, finish: bool = False) -> list[StreamEvent]:
        """The events of these lines. After them the file is quiet, with `release`, or ends, with `finish`."""
        self._emit.turn_id = self._turn(self._prompt_id, self._file_agent)
        for run, decoded in decode_runs(runs, self._decode):
            if isinstance(run, int):
                error = f"a line of {run} bytes was skipped: the limit is {lines.MAX_LINE_BYTES}"
                self._unreadable(Unreadable("", error))
            elif decoded is None:
                self._recover(bytes(run))
            else:
                self._records(decoded, run)
        for agent, message in list(self._messages.open.items()):
            if finish or (release and message.stop_reason):
                self._messages.release(agent)
        self._messages.end_batch()
        events = list(filter(None, self._emit.out))
        self._emit.out.clear()
        return events

    def _turn(self, prompt_id: str, agent: Agent) -> str:
        return ""

    def _note(self, record: Record) -> None:
        """A subclass sees each new record here, before its events are made."""

    def _recover(self, line: bytes) -> None:
        for found, source in record_types.recover(line, self._record_type):
            if isinstance(found, Unreadable):
                self._unreadable(found)
            else:
                self._records([found], [source])

    def _unreadable(self, found: Unreadable) -> None:
        if not self._is_reread(found.text or found.error):
            self._emit.agent = self._file_agent
            self._emit.raw(_NO_RECORD, found.text, found.error)

    def _is_reread(self, text: str) -> bool:
        # Equal lines are common, so one with no uuid is known by its text and by what it follows.
        self._last_key = hash((self._last_key, text))
        return self._memory.is_repeat(self._last_key) and self.rereading

    def _records(self, decoded: list[Record], sources: bytes | memoryview | list[Any]) -> None:
        """`sources` is what they were decoded from. It is cut up only for a record that makes no sense."""
        for at, record in enumerate(decoded):
            if record.type in self._dropped and not record_types.is_notable(record):
                continue
            if self._is_repeat(record):
                continue
            self._emit.agent = self._agent_of(record)
            if record.type == "user" and record.prompt_id not in ("", self._prompt_id):
                self._note_prompt(record)
            self._note(record)
            fault = self._emit_record(record)
            if fault:
                if not isinstance(sources, list):
                    sources = record_types.sources(sources)
                self._emit.raw(record, as_text(sources[at]), fault)

    def _is_repeat(self, record: Record) -> bool:
        if not record.uuid:
            return self._is_reread(as_text(record))
        self._last_key = hash(record.uuid)
        if self._memory.is_repeat(self._last_key):
            return True
        self._last_uuid = record.uuid
        return False

    def _emit_record(self, record: Record) -> str:
        """Returns the record's fault, if it must be shown as it is."""
        message = record.message
        if record.type not in _SPOKEN or message is None or message.content is None:
            return self._other(record)
        if record.type == "user":
            self._user(record, message.content)
        elif not self._in_parents_call:
            self._assistant(record, message, message.content)
        return ""

    def _user(self, record: Record, content: Content) -> None:
        # Tools run while their message streams, so results and notes can come between its blocks.
        if not blocks.has_result(content) and not record.is_meta:
            self._messages.release(self._emit.agent)
        if self._in_parents_call:
            content = self._after_parents_call(content)
        if content == []:
            self._emit.passthrough(record)  # No record goes without an event.
        self._emit.content(record, "user", content)

    def _assistant(self, record: Record, message: Message, content: Content) -> None:
        if message.model == MADE_UP_MODEL and content == [Thought(self._emit.last_thought)]:
            return  # At Escape, claude writes the thought on its screen, even one that it wrote before.
        if message.model == MADE_UP_MODEL and blocks.text_of(content) == NO_RESPONSE:
            # Nobody said this. It only keeps the roles alternating, and claude's own screen hides it too.
            self._emit.passthrough(record, "debug", "no_response")
            return
        agent = self._emit.agent
        message_id = message.id.removeprefix(CUT_PREFIX)
        self._messages.release_other_than(agent, message_id)
        if content == [] and not message.stop_reason:
            self._emit.passthrough(record)
        self._emit.content(record, "assistant", content)
        self._messages.hold(agent, message_id, self._prompt_id, record, message)

    def _agent_of(self, record: Record) -> Agent:
        if record.is_sidechain:
            return record.agent_id or self._file_agent or UNNAMED_AGENT
        if record.is_sidechain is None and record.agent_id:  # Some records name an agent, and lack the flag.
            return record.agent_id
        return self._file_agent

    def _note_prompt(self, record: Record) -> None:
        # After Escape, claude can take up a queued prompt first, and close the earlier work under its id.
        content = record.message.content if record.message else None
        closes_earlier_work = blocks.has_result(content) or blocks.text_of(content).startswith(INTERRUPTED)
        if self._emit.agent or not self._prompt_id or not closes_earlier_work:
            self._prompt_id = record.prompt_id

    def _after_parents_call(self, content: Content) -> Content:
        """A fork's first prompt comes with a stand-in for the result of the call that started it."""
        self._in_parents_call = False
        if isinstance(content, str):
            return content
        return [block for block in content if not isinstance(block, Result)]

    def _other(self, record: Record) -> str:
        """For a record with no message to show. Returns its fault, if it must be shown as it is."""
        kind = record.type
        emit = self._emit
        if kind in _SPOKEN:
            return "the record has no message content"
        if not kind:
            return "the record has no type"
        if kind in OWN_STREAM_TYPES:
            return "the record's type is the name of a block type"
        if kind == "attachment" and record.attachment is not None:
            self._attachment(record, record.attachment)
        elif kind in record_types.BOOKKEEPING:
            if kind == record_types.FORK_HEADER and emit.agent and not self._last_uuid:
                self._in_parents_call = True
            emit.passthrough(record, "debug", record.subtype)
        elif kind in ("system", "summary"):
            if record.subtype in record_types.BETWEEN_MESSAGES:
                self._messages.release(emit.agent)
            emit.passthrough(record, "info", record.subtype, record_types.what_it_says(record))
        else:
            emit.passthrough(record, "info", record.subtype)
        return ""

    def _attachment(self, record: Record, attached: Attached) -> None:
        if attached.type == "queued_command" and attached.prompt not in (None, []):
            # What a person types while claude works is recorded like this, and not as a user's message.
            prompt = blocks.content_of(attached.prompt)
            if prompt is None:
                prompt = [Other(attached.prompt, None)]
            self._emit.content(record, "user", prompt)
        else:
            level = "info" if attached.type in record_types.NOTABLE_ATTACHMENTS else "debug"
            self._emit.passthrough(record, level, attached.type)
