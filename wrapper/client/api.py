"""A session's API, over its Unix socket. It uses http.client, as httpx takes too long to import for `ls`."""

import contextlib
import http.client
import json
import os
import socket
import threading
from collections.abc import Generator, Iterator
from typing import Any

from wrapper.base.errors import CcwError, SettingError
from wrapper.store.folder import SessionDir
from wrapper.text.display import one_line

PATIENCE_SECONDS = 10.0
READ_BYTES = 65536


class Gone(CcwError):
    """Nothing listens on the socket, or the session hung up."""


class Unresponsive(CcwError):
    """The session's process is there, and does not answer."""


class Client:
    def __init__(self, where: SessionDir, patience: float = PATIENCE_SECONDS) -> None:
        self.name = where.name
        self.where = where
        self._patience = patience

    def call(self, method: str, path: str, body: dict[str, Any] | bytes | None = None) -> Any:
        with self.open(method, path, body) as answer:
            return json.loads(b"".join(iter(answer.read, b"")) or b"null")

    def describe(self) -> dict[str, Any]:
        view: dict[str, Any] = self.call("GET", "/v1/session")
        return view

    def events(self, after: int) -> Generator[dict[str, Any], None, None]:
        """Ends when the session does. Raises Gone if it was killed."""
        with self.open("GET", f"/v1/events?after={after}", endless=True) as answer:
            unfinished: list[bytes] = []
            while chunk := answer.read():
                *lines, rest = chunk.split(b"\n")
                for line in lines:
                    whole, unfinished = b"".join([*unfinished, line]), []
                    if whole.startswith(b"data: "):
                        yield json.loads(whole[6:])
                unfinished.append(rest)

    def open(
        self, method: str, path: str, body: dict[str, Any] | bytes | None = None, *, endless: bool = False
    ) -> "Answer":
        """Raises CcwError, with the session's own words, unless the status is a success."""
        data = (
            json.dumps(body, ensure_ascii=False).encode(errors="replace") if isinstance(body, dict) else body
        )
        with contextlib.ExitStack() as undo, _translated(self.where):
            line = undo.enter_context(socket.socket(socket.AF_UNIX))
            line.settimeout(self._patience)
            self._check_owner()
            line.connect(os.fspath(self.where.socket))
            connection = http.client.HTTPConnection("ccw")
            connection.sock = line
            connection.request(method, path, data)
            response = undo.enter_context(connection.getresponse())
            if response.status >= 300:
                kind = SettingError if response.status in (400, 413) else CcwError
                raise kind(f"{self.name}: {one_line(json.load(response)['error'])}")
            if endless:
                line.settimeout(None)
            undo.pop_all()
            return Answer(self.where, line, response)

    def _check_owner(self) -> None:
        # A long state path puts the socket in /tmp, where another user could have been first.
        if self.where.socket.lstat().st_uid != self.where.path.stat().st_uid:
            raise Gone(f"{self.name} is not running, and {self.where.socket} is another user's")


class Answer(contextlib.AbstractContextManager["Answer"]):
    def __init__(self, where: SessionDir, line: socket.socket, response: http.client.HTTPResponse) -> None:
        self._where = where
        self._line = line
        self._response = response
        self._reading = threading.Lock()

    def read(self) -> bytes:
        """What has come so far, or b"" at the end."""
        with self._reading, _translated(self._where):
            return self._response.read1(READ_BYTES)

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_RDWR)  # ends a `read` that waits in another thread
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
