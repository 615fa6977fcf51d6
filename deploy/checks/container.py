"""Runs the built image under runc: PID 1, a read-only root, no capabilities, and our network."""

import json
import os
import signal
import subprocess

import httpx
import psutil

from tests.support.agent import PATIENCE, TOKEN, until
from wrapper.claude.probes import model_variables
from wrapper.scripted.scratch import MADE_UP_KEY


class Container:
    def __init__(self, cache, folder, model):
        self.image = json.loads((cache / "image.json").read_text())["Docker"]["config"]
        self.rootfs = (cache / "rootfs").resolve()
        self.folder, self.model = folder, model
        self.api = httpx.Client(
            base_url="http://127.0.0.1:8080",
            headers={"Authorization": f"Bearer {TOKEN}"},
            timeout=PATIENCE,
            trust_env=False,
        )
        self.process = None
        self._runc, self._id = ["runc", "--root", folder / "runc"], f"ccw-check-{os.urandom(4).hex()}"

    def start(self, *arguments, env=None, user=None, tmpfs=("/tmp", "/home/agent", "/workspace"), binds=None):
        """`binds` maps a path inside to a folder outside. A tmpfs is noexec, as Docker mounts it."""
        environ = dict(entry.split("=", 1) for entry in self.image["Env"])
        environ |= model_variables(self.model.url, MADE_UP_KEY) | {"CCW_API_TOKEN": TOKEN} | (env or {})
        uid, gid = map(int, (user or self.image["User"]).split(":"))
        mounts = [
            ("/proc", "proc", "proc", ""),
            ("/dev", "tmpfs", "tmpfs", "nosuid,mode=755"),
            ("/dev/pts", "devpts", "devpts", "newinstance,ptmxmode=0666"),
            *((path, "tmpfs", "tmpfs", "nosuid,nodev,noexec") for path in tmpfs),
            *((path, "bind", str(source), "bind") for path, source in (binds or {}).items()),
        ]
        bundle = {
            "ociVersion": "1.0.2",
            "root": {"path": str(self.rootfs), "readonly": True},
            "process": {
                "args": [*self.image["Entrypoint"], *arguments],
                "env": [f"{name}={value}" for name, value in environ.items()],
                "cwd": self.image["WorkingDir"],
                "user": {"uid": uid, "gid": gid},
                "capabilities": {},
                "noNewPrivileges": True,
            },
            "mounts": [
                {"destination": path, "type": kind, "source": source, "options": options.split(",")}
                for path, kind, source, options in mounts
            ],
            "linux": {"namespaces": [{"type": kind} for kind in ("mount", "pid", "ipc", "uts")]},
        }
        (self.folder / "config.json").write_text(json.dumps(bundle))
        with (self.folder / "stdout").open("wb") as stdout, (self.folder / "stderr").open("wb") as stderr:
            self.process = subprocess.Popen(
                [*self._runc, "run", "--bundle", self.folder, self._id],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )
        return self

    def ready(self):
        def is_ready():
            assert self.process.poll() is None, (self.stderr, self.events()[-3:])
            try:
                return self.api.get("/readyz").status_code == 200
            except httpx.TransportError:
                return False

        until(is_ready, "ready")
        return self

    def ask(self, text):
        turn = self.api.post("/v1/messages", params={"wait": PATIENCE}, json={"text": text}).json()
        assert turn["state"] == "complete", turn
        until(lambda: self.events(action="turn_end", turn_id=turn["turnId"]), "the turn's events")
        return turn

    def spawn(self, *arguments, tty=False, **options):
        """As `kubectl exec` runs it: with the container's user and its whole environment."""
        return subprocess.Popen([*self._runc, "exec", *["--tty"] * tty, self._id, *arguments], **options)

    def exec(self, *arguments):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = self.spawn(*arguments, text=True, **pipes)
        stdout, stderr = process.communicate(timeout=PATIENCE)
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def processes(self):
        """PID 1 comes first."""
        return psutil.Process(self.process.pid).children(recursive=True)

    def events(self, **fields):
        lines = map(json.loads, (self.folder / "stdout").read_bytes().split(b"\n")[:-1])
        return [line for line in lines if line.items() >= fields.items()]

    @property
    def stderr(self):
        return (self.folder / "stderr").read_text()

    def wait(self):
        return self.process.wait(PATIENCE)

    def stop(self, number=signal.SIGTERM):
        self.processes()[0].send_signal(number)
        return self.wait()

    def close(self):
        self.api.close()
        if self.process and self.process.poll() is None:
            self.stop(signal.SIGKILL)
