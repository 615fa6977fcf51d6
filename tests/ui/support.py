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

from tests.support.agent import CCW, PATIENCE
from wrapper.store.folder import SessionDir


class Ui:
    def __init__(self, root, *flags, **env):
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


def streamed(stream_type, **fields):
    return {"action": "agent_stream", "turn_id": "t", "ts": "", "stream_type": stream_type, **fields}


def said(text):
    return streamed("text", role="assistant", text=text)


def tool_call(key, tool, arguments, content):
    return [
        streamed("tool_use", tool=tool, tool_use_id=key, input=arguments),
        streamed("tool_result", tool=tool, tool_use_id=key, is_error=False, content=content, attachments=[]),
    ]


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
        self.oldest = 1  # the first seq that the journal still has
        self.cut_after = None  # bytes; each stream breaks off there
        self.requests = []
        self.streams = 0  # a stream ends when this changes
        self.changed = threading.Condition()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def emit(self, *events, time="2027-01-01T10:00:00Z"):
        with self.changed:
            for event in events:
                self.lines.append(json.dumps({"time": time, "seq": len(self.lines) + 1} | event).encode())
            self.changed.notify_all()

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
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.send_response(200)
        self.end_headers()
        with contextlib.suppress(OSError):
            if url.path == "/v1/events":
                return self._stream(session, int(parse_qs(url.query)["after"][0]))
            view = session.view | {"lastSeq": len(session.lines)}
            self.wfile.write(json.dumps(view if url.path == "/v1/session" else []).encode())
        return None

    do_POST = do_DELETE = do_GET

    def _stream(self, session, after):
        mine = session.streams
        while True:
            with session.changed:
                while session.streams == mine and after == len(session.lines):
                    session.changed.wait()
                if session.streams != mine:
                    return
                data = b""
                if not session.oldest - 1 <= after <= len(session.lines):
                    gap = {"action": "gap", "after_seq": after, "next_seq": session.oldest}
                    data, after = b"event: gap\ndata: %b\n\n" % json.dumps(gap).encode(), session.oldest - 1
                data += b"".join(b"data: %b\n\n" % line for line in session.lines[after:])
                after = len(session.lines)
            self.wfile.write(data[: session.cut_after])
            if session.cut_after:
                return

    def log_message(self, *_):
        pass
