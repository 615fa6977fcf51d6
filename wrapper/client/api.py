"""A session's API as typed calls, over any transport."""

import contextlib
import json
from collections.abc import Generator
from typing import TypeVar

import msgspec

from wrapper.client.transport import Transport, read_all, request
from wrapper.protocol.bodies import OpenApproval, SessionView
from wrapper.protocol.turns import Turn

T = TypeVar("T")


class Client:
    def __init__(self, transport: Transport) -> None:
        self.name = transport.name
        self.transport = transport

    def call(self, method: str, path: str, shape: type[T], body: object = None) -> T:
        data = b"" if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
        return msgspec.json.decode(read_all(request(self.transport, method, path, data)), type=shape)

    def describe(self) -> SessionView:
        return self.call("GET", "/v1/session", SessionView)

    def approvals(self) -> list[OpenApproval]:
        return self.call("GET", "/v1/approvals", list[OpenApproval])

    def turn(self, turn_id: str, wait: float = 0) -> Turn:
        return self.call("GET", f"/v1/messages/{turn_id}?wait={wait}", Turn)

    def lines(self, after: int, *, deltas: bool = False) -> Generator[bytes, None, None]:
        """Each event's JSON. It ends when the session does, and raises Gone if that was killed."""
        answer = request(self.transport, "GET", f"/v1/events?after={after}{'&deltas=true' * deltas}")
        with contextlib.closing(answer):
            unfinished: list[bytes] = []
            while chunk := answer.read():
                *lines, rest = chunk.split(b"\n")
                for line in lines:
                    whole, unfinished = b"".join([*unfinished, line]), []
                    if whole.startswith(b"data: "):
                        yield whole[6:]
                unfinished.append(rest)
