"""Cuts a stream of bytes into lines."""

from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from typing import TypeVar

MAX_LINE_BYTES = 128 * 1024 * 1024
# Decoding, parsing and encoding each run faster on much at a time, while their code stays in the cache.
READ_BYTES = 1024 * 1024
# How much is kept from before the place of a read, to know a file again or to see how a line began.
EDGE_BYTES = 4096
# A record that has a stop reason was written after its whole message had arrived, so any other records
# of that message follow within a flush or two. After this much quiet, none will.
HOLD_SECONDS = 0.5

# A line, several whole lines in a view, or the length of a line that is past the limit.
Run = bytes | memoryview | int
T = TypeVar("T")


class Lines:
    """Holds a partial line until its newline. A line past the limit comes out as its length alone."""

    def __init__(self) -> None:
        self._partial = BytesIO()
        self.partial_bytes = 0

    def runs(self, chunk: bytes) -> list[Run]:
        """The whole lines after the first stay together, which spares cutting and copying."""
        view = memoryview(chunk)
        first_end = chunk.find(b"\n") + 1
        last_end = chunk.rfind(b"\n") + 1
        runs: list[Run] = []
        if first_end:
            self._hold(view[:first_end])
            runs += self.finish()
        if first_end < last_end:
            runs.append(view[first_end:last_end])
        self._hold(view[last_end:])
        return runs

    def finish(self) -> list[bytes | int]:
        """Gives up waiting for the newline."""
        size = self.partial_bytes
        line = self._partial.getvalue()
        self._partial = BytesIO()
        self.partial_bytes = 0
        if size > MAX_LINE_BYTES:
            return [size]
        return [line] if line else []

    def _hold(self, piece: bytes | memoryview) -> None:
        self.partial_bytes += len(piece)
        if self.partial_bytes <= MAX_LINE_BYTES:
            self._partial.write(piece)
        else:
            self._partial = BytesIO()


def lines_of(runs: Iterable[Run]) -> list[bytes | int]:
    lines: list[bytes | int] = []
    for run in runs:  # `readlines` finds newlines several times faster than `split`.
        lines += BytesIO(run).readlines() if isinstance(run, memoryview) else [run]
    return lines


def decode_runs(
    runs: Iterable[Run], decode: Callable[[bytes | memoryview], T]
) -> Iterator[tuple[Run, T | None]]:
    """Each run with its values. A run that `decode` refuses is cut up, and a refused line has None."""
    for run in runs:
        try:
            values = None if isinstance(run, int) else decode(run)
        except (ValueError, RecursionError):
            values = None
        if values is None and isinstance(run, memoryview):
            yield from decode_runs(lines_of([run]), decode)
        else:
            yield run, values
