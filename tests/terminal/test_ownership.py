"""When a run ends, all of the agent's panes end with it, and none of a person's."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.support.agent import running, until

# Stands for ccw. It runs each line of its input as the agent would, and ends the run when the input ends.
SUPERVISOR = """
import os, subprocess, sys
from wrapper.terminal.cleanup_guard import Keeper
keeper = Keeper()
env = os.environ | keeper.variables()
for line in sys.stdin:
    subprocess.run(line, shell=True, env=env, stdin=subprocess.DEVNULL, check=True)
    print(flush=True)
keeper.close()
"""

pytestmark = pytest.mark.skipif(not shutil.which("tmux") and not os.environ.get("CI"), reason="needs tmux")


class Scene:
    def __init__(self, folder):
        self._folder = folder
        self._tmux = f"tmux -f /dev/null -S {folder}/socket"
        # ccw itself runs in some other tmux, as it often does.
        self._env = {"PATH": os.environ["PATH"], "SHELL": "/bin/sh", "TMUX_PANE": "%9"}
        self._pids = []
        pipe = subprocess.PIPE
        self.ccw = subprocess.Popen(
            [sys.executable, "-c", SUPERVISOR], env=self._env, stdin=pipe, stdout=pipe, text=True
        )

    def agent(self, command):
        return self._start(command, self._as_agent)

    def person(self, command):
        return self._start(command, lambda line: subprocess.run(line, shell=True, env=self._env, check=True))

    def _as_agent(self, line):
        print(line, file=self.ccw.stdin, flush=True)
        assert self.ccw.stdout.readline() == "\n"

    def _start(self, command, run):
        """Returns the pid of the process that stands for `{sleep}` in the command."""
        script = self._folder / f"sleep{len(self._pids)}"
        script.write_text(
            f"trap '' HUP; echo $$ > {script}.new; mv {script}.new {script}.pid; exec sleep 600"
        )
        run(command.format(tmux=self._tmux, sleep=f"sh {script}"))
        until(Path(f"{script}.pid").exists)
        self._pids.append(int(Path(f"{script}.pid").read_text()))
        return self._pids[-1]

    def end(self, how):
        """Returns once the clearing up is over."""
        [keeper] = [p for p in psutil.Process(self.ccw.pid).children() if p.cmdline()[:1] == ["ccw-keeper"]]
        if how == "killed":
            self.ccw.kill()
        self.ccw.stdin.close()
        self.ccw.wait()
        until(lambda: not running(keeper.pid))

    def sessions(self):
        listing = f"{self._tmux} list-sessions -F '#S'"
        return subprocess.run(listing, shell=True, capture_output=True, text=True).stdout.split()

    def close(self):
        with self.ccw:
            self.ccw.kill()
        subprocess.run(f"{self._tmux} kill-server", shell=True, capture_output=True)
        for pid in filter(running, self._pids):
            psutil.Process(pid).kill()


@pytest.fixture
def scene():
    with tempfile.TemporaryDirectory(prefix="ccw-tmux-", dir="/tmp") as folder:  # A socket's path is short.
        scene = Scene(Path(folder))
        yield scene
        scene.close()


@pytest.mark.parametrize("how", ["stopped", "killed"])
def test_only_a_persons_panes_outlive_the_run_under_the_agents_server(scene, how):
    agents = [scene.agent("{tmux} new-session -d -s its {sleep}")]
    persons = [
        scene.person("{tmux} new-session -d -s mine {sleep}"),
        scene.person("{tmux} new-window -t mine: '({sleep} &); sleep 600'"),
    ]
    agents += [
        scene.agent("{tmux} new-session -d -s later '({sleep} &); sleep 600'"),
        scene.agent("{tmux} new-window -t its: 'exec env -i {sleep}'"),
        scene.agent("{sleep} &"),
    ]
    scene.end(how)
    assert [running(pid) for pid in agents + persons] == [False] * 4 + [True] * 2
    until(lambda: scene.sessions() == ["mine"])


def test_a_window_that_a_person_adds_to_the_agents_session_stays(scene):
    its = scene.agent("{tmux} new-session -d -s its {sleep}")
    mine = scene.person("{tmux} new-window -t its: {sleep}")
    scene.end("stopped")
    assert (running(its), running(mine)) == (False, True)


def test_a_server_that_only_the_agent_uses_ends(scene):
    its = scene.agent("{tmux} new-session -d -s its {sleep}")
    server = psutil.Process(its).ppid()
    scene.end("stopped")
    assert (running(its), running(server)) == (False, False)


def test_the_agents_pane_in_a_persons_server_ends(scene):
    mine = scene.person("{tmux} new-session -d -s mine {sleep}")
    its = scene.agent("{tmux} new-window -t mine: {sleep}")
    scene.end("stopped")
    assert (running(its), running(mine)) == (False, True)
