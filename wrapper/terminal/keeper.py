"""Sees to it that nothing ccw started outlives it, even when ccw is killed."""

import contextlib
import os
import shutil
import signal
import sys
from pathlib import Path

from wrapper.base.errors import SettingError

PR_SET_CHILD_SUBREAPER = 36
SCRATCH_PREFIX = "ccw-run-"
ORPHAN_GRACE_SECONDS = 1.0


def marker(scratch: Path) -> str:
    """The variable that every descendant inherits. Unique as a name, so a nested ccw adds to it."""
    return f"CCW_RUN_{scratch.name.removeprefix(SCRATCH_PREFIX).upper()}"


class Keeper:
    """Owns a private temporary folder, and a sleeping shell that clears up if this process vanishes."""

    def __init__(self) -> None:
        # Named here, because tempfile would fall back to the agent's own folder.
        # claude splits the path of its editor, which lives here, on white space.
        parent = os.environ.get("TMPDIR", "")
        parent = os.path.abspath(parent) if parent.split() == [parent] else "/tmp"
        self.scratch = Path(parent, SCRATCH_PREFIX + os.urandom(8).hex())
        try:
            self.scratch.mkdir(0o700)
        except OSError as error:
            advice = "mount one there, or set TMPDIR"
            raise SettingError(
                f"cannot write in the temporary folder {parent}: {error.strerror}; {advice}"
            ) from None
        if sys.platform == "linux":
            import ctypes

            # Orphans, `setsid` ones too, become our children instead of init's.
            ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        ear, self._lifeline = os.pipe()
        heir = [sys.executable, "-P", "-m", __name__, str(self.scratch)]
        self.pid = os.posix_spawn(
            "/bin/sh",
            ["ccw-keeper", "-c", 'read -r _; exec "$@"', "ccw-keeper", *heir],
            {name: os.environ[name] for name in ("PYTHONPATH", "HOME") if name in os.environ},
            file_actions=[
                (os.POSIX_SPAWN_DUP2, ear, 0),
                (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
                (os.POSIX_SPAWN_DUP2, 1, 2),
            ],
            setsid=True,
        )
        os.close(ear)

    def sweep(self, grace: float, *, spare_own: bool = True) -> None:
        """Ends all that claude started, and unless spared ccw's own subprocesses, within about `grace`."""
        from wrapper.terminal.tree import descendants, end, marked

        end(lambda: descendants(self.pid, spare_own=spare_own) | marked(marker(self.scratch)), grace)

    def close(self) -> None:
        self.sweep(0, spare_own=False)
        shutil.rmtree(self.scratch, ignore_errors=True)
        with contextlib.suppress(ChildProcessError):
            if os.waitpid(self.pid, os.WNOHANG)[0] == 0:
                os.kill(self.pid, signal.SIGKILL)
                os.waitpid(self.pid, 0)
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        os.close(self._lifeline)


def clear_up(scratch: Path) -> None:
    """Ends and removes what a killed ccw left."""
    from wrapper.terminal.tree import end, marked

    end(lambda: marked(marker(scratch)), ORPHAN_GRACE_SECONDS)
    if scratch.name.startswith(SCRATCH_PREFIX):
        shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    clear_up(Path(sys.argv[1]))
