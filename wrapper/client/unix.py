"""The transport to a session's Unix socket. It uses http.client, as httpx takes too long to import."""

import contextlib
import http.client
import os
import socket
import threading
from collections.abc import Iterator, Mapping

from wrapper.base.errors import CcwError
from wrapper.client.errors import Gone, Unresponsive
from wrapper.client.transport import Answer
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
            connection = http.client.HTTPConnection("ccw")
            connection.sock = line
            connection.request(method, path, body or None, headers)
            response = undo.enter_context(connection.getresponse())
            if response.length is None:
                line.settimeout(None)
            undo.pop_all()
            return _Answer(where, line, response)


class _Answer:
    def __init__(self, where: SessionDir, line: socket.socket, response: http.client.HTTPResponse) -> None:
        self.status, self.media_type = response.status, response.getheader("content-type", "")
        self._where = where
        self._line = line
        self._response = response
        self._reading = threading.Lock()

    def read(self) -> bytes:
        with self._reading, _translated(self._where):
            return self._response.read1(READ_BYTES)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_RDWR)
        with self._reading:
            self._response.close()
        self._line.close()


@contextlib.contextmanager
def _translated(where: SessionDir) -> Iterator[None]:
    try:
        yield
    except (TimeoutError, BlockingIOError):  # the second when its backlog is full
        pid = where.read_card().get("pid", "unknown")
        raise Unresponsive(f"{where.name} does not answer; its process id is {pid}") from None
    except (FileNotFoundError, ConnectionRefusedError):
        raise Gone(f"{where.name} is not running") from None
    except (ConnectionError, http.client.HTTPException):
        raise Gone(f"{where.name} ended abruptly") from None
    except OSError as error:
        raise CcwError(f"cannot reach {where.name}: {error.strerror}") from None
