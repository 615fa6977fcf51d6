"""One `message_end` for each API message, which claude writes as several records that each repeat its usage.

The event is held, since more of its message may follow. With a stop reason, a short quiet proves that nothing
will. Without one the message may still be streaming, so it waits for the same agent's next message or prompt.
"""

from collections import deque
from collections.abc import Callable
from operator import sub

from msgspec import Struct, UnsetType
from msgspec.structs import astuple, replace

from wrapper.protocol.events import MessageEnd, StreamEvent, Usage

MAX_HELD = 64
REMEMBERED = 16
NO_USAGE = Usage()

Agent = str | UnsetType


class Held(Struct, gc=False):
    message_id: str
    prompt_id: str
    event: MessageEnd


class Messages:
    def __init__(self, out: list[StreamEvent | None], turn_of: Callable[[str, Agent, str], str]) -> None:
        self.held: dict[Agent, Held] = {}
        self.ended: deque[str] = deque(maxlen=REMEMBERED)
        # What was reported of messages that ended with no stop reason, in case one goes on after all.
        self.reported: dict[str, Usage] = {}
        # A held event keeps a place behind its last block, in case it is released within the same batch.
        self.places: dict[Agent, int] = {}
        self._out = out
        self._turn_of = turn_of

    def clear(self) -> None:
        self.held.clear()
        self.ended.clear()
        self.reported.clear()

    def hold(self, message_id: str, prompt_id: str, end: MessageEnd) -> None:
        """Call it after a record's blocks, and release the agent's other message before them."""
        agent = end.agent_id
        if held := self.held.get(agent):
            end.stop_reason = end.stop_reason or held.event.stop_reason
            end.usage = held.event.usage if end.usage is NO_USAGE else end.usage
        elif message_id in self.ended or (not end.stop_reason and end.usage is NO_USAGE):
            return
        if not message_id:
            self._out.append(end)
            return
        self.held[agent] = Held(message_id, prompt_id, end)
        self.places[agent] = len(self._out)
        self._out.append(None)
        if len(self.held) > MAX_HELD:
            self.release(next(iter(self.held)))

    def release(self, agent: Agent) -> None:
        if not (held := self.held.pop(agent, None)):
            return
        end = held.event
        if before := self.reported.pop(held.message_id, None):  # only the rest, so that a sum stays true
            rest = map(sub, astuple(end.usage), astuple(before))
            end = replace(end, usage=Usage(*(max(count, 0) for count in rest)))
        if end.stop_reason:
            self.ended.append(held.message_id)
        else:
            self.reported[held.message_id] = held.event.usage
            if len(self.reported) > REMEMBERED:
                del self.reported[next(iter(self.reported))]
        if (place := self.places.pop(agent, None)) is None:
            # Its turn may have ended since. A copy, as stored positions share the original.
            is_open = self._turn_of(held.prompt_id, agent, end.ts) == end.turn_id
            self._out.append(replace(end, turn_id=end.turn_id if is_open else ""))
        else:
            self._out[place] = end
