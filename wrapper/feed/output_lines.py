"""Turns what a running command has printed into masked lines, at a bounded rate.

Reading and masking block, so a session does both in a thread.
"""

import os
from typing import NamedTuple, Protocol

from wrapper.redact import Redactor
from wrapper.redact.live_output import OutputMasker

# What stood before is searched too, since it can show that the new text is a secret. A key fits in it.
LEAD_BYTES = 16 * 1024
# What is stored is made rarely and kept long, so far more is searched for it.
STORED_LEAD_BYTES = 1024 * 1024
BURST_BYTES = 64 * 1024
BYTES_PER_SECOND = 16 * 1024
TAIL_BYTES = 2048  # What is shown after a skip, and of a line that does not end.
READ_SECONDS = 0.04  # between two looks
STILL_SECONDS = 0.4
# A progress bar may never be still.
RESTLESS_SECONDS = 1.0
LAST_LINES = 10


class Printed(Protocol):
    """All that a command has printed. Its start may no longer be kept."""

    def size(self) -> int: ...

    def read(self, start: int, end: int) -> bytes:
        """Empty unless all of these bytes are to be had."""


class PrintedToFile(NamedTuple):
    descriptor: int

    def size(self) -> int:
        return os.fstat(self.descriptor).st_size

    def read(self, start: int, end: int) -> bytes:
        try:
            data = os.pread(self.descriptor, end - start, start)
        except OSError:  # A preview is not worth a failure.
            return b""
        return data if len(data) == end - start else b""


class UnmaskedOutput(NamedTuple):
    """Not yet masked."""

    lead: bytes
    new: bytes
    skipped_bytes: int


class MaskedLines(NamedTuple):
    text: str  # It is masked, and each line has its line break.
    skipped_bytes: int = 0
    is_unfinished: bool = False  # The last line goes on, and the next text begins with it again.


class OutputLines:
    """One reading of one command's output: `take` a piece, and then `mask` it."""

    def __init__(
        self, printed: Printed, redactor: Redactor, command: str, bytes_per_second: int = BYTES_PER_SECOND
    ) -> None:
        self._printed = printed
        self._masker = OutputMasker(redactor, command)
        self._rate = bytes_per_second
        self._allowance = float(BURST_BYTES)
        self._looked_at = 0.0
        self._size = 0
        self._grew_at = 0.0
        self._line_start = 0  # of the first line that has not been shown whole
        self._shown_to = 0
        self._waiting_since: float | None = None  # of the bytes after `_shown_to`

    def take(self, now: float, *, is_last: bool = False) -> UnmaskedOutput | None:
        """What is new, if it is due."""
        self._look(now)
        if self._waiting_since is None or (self._allowance < TAIL_BYTES and not is_last):
            return None
        start = max(self._line_start, self._shown_to - TAIL_BYTES)
        is_too_much = self._size - start > max(self._allowance, TAIL_BYTES)
        if is_too_much:
            start = self._size - TAIL_BYTES
        lead, new = _read(self._printed, start, self._size)
        if is_too_much:
            lead, new = _from_next_line(lead, new)
            start = self._size - len(new)
        is_still = now - self._grew_at >= STILL_SECONDS
        if not (is_last or is_still or is_too_much or now - self._waiting_since >= RESTLESS_SECONDS):
            new = new[: new.rfind(b"\n") + 1]
        if not new:
            return None
        piece = UnmaskedOutput(lead, new, skipped_bytes=max(start - self._shown_to, 0))
        self._allowance -= len(new)
        self._shown_to = start + len(new)
        self._line_start = start + new.rfind(b"\n") + 1
        self._waiting_since = now if self._shown_to < self._size else None
        return piece

    def mask(self, piece: UnmaskedOutput) -> MaskedLines:
        return _masked(piece, self._masker)

    def _look(self, now: float) -> None:
        self._allowance = min(self._allowance + (now - self._looked_at) * self._rate, BURST_BYTES)
        self._looked_at = now
        size = self._printed.size()
        if size < self._size:  # `echo > /dev/stderr` empties the file.
            self._line_start = self._shown_to = 0
            self._waiting_since = None
        if size != self._size:
            self._size = size
            self._grew_at = now
            if self._waiting_since is None and size:
                self._waiting_since = now


def last_piece(printed: Printed) -> UnmaskedOutput:
    """The end of the output. It does not depend on any other reading, so it may be stored."""
    size = printed.size()
    start = max(size - TAIL_BYTES, 0)
    lead, new = _read(printed, start, size, STORED_LEAD_BYTES)
    if not new:  # Less than that is kept of a pipe.
        lead, new = _read(printed, start, size, BURST_BYTES)
    if lead:
        lead, new = _from_next_line(lead, new)
    return UnmaskedOutput(lead, new, skipped_bytes=size - len(new))


def last_lines(piece: UnmaskedOutput, redactor: Redactor, command: str) -> str:
    lines = _masked(piece, OutputMasker(redactor, command))
    return "\n".join(lines.text.rstrip("\n").split("\n")[-LAST_LINES:])


def skip_note(skipped_bytes: int) -> str:
    return f"[{skipped_bytes:,} bytes skipped]\n" if skipped_bytes else ""


def _masked(piece: UnmaskedOutput, masker: OutputMasker) -> MaskedLines:
    text = masker.mask(piece.new.decode(errors="replace"), piece.lead.decode(errors="replace"))
    return MaskedLines(_as_shown(text), piece.skipped_bytes, is_unfinished=not piece.new.endswith(b"\n"))


def _read(printed: Printed, start: int, end: int, lead_bytes: int = LEAD_BYTES) -> tuple[bytes, bytes]:
    """What stands before these bytes, and the bytes."""
    lead_bytes = min(start, lead_bytes)
    data = printed.read(start - lead_bytes, end)
    return data[:lead_bytes], data[lead_bytes:]


def _from_next_line(lead: bytes, new: bytes) -> tuple[bytes, bytes]:
    """Moves the rest of a line that was cut into the lead, unless that is the only line."""
    cut = new.find(b"\n", 0, len(new) - 1) + 1
    return lead + new[:cut], new[cut:]


def _as_shown(text: str) -> str:
    """Of a line that is drawn again after each carriage return, only the last drawing is kept."""
    lines = text.removesuffix("\n").split("\n")
    return "".join(line.rstrip("\r").rpartition("\r")[2] + "\n" for line in lines)
