"""What a terminal would show. pyte is slow, so output is only kept, and drawn when someone asks."""

import functools
import re

KEPT_BYTES = 256 * 1024
CLEAR = b"\x1b[2J"
_MODE = re.compile(rb"\x1b\[\?([\d;]{1,40})([hl])")
_UNFINISHED = re.compile(rb"\x1b(?:\[[?>]?[\d;]{0,40})?\Z")
# Keyboard and version requests, which pyte would print as text or take for colours.
_FOREIGN = re.compile(rb"\x1b\[[<>=][\d;]*[a-zA-Z]|\x1b\[\?[\d;]*(?:[mnu]|\$p)")
_WHO_ARE_YOU = re.compile(rb"\x1b\[0?c")
BRACKETED_PASTE = 2004
MAX_MODES = 64


class Screen:
    def __init__(self, rows: int, columns: int) -> None:
        self.size = (rows, columns)
        self.modes: dict[int, bool] = {}  # the DEC private modes that the program has set or reset
        self.pastes_enabled = 0  # rises each time the program takes the keyboard
        self.output = bytearray()  # the latest, since the screen was cleared
        self._unfinished = b""

    def feed(self, chunk: bytes) -> bytes:
        """Returns what a terminal would answer."""
        self.output += chunk
        del self.output[: max(self.output.rfind(CLEAR, -len(chunk)), len(self.output) - KEPT_BYTES, 0)]
        data = self._unfinished + chunk
        cut = _UNFINISHED.search(data[-48:])
        self._unfinished = cut[0] if cut else b""
        for numbers, setting in _MODE.findall(data):
            for mode in map(int, filter(None, numbers.split(b";"))):
                if mode in self.modes or len(self.modes) < MAX_MODES:
                    self.modes[mode] = setting == b"h"
                self.pastes_enabled += mode == BRACKETED_PASTE and setting == b"h"
        # A program that gets no answer to this waits for one before it hands over to an editor.
        return b"\x1b[?62c" * len(_WHO_ARE_YOU.findall(data))

    @property
    def takes_pastes(self) -> bool:
        return self.modes.get(BRACKETED_PASTE, False)

    def text(self) -> str:
        return _drawn(bytes(self.output), *self.size)


@functools.lru_cache(maxsize=1)  # a screen at rest is asked for again and again
def _drawn(output: bytes, rows: int, columns: int) -> str:
    import pyte

    screen = pyte.Screen(columns, rows)
    pyte.ByteStream(screen).feed(_FOREIGN.sub(b"", output))
    return "\n".join(line.rstrip() for line in screen.display if line.strip())
