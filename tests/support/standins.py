"""Light stand-ins for sessions elsewhere. They answer what a list of sessions needs, in ccw's types."""

import contextlib
import selectors
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import msgspec

from wrapper.base.clock import timestamp
from wrapper.protocol import events as ev
from wrapper.protocol.bodies import OpenApproval, SessionView


class StandIn(ThreadingHTTPServer):
    def __init__(self, host, address=("127.0.0.1", 0)):
        super().__init__(address, _Handler)
        self.url = "http://{}:{}".format(*self.server_address)
        empty = dict.fromkeys(["session_id", "turn_id", "last_activity_at", "claude_version"], "")
        self.view = SessionView(
            **empty,
            name="agent",
            host=host,
            instance_id=uuid.uuid4().hex,
            folder="/workspace",
            state="busy",
            state_since=timestamp(),
            activity="model",
            turns_completed=0,
            turns_queued=0,
            last_seq=0,
            usage=None,
        )
        self.approvals, self.lines, self.tokens = [], [], []
        self.lacks = []  # routes
        self.hangs = self.closed = self.has_hung_up = False
        self.changed = threading.Condition()

    def emit(self, event):
        with self.changed:
            event.time = timestamp()
            event.seq = self.view.last_seq = len(self.lines) + 1
            self.lines.append(msgspec.json.encode(event))
            self.changed.notify_all()

    def say(self, text):
        self.emit(ev.Text(session_id="", transcript_uuid="", ts="", turn_id="", role="assistant", text=text))

    def ask(self, command):
        given = {"command": command}
        self.approvals = [OpenApproval("a1", "", "Bash", given, summary=command)]
        self.view.state, self.view.activity = "waiting", "approval: Bash"
        self.emit(ev.ApprovalRequest(approval_id="a1", turn_id="", tool="Bash", input=given))

    def hang_up(self):
        """Ends its streams, as a pod that stops does."""
        with self.changed:
            self.has_hung_up = True
            self.changed.notify_all()

    def go_on(self):
        self.approvals, self.view.state, self.view.activity = [], "busy", "model"
        self.emit(ev.SessionState(state="busy", session_id="", activity="model"))


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        pod, url = self.server, urlsplit(self.path)
        pod.tokens.append(self.headers["authorization"])
        with pod.changed:
            pod.changed.wait_for(lambda: pod.closed or not pod.hangs)
        with contextlib.suppress(OSError):
            self.send_response(404 if url.path in pod.lacks else 200)
            self.end_headers()
            if url.path in pod.lacks:
                self.wfile.write(b'{"error": "Not Found"}')
            elif url.path == "/v1/events":
                self._stream(pod, int(parse_qs(url.query)["after"][0]))
            else:
                answers = {"/v1/session": pod.view, "/v1/approvals": pod.approvals}
                self.wfile.write(msgspec.json.encode(answers.get(url.path, [])))

    def _stream(self, pod, after):
        while not (pod.closed or pod.has_hung_up):
            with pod.changed:
                if not (pod.closed or pod.has_hung_up) and len(pod.lines) == after:
                    pod.changed.wait(15)
                lines, after = pod.lines[after:], len(pod.lines)
            self.wfile.write(b"".join(b"data: %b\n\n" % line for line in lines) or b": ping\n\n")

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def standing_in(*pods):
    """One thread accepts for all of them."""

    def accept():
        while not pods[0].closed:
            for key, _ in selector.select(0.1):
                key.fileobj.handle_request()

    with selectors.DefaultSelector() as selector:
        for pod in pods:
            selector.register(pod, selectors.EVENT_READ)
        accepting = threading.Thread(target=accept, daemon=True)
        accepting.start()
        try:
            yield pods
        finally:
            for pod in pods:
                with pod.changed:
                    pod.closed = True
                    pod.changed.notify_all()
            accepting.join()
            for pod in pods:
                pod.server_close()
