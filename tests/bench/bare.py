"""The least that can drive claude: a PTY loop, one hook that says it has started, and a look at its file."""

import json
import os
import select
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ptyprocess import PtyProcess

from tests.support.agent import TOOLS_ALLOWED
from wrapper.scripted import scratch

PASTE_ON = b"\x1b[?2004h"
END_OF_TURN = b'"turn_duration"'


class _SaysNothing(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


def empty_hook_url():
    server = ThreadingHTTPServer(("127.0.0.1", 0), _SaysNothing)
    server.handle_error = lambda *_: None  # claude hangs up when it exits
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/"


class Bare:
    def __init__(self, root, model, stop_url=None):
        """Any Stop hook makes claude flush and start a new 100 ms timer, so both kinds of bare are timed."""
        self._root, self._stop_url = root, stop_url
        self._env = scratch.prepare(root, model.url) | {"VISUAL": f"/bin/cp {root}/prompt"}
        self._pastes = self._ends = 0
        self._transcript, self._unfinished = None, b""

    def start(self):
        started = self._root / "started"
        started.unlink(missing_ok=True)
        hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f": > {started}"}]}]}
        if self._stop_url:
            hooks["Stop"] = [{"hooks": [{"type": "http", "url": self._stop_url}]}]
        command = [scratch.bundled_binary(), "--settings", json.dumps({"hooks": hooks}), *TOOLS_ALLOWED]
        self._child = PtyProcess.spawn(command, env=self._env, cwd=self._root / "work", dimensions=(40, 120))
        self._pastes = 0
        self._until(lambda: self._pastes and started.exists())

    def ask(self, text):
        """Returns when the turn's last record is on disk."""
        if "\n" in text:
            (self._root / "prompt").write_text(text)
            before = self._pastes
            os.write(self._child.fd, b"\x07")
            self._until(lambda: self._pastes > before)
            os.write(self._child.fd, b"\r")
        else:
            os.write(self._child.fd, b"\x1b[200~%b\x1b[201~\r" % text.encode())
        ends = self._ends
        self._until(lambda: self._count_ends() > ends)

    def stop(self):
        self._child.kill(signal.SIGTERM)
        self._until(lambda: not self._child.isalive())
        self._child.close()

    def _count_ends(self):
        if not self._transcript and (found := next(self._root.glob("home/.claude/projects/*/*.jsonl"), None)):
            self._transcript = found.open("rb", buffering=0)
        if self._transcript:
            lines, _, self._unfinished = (self._unfinished + self._transcript.read()).rpartition(b"\n")
            self._ends += lines.count(END_OF_TURN)
        return self._ends

    def _until(self, condition):
        while not condition():
            if select.select([self._child.fd], [], [], 0.002)[0]:
                try:
                    output = os.read(self._child.fd, 65536)
                except OSError:
                    continue
                self._pastes += output.count(PASTE_ON)
                os.write(self._child.fd, b"\x1b[?62c" * output.count(b"\x1b[c"))
