"""The transport to a session's Unix socket.

It frames HTTP itself: only ccw's own server is at the other end, and importing http.client or h11 would add
up to a fifth to the time of `ls`.
"""

import contextlib
import io
import os
import socket
import threading
from collections.abc import Iterator, Mapping

from wrapper.base.errors import CcwError
from wrapper.client.errors import BadRequest, Gone, Unresponsive
from wrapper.client.transport.interface import Answer
from wrapper.store.folder import SessionDir

READ_BYTES = 65536


class UnixSocket:
    def __init__(self, where: SessionDir, patience: float = 10) -> None:
        self.name = where.name
        self._where = where
        self._patience = patience

    def send(self, method: str, path: str, body: bytes = b"", headers: Mapping[str, str] = {}) -> Answer:
        where = self._where
        with contextlib.ExitStack() as undo, _translated(where):
            line = undo.enter_context(socket.socket(socket.AF_UNIX))
            line.settimeout(self._patience)
            # A long state path puts the socket in /tmp, where another user could have been first.
            if where.socket.lstat().st_uid != where.path.stat().st_uid:
                raise Gone(f"{self.name} is not running, and {where.socket} is another user's")
            line.connect(os.fspath(where.socket))
            # A refusal can come before the whole body has been taken, and is still there to read.
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                line.sendall(_head(method, path, {**headers, "Content-Length": str(len(body))}) + body)
            answer = _Answer(where, line, undo.enter_context(line.makefile("rb")))
            undo.pop_all()
            return answer


def _head(method: str, path: str, headers: Mapping[str, str]) -> bytes:
    lines = [
        f"{method} {path} HTTP/1.1",
        "Host: ccw",
        *(f"{name}: {value}" for name, value in headers.items()),
    ]
    if " " in path or not all(line.isascii() and line.isprintable() for line in lines):
        raise BadRequest("a path or a header can hold only printable ASCII")
    return "\r\n".join([*lines, "", ""]).encode()


class _Answer:
    def __init__(self, where: SessionDir, line: socket.socket, incoming: io.BufferedReader) -> None:
        self._where, self._line, self._incoming = where, line, incoming
        self._reading = threading.Lock()
        self.status = int(self._next_line().split()[1])
        fields = (field.partition(":") for field in iter(self._next_line, ""))
        headers = {name.lower(): value.strip() for name, _, value in fields}
        self.media_type = headers.get("content-type", "")
        self._more_chunks = headers.get("transfer-encoding") == "chunked"
        # Of the body or its present chunk. None when the body lasts until the connection closes.
        self._left = int(headers["content-length"]) if "content-length" in headers else None
        if self.status == 204:
            self._left = 0
        if self._left is None:
            line.settimeout(None)

    def read(self) -> bytes:
        with self._reading, _translated(self._where):
            if self._more_chunks and not self._left:
                # The line break that ends a chunk comes before the next one's size.
                self._left = int(self._next_line() or self._next_line(), 16)
                self._more_chunks = self._left > 0
            if self._left is None:
                return self._incoming.read1(READ_BYTES)
            if not self._left:
                return b""
            if not (data := self._incoming.read1(min(self._left, READ_BYTES))):
                raise ConnectionResetError
            self._left -= len(data)
            return data

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_RDWR)
        with self._reading:
            self._incoming.close()
        self._line.close()

    def _next_line(self) -> str:
        if not (line := self._incoming.readline(READ_BYTES)).endswith(b"\n"):
            raise ConnectionResetError
        return line.decode("latin-1").strip()


@contextlib.contextmanager
def _translated(where: SessionDir) -> Iterator[None]:
    try:
        yield
    except (TimeoutError, BlockingIOError):  # the second when its backlog is full
        pid = where.read_card().get("pid", "unknown")
        raise Unresponsive(f"{where.name} does not answer; its process id is {pid}") from None
    except (FileNotFoundError, ConnectionRefusedError):
        raise Gone(f"{where.name} is not running") from None
    except (ConnectionError, ValueError, IndexError):  # the last two when it is not HTTP, or was closed here
        raise Gone(f"{where.name} ended abruptly") from None
    except OSError as error:
        raise CcwError(f"cannot reach {where.name}: {error.strerror}") from None
