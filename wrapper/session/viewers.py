"""The people who are attached, and the screen output that is on its way to each."""

import contextlib
from collections.abc import Callable, Iterator

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream

from wrapper.session.refusal import Conflict

MAX_VIEWERS = 8
MAX_WAITING_CHUNKS = 1024


class Viewers:
    def __init__(self, on_change: Callable[[bool], None]) -> None:
        self._streams: set[MemoryObjectSendStream[bytes]] = set()
        self._on_change = on_change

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

    def show(self, chunk: bytes) -> bool:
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
