"""Maps the lines of one transcript file to events. No I/O."""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec import UNSET, Struct, json

from wrapper.protocol.events import OWN_STREAM_TYPES, StreamEvent, Usage
from wrapper.transcript.parse import lines
from wrapper.transcript.parse.emitter import Agent, Emitter
from wrapper.transcript.parse.lines import Run, decode_runs
from wrapper.transcript.parse.memory import Memory
from wrapper.transcript.parse.messages import NO_USAGE, Held, Messages
from wrapper.transcript.records import blocks, record_types
from wrapper.transcript.records.authorship import INTERRUPTED, MADE_UP_MODEL
from wrapper.transcript.records.blocks import Content, Other, Result, Thought, as_text
from wrapper.transcript.records.record_types import CUT_PREFIX, Record, Unreadable

UNNAMED_AGENT = "sidechain"
_SPOKEN = ("assistant", "user")
_NO_RECORD = Record()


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
    _needed = frozenset(
        {record_types.FORK_HEADER}
    )  # the bookkeeping records that are read even without `debug`
    _record_type = Record

    def __init__(self, memory: Memory, *, agent_id: str = "", debug: bool = True) -> None:
        """Without `debug`, bookkeeping is dropped at once. It is half of all records."""
        # Set when lines that were already parsed may come again: those with no uuid are then skipped too.
        self.rereading = False
        self._memory = memory
        self._file_agent: Agent = agent_id or UNSET
        self._dropped = frozenset() if debug else record_types.BOOKKEEPING - self._needed
        self._note: Callable[[Any], None] | None = None  # sees each new record before its events are made
        self._decode = json.Decoder(self._record_type).decode_lines
        self._prompt_id = self._last_uuid = ""
        self._last_key = 0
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

    def context(self) -> Context:
        messages = self._messages
        ended, reported = tuple(messages.ended)[-2:], tuple(messages.reported.items())[-2:]
        return Context(
            self._prompt_id, self._last_uuid, ended, messages.held(), reported, self._in_parents_call
        )

    def resume(self, context: Context) -> None:
        self._prompt_id, self._last_uuid = context.prompt_id, context.last_uuid
        self._last_key = hash(context.last_uuid)
        self._in_parents_call = context.in_parents_call
        self._messages.ended.update(dict.fromkeys(context.ended, NO_USAGE))
        self._messages.reported.update(context.reported)
        self._messages.resume(context.held)

    def rewind(self) -> None:
        self.rereading, self._last_key = True, 0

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
        emit, messages, dropped, is_repeat = self._emit, self._messages, self._dropped, self._memory.is_repeat
        unended = messages.open
        for at, record in enumerate(decoded):
            if (kind := record.type) in dropped and not (
                record.attachment and record_types.is_notable(record)
            ):
                continue
            if record.uuid:
                self._last_key = key = hash(record.uuid)
                if is_repeat(key):
                    continue
                self._last_uuid = record.uuid
            elif self._is_reread(as_text(record)):
                continue

            emit.agent = agent = self._file_agent if record.is_sidechain is False else self._agent_of(record)
            if record.prompt_id and record.prompt_id != self._prompt_id and kind == "user":
                self._note_prompt(record)
            if self._note:
                self._note(record)

            message = record.message
            if message is None or (content := message.content) is None or kind not in _SPOKEN:
                if fault := self._other(record):
                    sources = sources if isinstance(sources, list) else record_types.sources(sources)
                    emit.raw(record, as_text(sources[at]), fault)
            elif kind == "user":
                # Tools run while their message streams, so results and notes can come between its blocks.
                if agent in unended and not (blocks.has_result(content) or record.is_meta):
                    messages.release(agent)
                if self._in_parents_call:
                    content = self._after_parents_call(content)
                if not content and content != "":
                    emit.passthrough(record)
                emit.content(record, kind, content)
            elif not self._in_parents_call:
                if message.model == MADE_UP_MODEL and content == [Thought(emit.last_thought)]:
                    continue  # At Escape, claude writes the thought on its screen, even one written before.
                message_id = message.id.removeprefix(CUT_PREFIX)
                if agent in unended and unended[agent].message_id != message_id:
                    messages.release(agent)
                if not content and content != "" and not message.stop_reason:
                    emit.passthrough(record)
                emit.content(record, kind, content)
                messages.hold(agent, message_id, self._prompt_id, record, message)

    def _agent_of(self, record: Record) -> Agent:
        if record.is_sidechain:
            return record.agent_id or self._file_agent or UNNAMED_AGENT
        return record.agent_id if record.agent_id and record.is_sidechain is None else self._file_agent

    def _note_prompt(self, record: Record) -> None:
        # After Escape, claude can take up a queued prompt first, and close the earlier work under its id.
        content = record.message.content if record.message else None
        closes_earlier_work = blocks.has_result(content) or blocks.text_of(content).startswith(INTERRUPTED)
        if self._emit.agent or not self._prompt_id or not closes_earlier_work:
            self._prompt_id = record.prompt_id

    def _after_parents_call(self, content: Content) -> Content:
        """A fork's first prompt comes with a stand-in for the result of the call that started it."""
        self._in_parents_call = False
        return [block for block in content if type(block) is not Result] if type(content) is list else content

    def _other(self, record: Record) -> str:
        """For a record with no message to show. Returns its fault, if it must be shown as it is."""
        kind, emit = record.type, self._emit
        if kind in _SPOKEN:
            return "the record has no message content"
        if not kind:
            return "the record has no type"
        if kind in OWN_STREAM_TYPES:
            return "the record's type is the name of a block type"
        if kind == "attachment" and (attached := record.attachment) is not None:
            if attached.type == "queued_command" and attached.prompt not in (None, []):
                prompt = blocks.content_of(attached.prompt)
                emit.content(record, "user", [Other(attached.prompt, None)] if prompt is None else prompt)
            else:
                level = "info" if attached.type in record_types.NOTABLE_ATTACHMENTS else "debug"
                emit.passthrough(record, level, attached.type)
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
