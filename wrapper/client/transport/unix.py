"""The transport to a session's Unix socket.

It uses http.client, which loads in a fifth of the time that httpx takes. Every local command pays for that.
"""

import contextlib
import http.client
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
        with contextlib.ExitStack() as undo, _translated(self._where):
            line = undo.enter_context(socket.socket(socket.AF_UNIX))
            self._connect(line)
            connection = http.client.HTTPConnection("ccw")
            connection.sock = line
            try:
                connection.request(method, path, body, dict(headers))
            except (http.client.InvalidURL, ValueError):
                raise BadRequest("a path or a header can hold only printable ASCII") from None
            except (BrokenPipeError, ConnectionResetError):
                pass  # A refusal can come before the whole body has been taken, and is still there to read.
            # `getresponse` may close the socket, which `_Answer.close` needs in order to end a read.
            response = undo.enter_context(http.client.HTTPResponse(line, method=method))
            response.begin()
            answer = _Answer(self._where, line, response)
            undo.pop_all()
            return answer

    def _connect(self, line: socket.socket) -> None:
        where = self._where
        # A long state path puts the socket in /tmp, where another user could have been first.
        if where.socket.lstat().st_uid != where.path.stat().st_uid:
            raise Gone(f"{self.name} is not running, and {where.socket} is another user's")
        line.settimeout(self._patience)
        line.connect(os.fspath(where.socket))


class _Answer:
    def __init__(self, where: SessionDir, line: socket.socket, response: http.client.HTTPResponse) -> None:
        self.status = response.status
        self.media_type = response.getheader("content-type", "")
        self._where = where
        self._line = line
        self._response = response
        self._reading = threading.Lock()
        if response.length is None:
            line.settimeout(None)  # a stream may be quiet for as long as it likes

    def read(self) -> bytes:
        with self._reading, _translated(self._where):
            data = self._response.read1(READ_BYTES)
            if not data and self._response.length:  # `read1` does not report a body that was cut short
                raise http.client.IncompleteRead(data)
            return data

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
