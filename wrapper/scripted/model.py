"""A scripted Messages API on loopback, for running the real `claude` with no key and no network."""

import json
import threading
import uuid
from collections import deque
from collections.abc import Iterator, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from wrapper.scripted.script import Reply, next_reply

USAGE = {
    "input_tokens": 100,
    "output_tokens": 20,
    "cache_creation_input_tokens": 3,
    "cache_read_input_tokens": 7,
}


class ScriptedModel(ThreadingHTTPServer):
    """Serves while it is entered. `scripts` maps a phrase in a prompt to the replies for that prompt."""

    def __init__(self, scripts: Mapping[str, list[Reply]] | None = None, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.scripts = scripts or {}
        self.requests: deque[dict[str, Any]] = deque(maxlen=16)  # the latest, without side calls
        self.closing = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        """claude hangs up on a request whenever it is interrupted."""


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count_tokens" in self.path:
            return self._answer(200, "application/json", json.dumps({"input_tokens": 100}))
        reply: Reply = {"text": "A scripted session."}  # for side calls, such as titles
        if request.get("tools"):
            self.server.requests.append(request)
            reply = next_reply(request["messages"], self.server.scripts)
        self.server.closing.wait(reply.get("delay", 0))
        if status := reply.get("error"):
            kind = "invalid_request_error" if status < 500 else "api_error"
            error = {
                "type": "error",
                "error": {"type": kind, "message": reply.get("text", "Scripted failure.")},
            }
            return self._answer(status, "application/json", json.dumps(error))
        events = (f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _stream(reply, request["model"]))
        return self._answer(200, "text/event-stream", "".join(events))

    def _answer(self, status: int, content_type: str, text: str) -> None:
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _stream(reply: Reply, model: str) -> Iterator[dict[str, Any]]:
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": model}
    opening: dict[str, Any] = {"content": [], "stop_reason": None, "usage": USAGE | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    for index, (block, deltas) in enumerate(_blocks(reply)):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop_reason = "tool_use" if reply.get("tools") else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": USAGE}
    yield {"type": "message_stop"}


def _blocks(reply: Reply) -> Iterator[tuple[dict[str, Any], list[dict[str, Any]]]]:
    if "thinking" in reply:
        thought = {"type": "thinking_delta", "thinking": reply["thinking"]}
        yield (
            {"type": "thinking", "thinking": ""},
            [thought, {"type": "signature_delta", "signature": "c2ln"}],
        )
    if "text" in reply:
        yield {"type": "text", "text": ""}, [{"type": "text_delta", "text": reply["text"]}]
    for tool in reply.get("tools", []):
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": tool["name"], "input": {}}
        yield block, [{"type": "input_json_delta", "partial_json": json.dumps(tool["input"])}]
