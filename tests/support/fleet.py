"""What the tests and the slow checks of a fleet share."""

import contextlib
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx

from tests.support.agent import TOKEN, Agent, until
from wrapper.scripted.script import call, script

TRACE_ID, CALLER_SPAN = "5e" * 15 + "01", "7a" * 7 + "02"
TRACEPARENT = f"00-{TRACE_ID}-{CALLER_SPAN}-01"
SECRET = "kept-from-every-span-" + "93d1"
web = httpx.Client(trust_env=False, timeout=30)


@contextlib.contextmanager
def serving(handler, host="127.0.0.1", port=0):
    """Yields the server's URL."""
    quiet = type("Quiet", (handler,), {"log_message": lambda *_: None})
    with ThreadingHTTPServer((host, port), quiet) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://{host}:{listener.server_port}"
        finally:
            listener.shutdown()


@contextlib.contextmanager
def program(command, log, **options):
    with log.open("ab") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def server(command, log, ready_url, **options):
    """A program that is ready once that URL answers."""

    def is_ready():
        assert process.poll() is None, log.read_text()
        time.sleep(0.2)
        with contextlib.suppress(httpx.TransportError):
            return web.get(ready_url).is_success

    with program(command, log, **options) as process:
        until(is_ready, ready_url, 300)
        yield process


def pod(root, model, address, env=None, **options):
    """As the chart runs one: with a state folder of its own, and the same name as all the others."""
    root.mkdir(exist_ok=True)
    settings = {"CCW_HTTP_ADDR": address, "CCW_API_TOKEN": TOKEN}
    return Agent(root, model).start(env=settings | (env or {}), **options)


def busy_turn(agent, headers=None, pause=0):
    """One turn with a thought, an approval, a command that fails, a secret, and a subagent."""
    helper = script(call("Bash", command="echo $DEPLOY_TOKEN"), {"text": "Helper is done.", "delay": pause})
    prompt = script(
        {"thinking": "Notes first.", "delay": pause}
        | call("Write", file_path=str(agent.work / "notes.txt"), content="Tuesday"),
        call("Bash", command="exit 3") | {"delay": pause},
        call("Agent", description="Look", prompt=helper, subagent_type="general-purpose"),
        {"text": "Waiting."},
        {"text": "All is done.", "delay": pause},
    )
    message = {"text": prompt, "metadata": {"ticket": "OPS-7"}}
    turn_id = agent.api.post("/v1/messages", json=message, headers=headers).json()["turnId"]
    asked = agent.event(action="approval_request", turn_id=turn_id)
    time.sleep(pause * 4)
    agent.api.post(f"/v1/approvals/{asked['approval_id']}", json={"decision": "allow"}).raise_for_status()
    return agent.result(turn_id)


class Collector:
    """An OTLP receiver. With `status` None it takes requests, and does not answer them."""

    def __init__(self):
        self.spans, self.bodies, self.headers = [], [], []
        self.status = 200
        self.closed = threading.Event()
        collector = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body, status = self.rfile.read(int(self.headers["content-length"])), collector.status
                collector.headers.append(self.headers)
                if status is None:
                    collector.closed.wait()
                    return
                if status == 200:
                    collector.take(body)
                self.send_response(status)
                self.send_header("content-length", "0")
                self.end_headers()

        self.handler = Handler

    def take(self, body):
        from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

        self.bodies.append(body)
        for group in ExportTraceServiceRequest.FromString(body).resource_spans:
            self.resource = _values(group.resource.attributes)
            self.spans += [
                SimpleNamespace(
                    name=span.name,
                    trace=span.trace_id.hex(),
                    id=span.span_id.hex(),
                    parent=span.parent_span_id.hex(),
                    start=span.start_time_unix_nano,
                    end=span.end_time_unix_nano,
                    kind=span.kind,
                    failed=span.status.code == 2,
                    about=_values(span.attributes),
                )
                for scope in group.scope_spans
                for span in scope.spans
            ]

    def turn(self, turn_id):
        """Waits for the turn's own span, which is its last."""
        return until(lambda: [s for s in self.spans if s.about.get("ccw.turn.id") == turn_id], "the span")[0]

    def named(self, name):
        return [span for span in self.spans if span.name.startswith(name)]


def _values(attributes):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}
