"""Cuts a stream of bytes into lines."""

from io import BytesIO

MAX_LINE_BYTES = 128 * 1024 * 1024
# Large enough to hide the cost of a call, small enough to stay in the processor's cache.
READ_BYTES = 256 * 1024
# How much is kept from before the place of a read, to know a file again or to see how a line began.
EDGE_BYTES = 4096
# A record that has a stop reason was written after its whole message had arrived, so any other records
# of that message follow within a flush or two. After this much quiet, none will.
HOLD_SECONDS = 0.5


class Lines:
    """Holds a partial line until its newline. A line past the limit comes out as its length alone."""

    def __init__(self) -> None:
        self._partial = BytesIO()
        self.partial_bytes = 0

    def feed(self, chunk: bytes) -> list[bytes | int]:
        # This finds newlines several times faster than `split`.
        pieces = BytesIO(chunk).readlines()
        rest = b"" if chunk.endswith(b"\n") or not pieces else pieces.pop()
        lines: list[bytes | int] = [*pieces]
        if pieces and self.partial_bytes:
            self._hold(pieces[0])
            lines[:1] = self.finish()
        self._hold(rest)
        return lines

    def finish(self) -> list[bytes | int]:
        """Gives up waiting for the newline."""
        size, line = self.partial_bytes, self._partial.getvalue()
        self._partial, self.partial_bytes = BytesIO(), 0
        return [line or size] if size else []

    def _hold(self, piece: bytes) -> None:
        self.partial_bytes += len(piece)
        if self.partial_bytes <= MAX_LINE_BYTES:
            self._partial.write(piece)
        else:
            self._partial = BytesIO()
