"""The seam between the client and a session: one request, and an answer that is read as it comes."""

import json
from collections.abc import Mapping
from typing import Protocol

from wrapper.client.errors import error_for
from wrapper.text.display import one_line


class Answer(Protocol):
    status: int
    media_type: str

    def read(self) -> bytes:
        """What has come so far, or b"" at the end."""

    def close(self) -> None:
        """Also ends a `read` that waits in another thread."""


class Transport(Protocol):
    name: str  # of the session

    def send(self, method: str, path: str, body: bytes = b"", headers: Mapping[str, str] = {}) -> Answer:
        """Any status is an answer. The reads of a stream have no time limit."""


def read_all(answer: Answer) -> bytes:
    try:
        return b"".join(iter(answer.read, b""))
    finally:
        answer.close()


def request(
    transport: Transport, method: str, path: str, body: bytes = b"", headers: Mapping[str, str] = {}
) -> Answer:
    """Raises one of `errors`, with the session's own words, unless the status is a success."""
    answer = transport.send(method, path, body, headers)
    if answer.status < 300:
        return answer
    try:
        said = str(json.loads(read_all(answer))["error"])
    except (ValueError, LookupError, TypeError):  # a proxy's page
        said = f"HTTP {answer.status}" + ", a redirect, which ccw does not follow" * (answer.status < 400)
    if said == "Not Found":  # the router's words, where a missing turn or approval would be named
        said = f"it has no {path.partition('?')[0]}, so its ccw is too old, or the URL's path is wrong"
    raise error_for(answer.status, f"{transport.name}: {one_line(said)}")
