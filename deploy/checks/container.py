"""Runs the built image with crun, the way an engine would, in this process's network namespace."""

import json
import os
import subprocess
import uuid

import httpx
import psutil

from tests.support.agent import PATIENCE, TOKEN, until
from wrapper.claude.scratch import model_variables

TMPFS_OPTIONS = ["nosuid", "nodev", "noexec"]  # as Docker mounts them


class Container:
    def __init__(self, cache, folder, model):
        self.image = json.loads((cache / "image.json").read_text())["Docker"]["config"]
        self.rootfs = (cache / "rootfs").resolve()
        self.folder, self.model = folder, model
        self.crun = ["crun", "--cgroup-manager=disabled", "--root", folder / "crun"]
        self.api = httpx.Client(
            base_url="http://127.0.0.1:8080",
            headers={"Authorization": f"Bearer {TOKEN}"},
            timeout=PATIENCE,
            trust_env=False,
        )
        self.process = None

    def start(self, *arguments, env=None, user=None, tmpfs=("/tmp", "/home/agent", "/workspace"), binds=None):
        """Read-only, with no capabilities. `binds` maps a path inside to a folder outside."""
        uid, gid = map(int, (user or self.image["User"]).split(":"))
        variables = dict(entry.split("=", 1) for entry in self.image["Env"])
        variables |= model_variables(self.model.url) | {"CCW_API_TOKEN": TOKEN} | (env or {})
        mounts = [("/proc", "proc", "proc", []), ("/dev", "tmpfs", "tmpfs", ["mode=755"])]
        mounts += [("/dev/pts", "devpts", "devpts", ["newinstance", "ptmxmode=0666", "mode=0620"])]
        mounts += [(path, "tmpfs", "tmpfs", [*TMPFS_OPTIONS, "mode=1777"]) for path in tmpfs]
        mounts += [(path, "bind", str(source), ["bind"]) for path, source in (binds or {}).items()]
        spec = {
            "ociVersion": "1.0.2",
            "root": {"path": str(self.rootfs), "readonly": True},
            "process": {
                "args": [*self.image["Entrypoint"], *arguments],
                "env": [f"{name}={value}" for name, value in variables.items()],
                "cwd": self.image["WorkingDir"],
                "user": {"uid": uid, "gid": gid},
                "capabilities": {},
                "noNewPrivileges": True,
            },
            "mounts": [
                dict(zip(("destination", "type", "source", "options"), m, strict=True)) for m in mounts
            ],
            "linux": {"namespaces": [{"type": kind} for kind in ("pid", "mount", "ipc", "uts")]},
        }
        (self.folder / "config.json").write_text(json.dumps(spec))
        self.name = f"ccw-{uuid.uuid4().hex}"
        with (self.folder / "stdout").open("wb") as stdout, (self.folder / "stderr").open("wb") as stderr:
            self.process = subprocess.Popen(
                [*self.crun, "run", "--bundle", self.folder, self.name],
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

    def command(self, *arguments, tty=False):
        """As `kubectl exec` runs it: with the container's user and its whole environment."""
        process = json.loads((self.folder / "config.json").read_text())["process"]
        description = self.folder / f"exec-{uuid.uuid4().hex}.json"
        description.write_text(json.dumps(process | {"args": arguments, "terminal": tty}))
        return [*map(os.fspath, self.crun), "exec", "--process", os.fspath(description), self.name]

    def exec(self, *arguments):
        return subprocess.run(self.command(*arguments), capture_output=True, text=True, timeout=PATIENCE)

    def processes(self):
        """PID 1 comes first."""
        state = json.loads(subprocess.check_output([*self.crun, "state", self.name]))
        init = psutil.Process(state["pid"])
        return [init, *init.children(recursive=True)]

    def events(self, **fields):
        lines = map(json.loads, (self.folder / "stdout").read_bytes().split(b"\n")[:-1])
        return [line for line in lines if line.items() >= fields.items()]

    @property
    def stderr(self):
        return (self.folder / "stderr").read_text()

    def wait(self):
        return self.process.wait(PATIENCE)

    def stop(self, signal="TERM"):
        subprocess.run([*self.crun, "kill", self.name, signal], check=True)
        return self.wait()

    def close(self):
        self.api.close()
        if self.process and self.process.poll() is None:
            self.stop("KILL")
