"""The person's own terminal: lent to claude, and always given back as it was."""

import contextlib
import os
import select
import termios
import time
import tty
from typing import Self

import anyio

from wrapper.terminal.child import COLUMNS, ROWS
from wrapper.terminal.screen import Screen

ALTERNATE_SCREEN = 1049
SAVE_TITLE, RESTORE_TITLE = b"\x1b[22;0t", b"\x1b[23;0t"
PLAIN_KEYS = b"\x1b[<99u\x1b[>4m\x1b>"  # kitty's protocol, xterm's, and the keypad
# Ends any unfinished sequence, then resets colours, links, the character set, margins and the cursor's shape.
PLAIN_TEXT = b"\x18\x1b[0m\x1b]8;;\x1b\\\x1b(B\x0f\x1b[0 q"
WHOLE_SCREEN = b"\x1b7\x1b[r\x1b8"
ON_BY_DEFAULT = (7, 25)  # line wrap and the cursor
GIVE_BACK_SECONDS = 1.0


class Console:
    """Raw while it is entered. It never blocks, so a stalled terminal cannot stall a session."""

    def __init__(self) -> None:
        self._screen = Screen(ROWS, COLUMNS)  # only for the modes that have been set
        self._writing = anyio.Lock(fast_acquire=True)

    def __enter__(self) -> Self:
        self._attributes = termios.tcgetattr(0)
        self._blocking = {fd: os.get_blocking(fd) for fd in (0, 1)}
        os.write(1, SAVE_TITLE)
        tty.setraw(0, termios.TCSANOW)
        for fd in self._blocking:
            os.set_blocking(fd, False)
        return self

    def __exit__(self, *_: object) -> None:
        rest, deadline = self._undoing() + RESTORE_TITLE, time.monotonic() + GIVE_BACK_SECONDS
        with contextlib.suppress(OSError):  # the terminal has gone
            while rest and select.select([], [1], [], max(deadline - time.monotonic(), 0))[1]:
                rest = rest[os.write(1, rest) :]
        for fd, blocking in self._blocking.items():
            os.set_blocking(fd, blocking)
        with contextlib.suppress(termios.error):
            termios.tcflush(0, termios.TCIFLUSH)  # mouse reports must not reach the shell
            termios.tcsetattr(0, termios.TCSANOW, self._attributes)

    @property
    def size(self) -> tuple[int, int]:
        try:
            columns, rows = os.get_terminal_size(1)
        except OSError:
            columns = rows = 0
        return rows or ROWS, columns or COLUMNS

    @property
    def is_taken(self) -> bool:
        """Whether claude has drawn here yet."""
        return self._screen.takes_pastes

    async def write(self, data: bytes) -> None:
        async with self._writing:
            self._screen.feed(data)
            while data:
                try:
                    data = data[os.write(1, data) :]
                except BlockingIOError:
                    await anyio.wait_writable(1)
                except OSError:
                    return  # `read_input` reports that the terminal has gone

    async def reset(self) -> None:
        if self._screen.modes:
            await self.write(self._undoing())

    def _undoing(self) -> bytes:
        modes = dict(self._screen.modes)
        # Leaving the alternate screen moves the cursor even when it is not in use. Each screen has its keys.
        leave = b"\x1b[?1049l" + PLAIN_KEYS if modes.pop(ALTERNATE_SCREEN, False) else b"\r\n\x1b[J"
        resets = [
            b"\x1b[?%d%b" % (mode, b"l" if on else b"h")
            for mode, on in modes.items()
            if on != (mode in ON_BY_DEFAULT)
        ]
        return b"".join([PLAIN_TEXT, WHOLE_SCREEN, PLAIN_KEYS, *resets, leave])


async def read_input() -> bytes:
    """Returns b"" when the terminal has gone."""
    while True:
        await anyio.wait_readable(0)
        try:
            return os.read(0, 65536)
        except BlockingIOError:
            continue
        except OSError:
            return b""
