"""Live words: text and thinking while they are written. They are masked, and never stored."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from wrapper.feed.renderer import Renderer
from wrapper.feed.void_words import Key, VoidWords
from wrapper.protocol.events import Delta, Event, Text, Thinking, ToolResult, TurnEnd
from wrapper.store.journal import Journal

if TYPE_CHECKING:
    from wrapper.redact.live_text import StreamMasker

MAX_WAITING_BYTES = 1024 * 1024  # for each reader
MAX_OPEN_BLOCKS = 256
MAX_EXPECTED = 256


class _StoredLine(msgspec.Struct):
    seq: int
    text: Any = ""


_decode_lines = msgspec.json.Decoder(_StoredLine).decode_lines


def _key_of(event: Delta | Text | Thinking) -> Key:
    """A reader keeps one string for each of these."""
    return event.agent_id or "", event.stream_type


class Reader:
    """The deltas that one reader has yet to take, each with the seq of the event that it follows."""

    def __init__(self) -> None:
        self.waiting: deque[tuple[int, bytes]] = deque()
        self.void_words = VoidWords()
        self._bytes = 0

    def offer(self, seq: int, line: bytes) -> bool:
        if self._bytes > MAX_WAITING_BYTES:
            return False
        self.waiting.append((seq, line))
        self._bytes += len(line)
        return True

    def take(self, seq: int) -> list[bytes]:
        """Those that come before any event after this one."""
        lines = []
        while self.waiting and self.waiting[0][0] <= seq:
            lines.append(self.waiting.popleft()[1])
        self._bytes -= sum(map(len, lines))
        return lines


@dataclass(eq=False)
class _Block:
    envelope: Delta
    masker: "StreamMasker"
    # A reader that has missed a delta gets no more of this block, so that it never sees words with a hole.
    readers: list[Reader]
    has_seen: set[str]  # what its agent had got, and was still expected as the block began
    written: list[str] = field(default_factory=list)
    released: list[str] = field(default_factory=list)
    fed: int = 0  # how many of the written pieces the masker has had
    is_whole: bool = False
    has_left: bool = False  # some of it has gone to a reader

    def is_stored_as(self, event: Text | Thinking) -> bool:
        return event.text.strip() == "".join(self.written).strip()


class Deltas:
    """Each agent, named by its id or by "" for the main one, writes one block at a time.

    A block is kept until its event is stored, because its doubtful words wait for that.
    """

    def __init__(self, renderer: Renderer, journal: Journal) -> None:
        self.on_readers_changed: Callable[[], None] = lambda: None
        self._renderer = renderer
        self._journal = journal
        self._readers: list[Reader] = []
        self._blocks: list[_Block] = []
        self._expected: dict[str, str] = {}  # from the id of a call or a new subagent to the agent that waits

    @property
    def are_wanted(self) -> bool:
        return bool(self._readers) and self._renderer.allows_deltas

    @contextlib.contextmanager
    def reader(self) -> Iterator[Reader]:
        """One that comes in the middle of a block first gets what it has missed of it."""
        reader = Reader()
        self._readers.append(reader)
        for block in self._blocks:
            block.readers += self._offer(block, "".join(block.released), [reader])
        self.on_readers_changed()
        try:
            yield reader
        finally:
            self._readers.remove(reader)
            self.on_readers_changed()

    def expect(self, agent_id: str, call_id: str = "") -> None:
        """The agent has got this call's result or, as a new subagent, its prompt.

        A quick model can repeat a secret from that before the transcript has it, so its next words wait.
        """
        if self.are_wanted:
            self._expected[call_id or agent_id] = agent_id
            if len(self._expected) > MAX_EXPECTED:
                del self._expected[next(iter(self._expected))]

    def begin(self, envelope: Delta) -> None:
        # What an unfinished block held back is dropped: it could be the start of a secret.
        if cut_short := self._open(envelope.agent_id or ""):
            self._retract([cut_short])
        del self._blocks[: 1 - MAX_OPEN_BLOCKS]
        if self._renderer.allows_deltas:
            self._renderer.refresh_secrets()
            earlier = ["".join(x.written) for x in self._blocks if x.envelope.agent_id == envelope.agent_id]
            seen = {key for key, agent in self._expected.items() if agent == (envelope.agent_id or "")}
            self._blocks.append(_Block(envelope, self._renderer.masker(earlier), [*self._readers], seen))

    def write(self, agent_id: str, text: str) -> None:
        if block := self._open(agent_id):
            block.written.append(text)
            self._advance(block)

    def finish(self, agent_id: str) -> None:
        if block := self._open(agent_id):
            block.is_whole = True
            self._advance(block)

    def start_over(self, agent_id: str) -> None:
        """claude has dropped the agent's response and asks again, so its finished blocks are void too."""
        self._retract([block for block in self._blocks if (block.envelope.agent_id or "") == agent_id])

    def abandon_all(self) -> None:
        self._blocks.clear()
        self._expected.clear()

    def before(self, events: Sequence[Event], lines: bytes) -> None:
        """A block's last words leave before the event that stores it, and none after their turn's end.

        `lines` are the events as they are stored.
        """
        if not (self._blocks or self._expected or any(reader.void_words for reader in self._readers)):
            return
        stored = {line.seq: line.text for line in _decode_lines(lines)}
        for event in events:
            if isinstance(event, TurnEnd):
                self._blocks = [block for block in self._blocks if block.envelope.turn_id != event.turn_id]
                for reader in self._readers:
                    reader.void_words.clear()
            elif isinstance(event, ToolResult):
                self._expected.pop(event.tool_use_id, None)
            elif isinstance(event, Text) and event.role != "assistant":
                self._expected.pop(event.agent_id or "", None)
            elif isinstance(event, Text | Thinking) and event.seq in stored:
                self._settle(event, stored[event.seq])
        # Only now, or a block of this batch would be masked by labels that come after it.
        for block in self._blocks:
            if block.fed < len(block.written):
                self._advance(block)

    def _open(self, agent_id: str) -> _Block | None:
        own = (block for block in self._blocks if (block.envelope.agent_id or "") == agent_id)
        return next((block for block in own if not block.is_whole), None)

    def _retract(self, void: list[_Block]) -> None:
        """Forgets these blocks of one agent, and has the readers drop the words that they got of them."""
        envelopes = {block.envelope.stream_type: block.envelope for block in void if block.has_left}
        for envelope in envelopes.values():
            row = self._joined_with(envelope)
            for reader in self._readers:
                shown = "".join("".join(block.released) for block in row if reader in block.readers)
                reader.void_words.add(_key_of(envelope), shown)
        self._blocks = [block for block in self._blocks if block not in void]
        for envelope in envelopes.values():
            line = self._renderer.delta(replace(envelope, restart=True))
            for reader in self._readers:
                reader.offer(self._journal.last_seq, line)
            self._journal.changed.notify()
            # A reader drops its whole string, in which an earlier block may still wait to be stored.
            for block in self._joined_with(envelope):
                block.readers = self._offer(block, "".join(block.released), block.readers)

    def _joined_with(self, event: Delta | Text | Thinking) -> list[_Block]:
        """The blocks whose deltas a reader joins into one string, and which must so leave in order."""
        return [block for block in self._blocks if _key_of(block.envelope) == _key_of(event)]

    def _advance(self, block: _Block) -> None:
        row = self._joined_with(block.envelope)
        is_next = not any(x.masker.is_holding or x.fed < len(x.written) for x in row[: row.index(block)])
        if is_next and block.has_seen.isdisjoint(self._expected):
            text, block.fed = "".join(block.written[block.fed :]), len(block.written)
            self._release(block, block.masker.feed(text))
            if block.is_whole:
                self._release(block, block.masker.end())

    def _settle(self, event: Text | Thinking, stored: str) -> None:
        """Releases the rest of the event's block. Any block before that one will never be stored."""
        row = self._joined_with(event)
        for at, block in enumerate(row):
            if block.is_stored_as(event):
                self._blocks = [other for other in self._blocks if other not in row[: at + 1]]
                for key in block.has_seen:  # What has not come by now never will.
                    self._expected.pop(key, None)
                # They differ if words that had left turned out to be a secret.
                released = "".join(block.released)
                if stored.startswith(released):
                    self._release(block, stored[len(released) :])
                if not row[at + 1 :]:  # or else a reader would get the next block without its start
                    for reader in self._readers:
                        reader.void_words.note_stored(_key_of(event))
                return

    def _release(self, block: _Block, masked: str) -> None:
        block.released.append(masked)
        block.readers = self._offer(block, masked, [r for r in block.readers if r in self._readers])

    def _offer(self, block: _Block, masked: str, readers: list[Reader]) -> list[Reader]:
        if not (masked and readers):
            return readers
        block.has_left = True
        line = self._renderer.delta(replace(block.envelope, text=masked))
        self._journal.changed.notify()  # it is what the readers wait on

        def line_for(reader: Reader) -> bytes:
            new = reader.void_words.new_part(_key_of(block.envelope), masked)
            if new == masked:
                return line
            return self._renderer.delta(replace(block.envelope, text=new, retry_text=masked))

        return [reader for reader in readers if reader.offer(self._journal.last_seq, line_for(reader))]
