"""The people who are attached, and the screen output that is on its way to each."""

import contextlib
import re
from collections.abc import Callable, Iterator

import anyio

from wrapper.base.wakeup import Wakeup
from wrapper.session.refusal import Conflict

MAX_VIEWERS = 8
# A dropped `kubectl exec` leaves its terminal open with nobody at it, and only silence gives that away.
IDLE_SECONDS = 120.0
MAX_WAITING_CHUNKS = 1024
# The two ways to ask a terminal for unambiguous keys, kitty's and xterm's, each turned on or off.
_KEY_PROTOCOL = re.compile(rb"(\x1b\[[<>]\d*u)|(\x1b\[>4(?:;\d)?m)")


class Viewer:
    def __init__(self, terminal: str) -> None:
        self.terminal = terminal  # the name that its keys come under
        self.active_at = anyio.current_time()
        self.is_idle = False
        self.inlet, self.output = anyio.create_memory_object_stream[bytes](MAX_WAITING_CHUNKS)


class Viewers:
    """True while any terminal is attached. `attended` tells whether a person is likely to be at one."""

    def __init__(self, on_change: Callable[[bool], None]) -> None:
        self._viewers: list[Viewer] = []
        self._on_change = on_change
        self._woken = Wakeup()
        self._kitty_keys = b""
        self._xterm_keys = b""

    def __bool__(self) -> bool:
        return bool(self._viewers)

    @property
    def attended(self) -> bool:
        return any(not viewer.is_idle for viewer in self._viewers)

    @contextlib.contextmanager
    def join(self, terminal: str = "", *, may_displace: bool = True) -> Iterator[Viewer]:
        """Its output ends with the session, when it falls too far behind, or when it is displaced."""
        if len(self._viewers) >= MAX_VIEWERS:
            longest_idle = min(self._viewers, key=lambda viewer: viewer.active_at)
            if not (may_displace and longest_idle.is_idle):
                raise Conflict(f"{MAX_VIEWERS} other terminals are attached")
            self._drop(longest_idle)
        viewer = Viewer(terminal)
        self._viewers.append(viewer)
        self._on_change(True)
        try:
            yield viewer
        finally:
            self._drop(viewer)
            viewer.output.close()

    async def watch_for_idleness(self, viewer: Viewer) -> None:
        """Runs beside each viewer, until it is cancelled."""
        while True:
            while anyio.current_time() < viewer.active_at + IDLE_SECONDS:
                await anyio.sleep_until(viewer.active_at + IDLE_SECONDS)
            viewer.is_idle = True
            self._on_change(self.attended)
            await self._woken.until(lambda: not viewer.is_idle)

    def note_activity(self, terminal: str) -> None:
        was_attended = self.attended
        for viewer in self._viewers:
            if viewer.terminal == terminal:
                viewer.active_at = anyio.current_time()
                viewer.is_idle = False
        self._woken.notify()
        if self.attended and not was_attended:
            self._on_change(True)

    @property
    def key_protocol(self) -> bytes:
        """What claude last asked of the keyboard. A terminal that joins later has not heard it."""
        return self._kitty_keys + self._xterm_keys

    def show(self, chunk: bytes) -> bool:
        for kitty, xterm in _KEY_PROTOCOL.findall(chunk):
            self._kitty_keys = kitty or self._kitty_keys
            self._xterm_keys = xterm or self._xterm_keys
        for viewer in list(self._viewers):
            try:
                viewer.inlet.send_nowait(chunk)
            except anyio.WouldBlock:
                self._drop(viewer)
        return bool(self)

    def close(self) -> None:
        for viewer in list(self._viewers):
            self._drop(viewer)

    def _drop(self, viewer: Viewer) -> None:
        if viewer in self._viewers:
            self._viewers.remove(viewer)
            viewer.inlet.close()
            self._on_change(self.attended)
