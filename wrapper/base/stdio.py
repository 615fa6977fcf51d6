"""The one blocking write to stdout, for commands and for the feed's thread."""

import os
import select


def write_all(data: bytes) -> None:
    """Unbuffered, since Python would try a failed buffer again at exit, and complain."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(1, rest) :]
        except BlockingIOError:  # another process made the pipe non-blocking
            select.select([], [1], [])
