"""Someone who runs `ccw doctor`, with a home, a project and a claude of their own."""

import json
import subprocess

import psutil

from tests.support.agent import CCW, until
from wrapper.claude.version import OLDEST
from wrapper.doctor import examine, live

SAYS_VERSION = '[ "$1" = --version ] && echo "{} (Claude Code)" && exit\n'
NEW_ENOUGH = SAYS_VERSION.format(".".join(map(str, OLDEST)))
HANGS = 'trap "" TERM; sleep 600 & echo $! > "$(dirname "$0")/pid"; wait'


class Person:
    def __init__(self, root):
        self.root = root
        for name in ("home/.claude", "tmp", "project"):
            (root / name).mkdir(parents=True)
        self.env = {"HOME": str(root / "home"), "TMPDIR": str(root / "tmp"), "PATH": f"{root}:/usr/bin:/bin"}
        self.process = None

    def install(self, script):
        (self.root / "claude").write_text(f"#!/bin/sh\n{script}\n")
        (self.root / "claude").chmod(0o755)

    def start(self, *arguments, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE):
        pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": stderr, "text": True}
        self.process = subprocess.Popen([*CCW, *arguments], env=self.env, cwd=self.root / "project", **pipes)
        return self.process

    def doctor(self, seconds=300, *options):
        out, self.stderr = self.start("doctor", "--json", "--timeout", str(seconds), *options).communicate()
        results = {result["check"]: result for result in map(json.loads, out.splitlines())}
        assert tuple(results) == (live.NAMES if "--live" in options else examine.NAMES)
        assert not self.traces()
        return results

    def hung_pid(self):
        file = self.root / "pid"
        return int(until(lambda: file.exists() and file.read_text()))

    def traces(self):
        """Scratch files, and processes that were given a scratch folder."""
        found = list((self.root / "tmp").iterdir())
        for process in psutil.process_iter(["environ"]):
            if (process.info["environ"] or {}).get("TMPDIR", "").startswith(f"{self.root}/tmp/"):
                found.append(process)
        return found


def failures(results):
    return {name: result["detail"] for name, result in results.items() if result["status"] == "failed"}
