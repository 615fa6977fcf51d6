"""One `message_end` for each API message, which claude writes as several records that each repeat its usage.

The event is held, since more of its message may follow. With a stop reason, a short quiet proves that nothing
will. Without one the message may still be streaming, so it waits for the same agent's next message or prompt.
"""

from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import astuple

from wrapper.protocol.events import MessageEnd, Usage
from wrapper.transcript.parse.emitter import Agent, Emitter
from wrapper.transcript.records.record_types import Billed, Message, Record

MAX_HELD = 64  # Each agent of a file has one open message at most, but a file can name any number of agents.
REMEMBERED = 16  # So many ended messages are kept in mind, in case one of them gets another record.
NO_USAGE = Usage()


class Held(Struct):
    """An open message, as it is stored with a file's position."""

    message_id: str
    prompt_id: str
    event: MessageEnd


class Open(Struct):
    message_id: str
    prompt_id: str
    turn_id: str
    record: Record  # The latest of its records.
    model: str
    stop_reason: str | None
    usage: Billed | None
    place: int | None  # Where its end goes among the events, if its last block is in the batch at hand.


class Messages:
    def __init__(self, emitter: Emitter, turn_of: Callable[[str, Agent], str]) -> None:
        self.open: dict[Agent, Open] = {}
        self.ended: dict[str, Usage] = {}  # Those that ended with a stop reason, and get no second end.
        # What was reported of messages that ended with no stop reason, in case one goes on after all.
        self.reported: dict[str, Usage] = {}
        self._emitter = emitter
        self._out = emitter.out
        self._turn_of = turn_of

    def hold(self, agent: Agent, message_id: str, prompt_id: str, record: Record, message: Message) -> None:
        """Call it after a record's blocks, and release the agent's other message before them."""
        stop_reason = message.stop_reason
        usage = message.usage
        before = self.open.get(agent)
        if before:
            stop_reason = stop_reason or before.stop_reason
            usage = usage or before.usage
        elif not (usage or stop_reason) or message_id in self.ended:
            return
        elif len(self.open) >= MAX_HELD:
            self.release(next(iter(self.open)))
        place = len(self._out)
        opened = Open(
            message_id, prompt_id, self._emitter.turn_id, record, message.model, stop_reason, usage, place
        )
        if message_id:
            self.open[agent] = opened
            self._out.append(None)
        else:
            # Without an id, no later record can be known to belong to it.
            self.open.pop(agent, None)
            self._out.append(_end(agent, opened))

    def release_other_than(self, agent: Agent, message_id: str) -> None:
        if agent in self.open and self.open[agent].message_id != message_id:
            self.release(agent)

    def release(self, agent: Agent) -> None:
        """Emits the end of the agent's open message, if it has one."""
        message = self.open.pop(agent, None)
        if message is None:
            return
        end = _end(agent, message)
        end.usage = self._note_reported(message, end.usage)
        if message.place is not None:
            self._out[message.place] = end
            return
        if self._turn_of(message.prompt_id, agent) != end.turn_id:  # Its turn has ended since.
            end.turn_id = ""
        self._out.append(end)

    def _note_reported(self, message: Open, usage: Usage) -> Usage:
        """Returns what is new of the usage, so that a sum stays true if a message goes on after its end."""
        before = self.reported.pop(message.message_id, None)
        remembered = self.ended if message.stop_reason else self.reported
        remembered[message.message_id] = usage
        if len(remembered) > REMEMBERED:
            del remembered[next(iter(remembered))]
        if before is None:
            return usage
        return Usage(*(max(now - then, 0) for now, then in zip(astuple(usage), astuple(before), strict=True)))

    def held(self) -> tuple[Held, ...]:
        return tuple(
            Held(message.message_id, message.prompt_id, _end(agent, message))
            for agent, message in self.open.items()
        )

    def resume(self, held: Iterable[Held]) -> None:
        for message in held:
            end = message.event
            self.open[end.agent_id] = Open(
                message_id=message.message_id,
                prompt_id=message.prompt_id,
                turn_id=end.turn_id,
                record=_bare(end.session_id, end.transcript_uuid, end.ts),
                model=end.model or "",
                stop_reason=end.stop_reason,
                usage=Billed(*astuple(end.usage)),
                place=None,
            )

    def end_batch(self) -> None:
        """The open messages give up their places, and their records, which may be large."""
        for message in self.open.values():
            if message.place is not None:
                record = message.record
                message.place = None
                message.record = _bare(record.session_id, record.uuid, record.timestamp)


def _bare(session_id: str, uuid: str, timestamp: str) -> Record:
    return Record(session_id=session_id, uuid=uuid, timestamp=timestamp)


def _end(agent: Agent, message: Open) -> MessageEnd:
    record = message.record
    return MessageEnd(
        session_id=record.session_id,
        transcript_uuid=record.uuid,
        ts=record.timestamp,
        turn_id=message.turn_id,
        agent_id=agent,
        role="assistant",
        stop_reason=message.stop_reason or "",
        usage=message.usage.total() if message.usage else NO_USAGE,
        model=message.model,
    )
