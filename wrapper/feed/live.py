"""The running session's feed. Events go to the journal first, and each sink reads them from there.

So a slow reader holds up nobody, and a `seq` that has been seen is never given to another event.
"""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence

import msgspec

from wrapper.feed.deltas import Deltas, Reader
from wrapper.feed.outputs import Outputs
from wrapper.feed.renderer import Renderer
from wrapper.feed.running_tasks import RunningTasks
from wrapper.protocol.events import Event
from wrapper.store.history import Chunk
from wrapper.store.journal import Journal


class Feed:
    def __init__(self, renderer: Renderer, journal: Journal) -> None:
        self.renderer = renderer
        self.journal = journal
        self.deltas = Deltas(renderer, journal)
        self.outputs = Outputs(renderer, journal)
        self.closed = False
        self._running_tasks = RunningTasks()
        # These see each event before the policy and the masks do, so they may pass none on.
        self.counters: list[Callable[[Sequence[Event]], None]] = []
        renderer.last_seq = journal.newest_seq

    @property
    def last_seq(self) -> int:
        return self.journal.last_seq

    def emit(self, events: Sequence[Event], positions: Mapping[str, object] = {}) -> None:
        """Stores the events, the positions, and whatever was put in the journal before, as one."""
        self._running_tasks.take(events)
        for count in self.counters:
            count(events)
        lines = self.renderer.render(events)
        self.deltas.before(events, lines)
        if lines:
            self.journal.add_events(Chunk(self.journal.newest_seq + 1, self.renderer.last_seq, lines))
        self.journal.put_positions({path: msgspec.json.encode(at) for path, at in positions.items()})
        self.journal.commit()

    @contextlib.contextmanager
    def live(self, *, deltas: bool, output: bool) -> Iterator[Reader]:
        """A reader of what is never stored: live words, the output of running commands, or both."""
        with contextlib.ExitStack() as joined:
            reader = joined.enter_context(self.deltas.reader()) if deltas else Reader()
            if output:
                joined.enter_context(self.outputs.sent_to(reader))
            yield reader

    async def room(self) -> None:
        """Waits while stdout is too far behind. The transcript keeps the events meanwhile."""
        await self.journal.changed.until(self.journal.has_room)

    def end_streams(self) -> None:
        self.closed = True
        self.journal.changed.notify()
