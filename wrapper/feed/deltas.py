"""Live words: text and thinking while they are written. They are masked, and never stored."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec.structs import replace

from wrapper.feed.renderer import Renderer
from wrapper.protocol.events import Delta, Event, Text, Thinking, TurnEnd
from wrapper.store.journal import Journal

if TYPE_CHECKING:
    from wrapper.redact.stream import StreamMasker

MAX_WAITING_BYTES = 1024 * 1024  # for each reader
MAX_OPEN_BLOCKS = 256


class Reader:
    """The deltas that one reader has yet to take, each with the seq of the event that it follows."""

    def __init__(self) -> None:
        self.waiting: deque[tuple[int, bytes]] = deque()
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


@dataclass
class _Block:
    envelope: Delta
    masker: "StreamMasker"
    # A reader that has missed a delta gets no more of this block, so that it never sees words with a hole.
    readers: list[Reader]
    written: list[str] = field(default_factory=list)
    released: list[str] = field(default_factory=list)


class Deltas:
    """Each agent, named by its id or by "" for the main one, writes one block at a time."""

    def __init__(self, renderer: Renderer, journal: Journal) -> None:
        self.on_readers_changed: Callable[[], None] = lambda: None
        self._renderer = renderer
        self._journal = journal
        self._readers: list[Reader] = []
        self._blocks: dict[str, _Block] = {}

    @property
    def are_wanted(self) -> bool:
        return bool(self._readers) and self._renderer.allows_deltas

    @contextlib.contextmanager
    def reader(self) -> Iterator[Reader]:
        """One that comes in the middle of a block first gets what it has missed of it."""
        self._readers.append(reader := Reader())
        for block in self._blocks.values():
            block.readers += self._offer(block, "".join(block.released), [reader])
        self.on_readers_changed()
        try:
            yield reader
        finally:
            self._readers.remove(reader)
            self.on_readers_changed()

    def begin(self, envelope: Delta) -> None:
        agent_id = envelope.agent_id or ""
        self.abandon(agent_id)
        if len(self._blocks) >= MAX_OPEN_BLOCKS:
            self.abandon(next(iter(self._blocks)))
        if self._renderer.allows_deltas:
            self._blocks[agent_id] = _Block(envelope, self._renderer.masker(), [*self._readers])

    def write(self, agent_id: str, text: str) -> None:
        if block := self._blocks.get(agent_id):
            block.written.append(text)
            self._release(block, block.masker.feed(text))

    def finish(self, agent_id: str) -> None:
        if block := self._blocks.pop(agent_id, None):
            self._release(block, block.masker.finish())

    def abandon(self, agent_id: str) -> None:
        """What was held back is dropped: it could be the start of a secret that never arrived whole."""
        self._blocks.pop(agent_id, None)

    def abandon_all(self) -> None:
        self._blocks.clear()

    def before(self, events: Sequence[Event]) -> None:
        """A block's last words leave before the event that stores it, and none after their turn's end."""
        for event in events if self._blocks else ():
            if isinstance(event, TurnEnd):
                self._blocks = {k: b for k, b in self._blocks.items() if b.envelope.turn_id != event.turn_id}
            elif isinstance(event, Text | Thinking) and (block := self._blocks.get(event.agent_id or "")):
                is_same_kind = event.stream_type == block.envelope.stream_type
                if is_same_kind and event.text.strip() == "".join(block.written).strip():
                    self.finish(event.agent_id or "")

    def _release(self, block: _Block, masked: str) -> None:
        block.released.append(masked)
        block.readers = self._offer(block, masked, [r for r in block.readers if r in self._readers])

    def _offer(self, block: _Block, masked: str, readers: list[Reader]) -> list[Reader]:
        if not (masked and readers):
            return readers
        line = self._renderer.delta(replace(block.envelope, text=masked))
        self._journal.changed.notify()  # it is what the readers wait on
        return [reader for reader in readers if reader.offer(self._journal.last_seq, line)]
