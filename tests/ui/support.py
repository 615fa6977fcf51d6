"""Runs `ccw ui`, and stands in for a session where the real one cannot stage a fault or a size."""

import contextlib
import fcntl
import json
import socketserver
import subprocess
import threading
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

import httpx
import msgspec

from tests.support.agent import CCW, PATIENCE
from wrapper.config.settings import Settings
from wrapper.protocol.changes import Diff
from wrapper.store.folder import SessionDir
from wrapper.store.history import Chunk
from wrapper.store.journal import Journal


class Ui:
    def __init__(self, root, *flags, **env):
        self.root = root
        (root / "tmp").mkdir(exist_ok=True)
        self.env = {
            "HOME": str(root),
            "TMPDIR": str(root / "tmp"),
            "CCW_STATE_DIR": str(root / "state"),
        } | env
        self.process = subprocess.Popen(
            [*CCW, "ui", *flags], env=self.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        self.link = self.process.stdout.readline().strip()
        assert self.link, self.process.stderr.read()
        self.origin, _, self.token = self.link.partition("/#token=")
        self.port = urlsplit(self.origin).port
        self.http = httpx.Client(
            base_url=self.origin, headers={"Authorization": f"Bearer {self.token}"}, trust_env=False
        )

    def stop(self):
        """It must end cleanly, having written nothing but the link and one line about it."""
        if self.process.returncode is None:
            self.process.terminate()
            out, err = self.process.communicate(timeout=PATIENCE)
            self.http.close()
            assert (self.process.returncode, out, err.splitlines()[1:]) == (0, "", []), err


class FakeSession(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, root, name):
        where = SessionDir(root / "state", name)
        for folder in (where.path, where.socket.parent):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        super().__init__(str(where.socket), _Handler)
        self._lock = (where.path / "lock").open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self.where = where
        self.view = {"name": name, "folder": "/srv/app", "state": "ready", "activity": "idle"}
        self.lines = []
        self.deltas = []
        self.oldest = 1  # the first seq that the journal still has
        self.cut_after = None  # bytes; each stream breaks off there
        self.requests = []
        self.actions = []  # the method, path and body of each request but a GET
        self.answers = {"/v1/approvals": [], "/v1/diff": msgspec.to_builtins(Diff())}  # by path
        self.streams = 0  # a stream ends when this changes
        self.changed = threading.Condition()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def emit(self, *events, time="2027-01-01T10:00:00Z"):
        with self.changed:
            for event in events:
                self.lines.append(json.dumps({"time": time, "seq": len(self.lines) + 1} | event).encode())
            self.changed.notify_all()

    def write_live(self, text, **fields):
        """Sends a delta to the streams that are open."""
        delta = {"action": "delta", "turn_id": "t", "stream_type": "text", "text": text} | fields
        with self.changed:
            self.deltas.append(json.dumps(delta).encode())
            self.changed.notify_all()

    def ask(self, key, tool="Bash", kind="tool", more=None, **arguments):
        self.answers["/v1/approvals"].append(
            {"id": key, "turnId": "t", "tool": tool, "kind": kind, "input": arguments} | (more or {})
        )
        self.view |= {"state": "waiting", "activity": f"approval: {tool}", "turnId": "t"}
        request = {"approval_id": key, "turn_id": "t", "tool": tool, "kind": kind, "input": arguments}
        self.emit({"action": "approval_request"} | request)

    def withdraw(self, key, decision="withdrawn"):
        self.answers["/v1/approvals"] = [a for a in self.answers["/v1/approvals"] if a["id"] != key]
        self.emit({"action": "approval_result", "approval_id": key, "decision": decision})

    def run_turn(self, turn_id):
        self.view |= {"state": "busy", "activity": "model", "turnId": turn_id}

    def die(self):
        """Leaves its events in a journal, as a killed session does."""
        journal = Journal(self.where.journal, Settings())
        journal.open()
        journal.add_events(Chunk(1, len(self.lines), b"".join(line + b"\n" for line in self.lines)))
        journal.close()
        self.close()

    def drop_streams(self):
        with self.changed:
            self.streams += 1
            self.changed.notify_all()

    def close(self):
        self.drop_streams()
        self.shutdown()
        self.server_close()
        self._lock.close()
        self.where.socket.unlink(missing_ok=True)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, session = urlsplit(self.path), self.server
        if url.path != "/v1/session":
            session.requests.append((self.command, self.path, dict(self.headers)))
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
        if self.command != "GET":
            session.actions.append((self.command, url.path, body))
        if url.path.startswith("/v1/approvals/"):
            session.withdraw(url.path.rpartition("/")[2], body["decision"])
        self.send_response(200)
        self.end_headers()
        with contextlib.suppress(OSError):
            if url.path == "/v1/events":
                return self._stream(session, int(parse_qs(url.query)["after"][0]))
            answers = session.answers | {"/v1/session": session.view | {"lastSeq": len(session.lines)}}
            answer = answers.get(url.path, []) if self.command == "GET" else {"turnId": "accepted"}
            self.wfile.write((answer if isinstance(answer, str) else json.dumps(answer)).encode())
        return None

    do_POST = do_PUT = do_DELETE = do_GET

    def _stream(self, session, after):
        mine, written = session.streams, len(session.deltas)
        while True:
            with session.changed:
                while (session.streams, len(session.lines), len(session.deltas)) == (mine, after, written):
                    session.changed.wait()
                if session.streams != mine:
                    return
                data = b""
                if not session.oldest - 1 <= after <= len(session.lines):
                    gap = {"action": "gap", "after_seq": after, "next_seq": session.oldest}
                    data, after = b"event: gap\ndata: %b\n\n" % json.dumps(gap).encode(), session.oldest - 1
                data += b"".join(
                    b"data: %b\n\n" % line for line in session.deltas[written:] + session.lines[after:]
                )
                after, written = len(session.lines), len(session.deltas)
            self.wfile.write(data[: session.cut_after])
            if session.cut_after:
                return

    def log_message(self, *_):
        pass
