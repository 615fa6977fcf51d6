"""A session's API as typed calls, over any transport."""

import bisect
import contextlib
import json
import string
from collections.abc import Generator, Iterator, Mapping
from typing import TypeVar
from urllib.parse import quote, urlencode

import msgspec

from wrapper.base.errors import CcwError
from wrapper.client.errors import BadRequest, Conflict, Gone
from wrapper.client.transport.interface import Answer, Transport, read_all, request
from wrapper.protocol.bodies import Accepted, Decided, Decision, MessageRequest, OpenApproval, SessionView
from wrapper.protocol.changes import DiffQuery, PatchQuery
from wrapper.protocol.decoding import decode
from wrapper.protocol.turns import Turn, valid_traceparent

T = TypeVar("T")


class Client:
    def __init__(self, transport: Transport) -> None:
        self.name = transport.name
        self.transport = transport

    def call(
        self, method: str, path: str, shape: type[T], body: object = None, headers: Mapping[str, str] = {}
    ) -> T:
        text = "" if body is None else json.dumps(msgspec.to_builtins(body), ensure_ascii=False)
        answer = read_all(request(self.transport, method, path, text.encode(errors="replace"), headers))
        try:
            return msgspec.json.decode(answer, type=shape)
        except msgspec.ValidationError as error:
            raise CcwError(f"{self.name} gave an answer that this ccw does not know: {error}") from None
        except msgspec.DecodeError:
            raise Gone(f"{self.name} gave an answer that is cut short, or is not ccw's") from None

    def submit(self, message: MessageRequest, key: str = "", traceparent: str = "") -> Turn:
        headers = {"Idempotency-Key": quote(key, safe=string.punctuation)} if key else {}
        headers |= {"traceparent": valid} if (valid := valid_traceparent(traceparent)) else {}
        return self.call("POST", "/v1/messages", Turn, message, headers)

    def cancel(self, turn_id: str) -> Turn:
        return self.call("DELETE", f"/v1/messages/{turn_id}", Turn)

    def interrupt(self) -> str:
        """Returns the id of the turn that was running, if any."""
        return self.call("POST", "/v1/interrupt", Accepted).turn_id

    def decide(self, approval_id: str, decision: Decision) -> Decided:
        return self.call("POST", f"/v1/approvals/{approval_id}", Decided, decision)

    def describe(self, wait: float | None = 0) -> SessionView:
        """`wait` is for `work`. With None, the session waits a moment."""
        return self.call("GET", "/v1/session" if wait is None else f"/v1/session?wait={wait}", SessionView)

    def approvals(self) -> list[OpenApproval]:
        return self.call("GET", "/v1/approvals", list[OpenApproval])

    def turn(self, turn_id: str, wait: float = 0) -> Turn:
        return self.call("GET", f"/v1/messages/{turn_id}?wait={wait}", Turn)

    def diff(self, query: DiffQuery) -> str:
        if query.turn:
            # A ccw from before there were patches would pass over the turn, and give the whole diff.
            with contextlib.suppress(BadRequest, Conflict):
                self.patch(PatchQuery(turn=".."))
        return self._fetch("/v1/diff", query).decode()

    def patch(self, query: PatchQuery) -> bytes:
        return self._fetch("/v1/patch", query)

    def _fetch(self, path: str, query: DiffQuery | PatchQuery) -> bytes:
        fields = msgspec.to_builtins(query)
        words = {name: "true" if value is True else value for name, value in fields.items()}
        return read_all(request(self.transport, "GET", f"{path}?{urlencode(words, errors='replace')}"))

    def events(self, after: int, *, deltas: bool = False, output: bool = False) -> Answer:
        live = "&deltas=true" * deltas + "&output=true" * output
        return request(self.transport, "GET", f"/v1/events?after={after}{live}")

    def lines(
        self, after: int, *, deltas: bool = False, output: bool = False
    ) -> Generator[bytes, None, None]:
        """Each event's JSON. It ends when the session does, and raises Gone if that was killed."""
        with contextlib.closing(self.events(after, deltas=deltas, output=output)) as answer:
            yield from data_lines(answer)

    def last_seq_before(self, time: str, last_seq: int) -> int:
        """Found by halving, as a journal also holds the earlier runs under that name, and may be long."""

        def next_is_later(after: int) -> bool:
            with contextlib.closing(self.lines(after)) as lines:
                event = next(map(decode, lines), None)
            return bool(event and event.seq and event.time >= time)

        return bisect.bisect_left(range(last_seq), True, key=next_is_later)


def data_lines(answer: Answer) -> Iterator[bytes]:
    unfinished: list[bytes] = []
    while chunk := answer.read():
        *lines, rest = chunk.split(b"\n")
        for line in lines:
            whole, unfinished = b"".join([*unfinished, line]), []
            if whole.startswith(b"data: "):
                yield whole[6:]
        unfinished.append(rest)
