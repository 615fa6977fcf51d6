"""Loopback servers and raw clients for the API's tests."""

import base64
import contextlib
import http.client
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support.agent import PATIENCE, TOKEN, until
from wrapper.feed.live import Feed
from wrapper.feed.renderer import Renderer
from wrapper.scripted.script import script
from wrapper.store.journal import Journal

SIGNING_KEY = "whsec_" + base64.b64encode(bytes(range(32))).decode()
SECRET = "pl4nted-" + "Hc3yB8kQ1dW6"
OVER_TCP = {
    "CCW_HTTP_ADDR": "127.0.0.1:0",
    "CCW_API_TOKEN": TOKEN,
    "CCW_CALLBACK_SECRET": SIGNING_KEY,
    "DEPLOY_TOKEN": SECRET,
}
BEARER = f"Authorization: Bearer {TOKEN}"
SLOW = script({"delay": 40, "text": "Too late."})


class Received(NamedTuple):
    path: str
    headers: dict
    body: bytes


class Receiver(ThreadingHTTPServer):
    """Records each request. `answer` returns (status, headers, body), or None to hang."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.answer = lambda request: (204, {}, b"")
        self.over = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def first(self, count):
        until(lambda: len(self.requests) >= count, f"{count} requests")
        return self.requests[:count]

    def __exit__(self, *_):
        self.over.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Received(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        answer = self.server.answer(request)
        self.server.requests.append(request)
        if answer:
            status, headers, body = answer
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            with contextlib.suppress(OSError):
                self.wfile.write(body)
        if not answer or answer[1].get("Content-Length"):
            self.server.over.wait()

    do_GET = do_POST

    def log_message(self, *_):
        pass


def address_of(agent):
    host, port = agent.event(msg="ccw started")["address"].split(":")
    return host, int(port)


def head(line, *headers):
    return "\r\n".join([f"{line} HTTP/1.1", "Host: ccw", *headers, "", ""]).encode()


def connect(address, data=b"", *, window=None):
    connection = socket.socket()
    connection.settimeout(PATIENCE)
    if window:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, window)
    connection.connect(address)
    connection.sendall(data)
    return connection


def response_on(connection, method="GET"):
    response = http.client.HTTPResponse(connection, method=method)
    response.begin()
    return response


def exchange(address, data):
    with connect(address, data) as connection, response_on(connection) as response:
        return response.status, json.loads(response.read() or "null")


def messages(lines):
    """Server-sent events as dicts of their fields, from lines of text."""
    fields = {}
    for line in lines:
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
        else:
            yield fields
            fields = {}


def metric(agent, series):
    lines = agent.api.get("/metrics").text.splitlines()
    return next(float(line.split()[-1]) for line in lines if line.startswith(f"{series} "))


@contextlib.contextmanager
def busy(agent):
    """A turn that runs until the block ends."""
    turn_id = agent.submit(SLOW)
    agent.event(stream_type="text", turn_id=turn_id)
    try:
        yield turn_id
    finally:
        agent.api.post("/v1/interrupt")
        agent.result(turn_id)


def assert_clean(agent):
    assert not [line for line in agent.lines if "exception" in line or line["msg"].startswith("a library")]
    assert "Traceback" not in agent.stderr


@contextlib.contextmanager
def feed_in(folder, settings):
    """A feed in this process, for limits that take too long to reach at their real size."""
    with contextlib.closing(Journal(folder / "journal.db", settings)) as journal:
        journal.open()
        yield Feed(Renderer(settings, folder), journal)
