"""Carries the lines of running commands to those who read them. They are never stored."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from msgspec import UNSET
from msgspec.structs import replace

from wrapper.feed.deltas import Reader
from wrapper.feed.output_lines import LAST_LINES, TAIL_BYTES, MaskedLines, skip_note
from wrapper.feed.renderer import Renderer
from wrapper.protocol.events import Output
from wrapper.store.journal import Journal


@dataclass
class _Sent:
    """What has left of one command's output."""

    envelope: Output
    last: MaskedLines = MaskedLines("")  # noqa: RUF009
    all_bytes: int = 0
    missed_bytes: dict[Reader, int] = field(default_factory=dict)  # by readers that were too far behind

    def add(self, lines: MaskedLines) -> None:
        kept = self.last.text.split("\n")[:-1]
        if self.last.is_unfinished:
            self.all_bytes -= len(kept.pop().encode()) + 1
        if lines.skipped_bytes:
            kept = []
        self.all_bytes += lines.skipped_bytes + len(lines.text.encode())
        kept = [*kept, *lines.text.split("\n")[:-1]][-LAST_LINES:]
        text = "".join(f"{line[-TAIL_BYTES:]}\n" for line in kept)
        self.last = MaskedLines(text, self.all_bytes - len(text.encode()), lines.is_unfinished)


class Outputs:
    def __init__(self, renderer: Renderer, journal: Journal) -> None:
        self.on_reader: Callable[[], None] = lambda: None
        self._renderer = renderer
        self._journal = journal
        self._readers: list[Reader] = []
        self._sent: dict[str, _Sent] = {}

    @property
    def are_wanted(self) -> bool:
        return bool(self._readers) and self._renderer.allows_deltas

    @contextlib.contextmanager
    def sent_to(self, reader: Reader) -> Iterator[None]:
        """One that comes while a command runs first gets its last lines."""
        self._readers.append(reader)
        for sent in self._sent.values():
            self._offer(sent, sent.last, reader)
        self.on_reader()
        try:
            yield
        finally:
            self._readers.remove(reader)
            for sent in self._sent.values():
                sent.missed_bytes.pop(reader, None)

    def send(self, envelope: Output, lines: MaskedLines) -> None:
        sent = self._sent.setdefault(envelope.tool_use_id, _Sent(envelope))
        sent.envelope = envelope
        sent.add(lines)
        for reader in self._readers:
            self._offer(sent, lines, reader)
        self._journal.changed.notify()

    def forget(self, tool_use_id: str) -> None:
        self._sent.pop(tool_use_id, None)

    def _offer(self, sent: _Sent, lines: MaskedLines, reader: Reader) -> None:
        skipped = lines.skipped_bytes + sent.missed_bytes.pop(reader, 0)
        frame = replace(
            sent.envelope,
            text=skip_note(skipped) + lines.text,
            skipped_bytes=skipped or UNSET,
            unfinished=lines.is_unfinished or UNSET,
        )
        if not reader.offer(self._journal.last_seq, self._renderer.delta(frame)):
            sent.missed_bytes[reader] = skipped + len(lines.text.encode())
