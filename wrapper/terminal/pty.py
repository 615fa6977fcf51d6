"""Reads and writes a child's PTY without blocking."""

import os
from collections.abc import Callable

import anyio

from wrapper.terminal.child import COLUMNS, ROWS, Child
from wrapper.terminal.screen import Screen

READ_BYTES = 65536


class Terminal:
    def __init__(self, child: Child, on_output: Callable[[bytes], bool]) -> None:
        """`on_output` says whether a real terminal got the chunk, and so will answer any query in it."""
        self.child = child
        self.screen = Screen(ROWS, COLUMNS)
        self._on_output = on_output
        self._writing = anyio.Lock(fast_acquire=True)
        self._open = True

    async def drain(self) -> None:
        """Runs until the PTY closes. A child whose output is not read would freeze."""
        while self._open:
            await anyio.wait_readable(self.child.fd)
            if not self._read():
                return

    async def write(self, data: bytes) -> None:
        """Writing to a child that has gone is not an error: its exit is reported on its own."""
        async with self._writing:
            while data and self._open:
                try:
                    data = data[os.write(self.child.fd, data) :]
                except BlockingIOError:
                    try:
                        await anyio.wait_writable(self.child.fd)
                    except anyio.ClosedResourceError:
                        return
                except OSError:
                    return

    def resize(self, rows: int, columns: int) -> None:
        if self._open:
            self.screen.size = (rows, columns)
            self.child.resize(rows, columns)

    def close(self) -> None:
        self._read()  # its last words may say why it exited
        self._open = False
        anyio.notify_closing(self.child.fd)
        self.child.close()

    def _read(self) -> bool:
        try:
            chunk = os.read(self.child.fd, READ_BYTES)
            answer = self.screen.feed(chunk)
            if not self._on_output(chunk) and answer:
                os.write(self.child.fd, answer)
        except BlockingIOError:
            return True
        except OSError:  # Linux reports the end as EIO
            return False
        return bool(chunk)
