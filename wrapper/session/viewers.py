"""The people who are attached, and the screen output that is on its way to each."""

import contextlib
import re
from collections.abc import Callable, Iterator

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream

from wrapper.session.refusal import Conflict

MAX_VIEWERS = 8
MAX_WAITING_CHUNKS = 1024
# The two ways to ask a terminal for unambiguous keys, kitty's and xterm's, each turned on or off.
_KEY_PROTOCOL = re.compile(rb"(\x1b\[[<>]\d*u)|(\x1b\[>4(?:;\d)?m)")


class Viewers:
    def __init__(self, on_change: Callable[[bool], None]) -> None:
        self._streams: set[MemoryObjectSendStream[bytes]] = set()
        self._on_change = on_change
        self._kitty_keys = self._xterm_keys = b""

    def __bool__(self) -> bool:
        return bool(self._streams)

    @contextlib.contextmanager
    def join(self) -> Iterator[MemoryObjectReceiveStream[bytes]]:
        """The stream ends when the session does, or when its reader falls too far behind."""
        if len(self._streams) >= MAX_VIEWERS:
            raise Conflict(f"{MAX_VIEWERS} terminals are attached already")
        send, receive = anyio.create_memory_object_stream[bytes](MAX_WAITING_CHUNKS)
        self._streams.add(send)
        self._on_change(True)
        try:
            yield receive
        finally:
            self._drop(send)
            receive.close()

    @property
    def key_protocol(self) -> bytes:
        """What claude last asked of the keyboard. A terminal that joins later has not heard it."""
        return self._kitty_keys + self._xterm_keys

    def show(self, chunk: bytes) -> bool:
        for kitty, xterm in _KEY_PROTOCOL.findall(chunk):
            self._kitty_keys, self._xterm_keys = kitty or self._kitty_keys, xterm or self._xterm_keys
        for stream in list(self._streams):
            try:
                stream.send_nowait(chunk)
            except anyio.WouldBlock:
                self._drop(stream)
        return bool(self)

    def close(self) -> None:
        for stream in list(self._streams):
            self._drop(stream)

    def _drop(self, stream: MemoryObjectSendStream[bytes]) -> None:
        if stream in self._streams:
            self._streams.remove(stream)
            stream.close()
            self._on_change(bool(self))
