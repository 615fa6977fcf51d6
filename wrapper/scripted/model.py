"""A scripted Messages API on loopback, for running the real `claude` with no key and no network."""

import json
import threading
import time
from collections import deque
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

import msgspec

from wrapper.scripted import wire
from wrapper.scripted.reply import CheckedReply, ScriptedUsage
from wrapper.scripted.script import Reply, next_reply
from wrapper.scripted.wire import Json

USAGE: dict[str, int] = msgspec.structs.asdict(ScriptedUsage())
# claude drops what it has not read yet when a connection breaks, and the cut would then fall by chance.
BEFORE_A_CUT_SECONDS = 0.25


class Sent(msgspec.Struct):
    """One answer, as far as it has really left. The times are `time.time()`."""

    reply: CheckedReply
    asked_at: float
    status: int = 200
    message: Json = {}  # all that was to be sent: `id`, `content`, `stop_reason` and `usage`
    text: str = ""  # the text deltas that left
    first_delta_at: float | None = None
    ended_at: float | None = None
    whole: bool = False  # the message left to its end: it was not cut, and claude did not hang up


class ScriptedModel(ThreadingHTTPServer):
    """Serves while it is entered. `scripts` maps a phrase in a prompt to the replies for that prompt."""

    request_queue_size = 128

    def __init__(self, scripts: Mapping[str, list[Reply]] | None = None, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.scripts = scripts or {}
        # The latest of each, without side calls.
        self.requests: deque[Json] = deque(maxlen=16)
        self.sent: deque[Sent] = deque(maxlen=1024)
        self.closing = threading.Event()
        self._attempts: deque[int] = deque(maxlen=1024)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        """claude hangs up on a request whenever it is interrupted."""

    def answer(self, request: Json) -> Sent:
        """Chooses the reply to a request that is not a side call, and starts its record."""
        self.requests.append(request)
        reply = msgspec.convert(next_reply(request["messages"], self.scripts), CheckedReply)
        if reply.retry:
            # The metadata names claude's session, so one session's attempts do not count for another.
            attempt = hash((str(request.get("metadata")), len(request["messages"]), str(reply)))
            for _ in range(self._attempts.count(attempt)):
                reply = reply.retry or reply
            self._attempts.append(attempt)
        self.sent.append(sent := Sent(reply, time.time()))
        return sent


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count_tokens" in self.path:
            return self._send_json(200, {"input_tokens": USAGE["input_tokens"]}, {})
        side_call = Sent(CheckedReply(text="A scripted session."), time.time())  # a title, for example
        sent = self.server.answer(request) if request.get("tools") else side_call
        try:
            self._send(sent, request)
        finally:
            sent.ended_at = time.time()

    def _send(self, sent: Sent, request: Json) -> None:
        reply = sent.reply
        self.server.closing.wait(reply.delay)
        if reply.usage_limit is not None:
            sent.status = 429
            headers = wire.usage_limit_headers(reply.usage_limit) | reply.headers
            return self._send_json(429, wire.error_body(429, reply.text), headers)
        if reply.error and (reply.cut is None or not request.get("stream")):
            sent.status = reply.error
            return self._send_json(reply.error, wire.error_body(reply.error, reply.text), reply.headers)
        sent.message = wire.whole_message(reply, request["model"])
        if request.get("stream"):
            return self._stream(sent)
        # claude asks without a stream after one has broken early.
        sent.first_delta_at = time.time()
        self._send_json(200, sent.message, reply.headers)
        sent.text = "".join(block.get("text", "") for block in sent.message["content"])
        sent.whole = True
        return None

    def _stream(self, sent: Sent) -> None:
        reply = sent.reply
        self._begin(
            200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"} | reply.headers
        )
        started = time.monotonic()
        for due, event in wire.stream(sent.message, reply.pace, reply.cut):
            if due:
                self.server.closing.wait(started + due - time.monotonic())
            if event["type"] == "content_block_delta":
                sent.first_delta_at = sent.first_delta_at or time.time()
                sent.text += event["delta"].get("text", "")
            self._send_event(event)
        sent.whole = reply.cut is None
        if reply.error:
            self._send_event(wire.error_body(reply.error, None))
        if sent.whole or reply.error:
            self._send_chunk(b"")
        else:
            self.server.closing.wait(BEFORE_A_CUT_SECONDS)
            self.close_connection = True

    def _send_event(self, event: Json) -> None:
        self._send_chunk(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def _send_chunk(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def _send_json(self, status: int, value: Json, headers: dict[str, str]) -> None:
        body = json.dumps(value).encode()
        self._begin(status, {"Content-Type": "application/json", "Content-Length": str(len(body))} | headers)
        self.wfile.write(body)

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass
