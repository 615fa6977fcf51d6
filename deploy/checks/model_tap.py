"""Stands between claude and a model server, changes nothing, and notes what the server really sent."""

import contextlib
import json
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

import httpx

from tests.support.fleet import serving

OWN_TO_A_HOP = {"host", "connection", "content-length", "transfer-encoding", "accept-encoding"}


@dataclass
class Exchange:
    request: dict
    status: int = 0
    body: bytes = b""
    is_over: bool = False
    was_hung_up: bool = False  # claude left before the end

    @property
    def events(self):
        whole_lines = self.body.split(b"\n")[:-1]
        return [json.loads(line[5:]) for line in whole_lines if line.startswith(b"data: {")]

    def deltas(self, name):
        return [event["delta"][name] for event in self.events if name in event.get("delta", {})]

    @property
    def text(self):
        return "".join(self.deltas("text"))

    @property
    def stop_reason(self):
        return "".join(self.deltas("stop_reason"))

    @property
    def usage(self):
        """A later event corrects an earlier one."""
        counts = {}
        for event in self.events:
            counts |= event.get("message", event).get("usage", {})
        return counts


@dataclass
class Tap:
    url: str = ""
    exchanges: list[Exchange] = field(default_factory=list)


@contextlib.contextmanager
def tapping(server_url):
    tap = Tap()

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            exchange = Exchange(json.loads(body))
            if "count_tokens" not in self.path:
                tap.exchanges.append(exchange)
            try:
                self.relay(body, exchange)
            except ConnectionError:
                exchange.was_hung_up = True
            finally:
                exchange.is_over = True

        def relay(self, body, exchange):
            options = {"content": body, "headers": passed_on(self.headers), "trust_env": False}
            with httpx.stream("POST", server_url + self.path, timeout=300, **options) as response:
                exchange.status = response.status_code
                self.send_response_only(response.status_code)
                for name, value in passed_on(response.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                for chunk in response.iter_raw():
                    exchange.body += chunk
                    self.wfile.write(chunk)

    with serving(Relay) as tap.url:
        yield tap


def passed_on(headers):
    return {name: value for name, value in headers.items() if name.lower() not in OWN_TO_A_HOP}
