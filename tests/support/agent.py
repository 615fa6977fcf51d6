"""Runs `ccw run` as a user would, with the real claude and the scripted model, in a scratch home."""

import contextlib
import glob
import json
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from pathlib import Path

import httpx
import psutil

from wrapper.scripted import scratch
from wrapper.store.folder import SessionDir

CCW = [str(Path(sys.executable).with_name("ccw"))]
TOOLS_ALLOWED = ("--permission-mode", "manual", "--allowedTools", "Bash", "Agent")
TOKEN = "test-bearer-" + "4f9c1e7b"
PATIENCE = 45
# A tool that runs until the test lets it go.
GATE = "touch started; until [ -e go ]; do sleep 0.05; done"


def until(condition, what="the condition", seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def files_under(folder, pattern="*"):
    """Unlike `Path.rglob`, it passes over a folder that a live process removes meanwhile, such as a lock."""
    found = glob.glob(f"**/{pattern}", root_dir=folder, recursive=True, include_hidden=True)
    return sorted(Path(folder, name) for name in found)


def remove_at_once(folder):
    """`rmtree` fails when a live process writes there meanwhile, so the folder is first moved away."""
    shutil.rmtree(Path(folder).rename(f"{folder} removed"), ignore_errors=True)


def hook(event, command):
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}


def running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Agent:
    """One session name in one scratch root. It can be started again after it has ended."""

    def __init__(self, root, model, name="agent"):
        self.root, self.model, self.name = root, model, name
        self.env = scratch.prepare(root, model.url) | {"CCW_CLAUDE": scratch.bundled_binary()}
        self.home, self.work = root / "home", root / "work"
        self.process = None
        self.lines = []  # all of stdout, parsed
        self.api = None

    def user_settings(self, settings):
        (self.home / ".claude").mkdir(exist_ok=True)
        (self.home / ".claude/settings.json").write_text(json.dumps(settings))

    def start(self, *flags, env=None, claude=TOOLS_ALLOWED, ready=True, stdout=subprocess.PIPE):
        self.env |= env or {}
        self.where = SessionDir(Path(self.env["CCW_STATE_DIR"]), self.name)
        self.lines = []
        with (self.root / f"{self.name}.stderr").open("wb") as stderr:
            self.process = subprocess.Popen(
                [*CCW, "run", "--name", self.name, *flags, "--", *claude],
                env=self.env,
                cwd=self.work,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )
        self._reader = threading.Thread(
            target=self._read, args=(self.process.stdout, self.lines), daemon=True
        )
        self._reader.start()
        self.connect(self.where.socket)
        if ready:
            until(self._is_ready, "ready")
        return self

    def connect(self, socket):
        if self.api:
            self.api.close()
        transport = httpx.HTTPTransport(uds=str(socket))
        self.api = httpx.Client(
            transport=transport, base_url="http://ccw", timeout=PATIENCE + 10, trust_env=False
        )

    def _read(self, stdout, lines):
        if stdout:
            with stdout:
                for line in stdout:
                    if line.endswith(b"\n"):  # SIGKILL can cut the last one
                        lines.append(json.loads(line))

    def _is_ready(self):
        assert self.process.poll() is None, f"ccw exited: {self.stderr} {self.lines[-3:]}"
        try:
            return self.api.get("/readyz").status_code == 200
        except httpx.TransportError:
            return False

    @property
    def stderr(self):
        return (self.root / f"{self.name}.stderr").read_text()

    def tcp(self, token=TOKEN):
        """A client for a session that was started with CCW_HTTP_ADDR=127.0.0.1:0."""
        address = self.event(msg="ccw started")["address"]
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(
            base_url=f"http://{address}", headers=headers, timeout=PATIENCE + 10, trust_env=False
        )

    def submit(self, text=None, **fields):
        response = self.api.post("/v1/messages", json=fields if text is None else {"text": text, **fields})
        assert response.status_code == 202, response.text
        return response.json()["turnId"]

    def result(self, turn_id):
        """The ended turn. Its events are all in `lines` by then."""
        turn = self.api.get(f"/v1/messages/{turn_id}", params={"wait": PATIENCE}).json()
        assert turn["state"] in ("complete", "failed"), (turn, self.session())
        if self.process.stdout and not self.process.stdout.closed:
            self.event(action="turn_end", turn_id=turn_id)
        return turn

    def ask(self, text=None, **fields):
        return self.result(self.submit(text, **fields))

    def session(self):
        return self.api.get("/v1/session").json()

    def until_session(self, **fields):
        return until(lambda: (view := self.session()).items() >= fields.items() and view, f"session {fields}")

    def events(self, **fields):
        return [line for line in list(self.lines) if all(line.get(k) == v for k, v in fields.items())]

    def event(self, **fields):
        """Waits for the first line on stdout that has these fields."""
        return until(lambda: self.events(**fields), f"an event with {fields}")[0]

    def claude_pid(self):
        def find():
            for child in psutil.Process(self.process.pid).children():
                if running(child.pid) and "--settings" in child.cmdline():
                    return child.pid
            return None

        return until(find, "claude")

    def leftovers(self):
        """The processes that still run with this scratch home."""
        found = []
        for process in psutil.process_iter():
            try:
                if process.environ().get("HOME") == self.env["HOME"] and running(process.pid):
                    found.append(process)
            except psutil.Error:
                pass
        return found

    def transcripts(self):
        return files_under(self.home / ".claude/projects", "*.jsonl")

    def journal(self):
        """Every stored event, once ccw has ended."""
        with contextlib.closing(sqlite3.connect(self.where.journal)) as db:
            rows = db.execute("SELECT lines FROM events ORDER BY last_seq").fetchall()
        return [json.loads(line) for (lines,) in rows for line in lines.splitlines()]

    def wait(self):
        status = self.process.wait(PATIENCE)
        self._reader.join(PATIENCE)
        return status

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.wait()

    def close(self):
        if self.process and self.process.poll() is None:
            try:
                self.stop()
            finally:
                self.process.kill()
        if self.api:
            self.api.close()
