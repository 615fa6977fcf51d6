"""Runs ccw's commands as a person would: from a shell, or in a tmux of the test's own."""

import os
import shlex
import shutil
import subprocess
import tempfile
import threading
import time

import psutil

from tests.support.agent import CCW, PATIENCE, until

# What tmux says of a terminal that no program has changed.
MODES = "#{alternate_on} #{mouse_any_flag} #{mouse_sgr_flag} #{cursor_flag} #{keypad_flag} #{wrap_flag}"
UNTOUCHED = "0 0 0 1 0 1"


def ccw(agent, *arguments, stdin=None, env=None, cwd=None):
    done = subprocess.run(
        [*CCW, *arguments],
        env=agent.env | (env or {}),
        cwd=cwd or agent.work,
        capture_output=True,
        timeout=PATIENCE,
        **({"stdin": subprocess.DEVNULL} if stdin is None else {"input": stdin}),
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    return done


def finish(agent, *command, stdin="", env=None):
    """Runs any program to its end, in the agent's folder and environment."""
    return subprocess.run(
        command,
        env=agent.env | (env or {}),
        cwd=agent.work,
        input=stdin,
        capture_output=True,
        text=True,
        timeout=4 * PATIENCE,
    )


def git(folder, *arguments):
    environ = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(["git", *arguments], cwd=folder, env=environ, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def make_repository(folder, **files):
    folder.mkdir(exist_ok=True)
    git(folder, "init", "--initial-branch=main")
    git(folder, "config", "user.name", "Example")
    git(folder, "config", "user.email", "someone@example.com")
    for name, text in ({"README": "An example.\n"} | files).items():
        (folder / name).write_text(text)
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Begin")
    return folder


class Background:
    """A command that is still running, and what it has printed so far."""

    def __init__(self, agent, *arguments):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            [*CCW, *arguments], env=agent.env, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True
        )
        self.stdout = self.stderr = ""
        self._readers = [threading.Thread(target=self._read, args=(name,)) for name in ("stdout", "stderr")]
        for reader in self._readers:
            reader.start()

    def _read(self, name):
        with getattr(self.process, name) as pipe:
            for line in pipe:
                setattr(self, name, getattr(self, name) + line)

    def prints(self, text):
        until(lambda: text in self.stdout + self.stderr, repr(text))

    def wait(self):
        status = self.process.wait(PATIENCE)
        for reader in self._readers:
            reader.join()
        return status

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.wait()
        print(self.stdout, self.stderr)
        assert "Traceback" not in self.stderr


class Tmux:
    """One pane with a plain shell, in the agent's scratch environment."""

    def __init__(self, agent):
        self._agent = agent
        self._folder = tempfile.mkdtemp(prefix="ccw-tmux-", dir="/tmp")  # a socket's path must be short
        self.command = [shutil.which("tmux"), "-u", "-f", "/dev/null", "-S", f"{self._folder}/socket"]
        self._started = False

    def __call__(self, *arguments):
        return subprocess.run(
            [*self.command, *arguments], env=self._agent.env, capture_output=True, text=True, check=True
        ).stdout

    def run(self, *arguments, env=()):
        """Runs ccw, and then says how it ended and whether the terminal's settings are as they were."""
        if not self._started:
            self("new-session", "-d", "-x", "100", "-y", "30", "-c", str(self._agent.work), "sh")
            self._started = True
        command = shlex.join(["env", *env, *CCW, *arguments])
        script = self._agent.root / "command.sh"
        script.write_text(
            f"trap : INT; printf '\\033[H\\033[2J'; before=$(stty -g); {command}; status=$?\n"
            '[ "$before" = "$(stty -g)" ] && echo "exit=$status restored" || echo "exit=$status broken"\n'
        )
        self("send-keys", "-R")  # clears the screen, so that no test finds what the last command printed
        self.type(f"sh {script}", "Enter")

    def type(self, text, *keys):
        self("send-keys", "-l", "--", text)
        if keys:
            self.press(*keys)

    def press(self, *keys):
        self("send-keys", *keys)

    def insist(self, key, until_gone):
        """claude ignores keys for a moment after a dialog opens."""

        def gone():
            self.press(key)
            time.sleep(0.2)
            return until_gone not in self.screen()

        until(gone, f"{until_gone!r} to go")

    def screen(self, *flags):
        return self("capture-pane", "-p", *flags).replace("\xa0", " ")

    def shows(self, text):
        return until(lambda: text in (screen := self.screen()) and screen, f"{text!r} on the screen", 30)

    def is_restored(self, status=0):
        self.shows(f"exit={status} restored")
        return self("display-message", "-p", MODES).strip() == UNTOUCHED

    def ccw_process(self):
        shell = psutil.Process(int(self("display-message", "-p", "#{pane_pid}")))
        return shell.children()[0].children()[0]

    def close(self):
        if self._started:
            print(self.screen())
            self("kill-server")
        shutil.rmtree(self._folder, ignore_errors=True)  # tmux may still be exiting
