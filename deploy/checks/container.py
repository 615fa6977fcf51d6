"""Runs the built image as an engine would: PID 1, a read-only root, no capabilities, and our network."""

import json
import shlex
import signal
import subprocess

import httpx
import psutil

from tests.support.agent import PATIENCE, TOKEN, until
from wrapper.scripted.scratch import model_variables

DEVICES = ("null", "zero", "full", "random", "urandom", "tty")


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

    def start(self, *arguments, env=None, user=None, tmpfs=("/tmp", "/home/agent", "/workspace"), binds=None):
        """`binds` maps a path inside to a folder outside. A tmpfs is noexec, as Docker mounts it."""
        uid, gid = (user or self.image["User"]).split(":")
        self._as_user = ["setpriv", "--reuid", uid, "--regid", gid, "--clear-groups", "--no-new-privs"]
        # setpriv keeps its own capabilities until it starts a program. An engine has dropped them by then.
        self._as_user += ["--bounding-set=-all", "--inh-caps=-all", "env"]
        self._environ = dict(entry.split("=", 1) for entry in self.image["Env"])
        self._environ |= model_variables(self.model.url) | {"CCW_API_TOKEN": TOKEN} | (env or {})
        root = str(self.rootfs)
        steps = [
            ["mount", "--bind", "-o", "ro", root, root],
            ["mount", "-t", "proc", "proc", f"{root}/proc"],
            ["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", f"{root}/dev"],
            ["cp", "-a", *(f"/dev/{name}" for name in DEVICES), f"{root}/dev"],
            ["mkdir", f"{root}/dev/pts"],
            ["mount", "-t", "devpts", "-o", "newinstance,ptmxmode=0666", "devpts", f"{root}/dev/pts"],
            ["ln", "-s", "pts/ptmx", "/proc/self/fd", f"{root}/dev"],
            *(["mount", "-t", "tmpfs", "-o", "nosuid,nodev,noexec", "tmpfs", root + path] for path in tmpfs),
            *(["mount", "--bind", str(source), root + path] for path, source in (binds or {}).items()),
        ]
        enter = ["exec", "unshare", "--root", root, "--wd", self.image["WorkingDir"], *self._as_user]
        setup = " && ".join(map(shlex.join, [*steps, [*enter, *self.image["Entrypoint"], *arguments]]))
        with (self.folder / "stdout").open("wb") as stdout, (self.folder / "stderr").open("wb") as stderr:
            self.process = subprocess.Popen(
                ["unshare", "--mount", "--pid", "--kill-child", "sh", "-c", setup],
                env=self._environ,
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

    def spawn(self, *arguments, **options):
        """As `kubectl exec` runs it: with the container's user and its whole environment."""
        enter = ["nsenter", "--target", str(self.processes()[0].pid), "--mount", "--pid", "--root", "--wd"]
        return subprocess.Popen([*enter, *self._as_user, *arguments], env=self._environ, **options)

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
