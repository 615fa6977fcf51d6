"""One `message_end` for each API message, which claude writes as several records that each repeat its usage.

The event is held, since more of its message may follow. With a stop reason, a short quiet proves that nothing
will. Without one the message may still be streaming, so it waits for the same agent's next message or prompt.
"""

from collections.abc import Callable, Iterable
from operator import sub

from msgspec import Struct
from msgspec.structs import astuple

from wrapper.protocol.events import MessageEnd, Usage
from wrapper.transcript.parse.emitter import Agent, Emitter
from wrapper.transcript.records.record_types import Billed, Message, Record

MAX_HELD = 64
REMEMBERED = 16
NO_USAGE = Usage()


class Held(Struct, gc=False):
    """An open message, as it is stored with a file's position."""

    message_id: str
    prompt_id: str
    event: MessageEnd


class Open(Struct, gc=False):
    message_id: str
    prompt_id: str
    turn_id: str
    record: Record  # its latest
    model: str
    stop_reason: str | None
    usage: Billed | None
    place: int | None  # behind its last block, if that is in the batch at hand


class Messages:
    def __init__(self, emitter: Emitter, turn_of: Callable[[str, Agent], str]) -> None:
        self.open: dict[Agent, Open] = {}
        self.ended: dict[str, Usage] = {}
        # What was reported of messages that ended with no stop reason, in case one goes on after all.
        self.reported: dict[str, Usage] = {}
        self._emitter = emitter
        self._out = emitter.out
        self._turn_of = turn_of

    def hold(self, agent: Agent, message_id: str, prompt_id: str, record: Record, message: Message) -> None:
        """Call it after a record's blocks, and release the agent's other message before them."""
        stop_reason, usage = message.stop_reason, message.usage
        if before := self.open.get(agent):
            stop_reason, usage = stop_reason or before.stop_reason, usage or before.usage
        elif not (usage or stop_reason) or message_id in self.ended:
            return
        elif len(self.open) >= MAX_HELD:
            self.release(next(iter(self.open)))
        turn_id, place = self._emitter.turn_id, len(self._out)
        self.open[agent] = Open(
            message_id, prompt_id, turn_id, record, message.model, stop_reason, usage, place
        )
        self._out.append(None)
        if not message_id:
            self._out[place] = _end(agent, self.open.pop(agent))

    def release(self, agent: Agent) -> None:
        if not (message := self.open.pop(agent, None)):
            return
        end = _end(agent, message)
        usage = end.usage
        # A message that goes on after its end has left gets only the rest, so that a sum stays true.
        if before := self.reported.pop(message.message_id, None):
            end.usage = Usage(*(max(count, 0) for count in map(sub, astuple(usage), astuple(before))))
        remembered = self.ended if end.stop_reason else self.reported
        remembered[message.message_id] = usage
        if len(remembered) > REMEMBERED:
            del remembered[next(iter(remembered))]
        if message.place is not None:
            self._out[message.place] = end
            return
        if self._turn_of(message.prompt_id, agent) != end.turn_id:  # Its turn has ended since.
            end.turn_id = ""
        self._out.append(end)

    def held(self) -> tuple[Held, ...]:
        return tuple(Held(x.message_id, x.prompt_id, _end(agent, x)) for agent, x in self.open.items())

    def resume(self, held: Iterable[Held]) -> None:
        for message_id, prompt_id, end in map(astuple, held):
            record = _bare(end.session_id, end.transcript_uuid, end.ts)
            told = end.model, end.stop_reason, Billed(*astuple(end.usage))
            self.open[end.agent_id] = Open(message_id, prompt_id, end.turn_id, record, *told, None)

    def end_batch(self) -> None:
        """The open messages give up their places, and their records, which may be large."""
        for message in self.open.values():
            if message.place is not None:
                record = message.record
                message.place, message.record = None, _bare(record.session_id, record.uuid, record.timestamp)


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
