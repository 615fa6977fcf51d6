"""Sees to it that nothing ccw started outlives it, even when ccw is killed."""

import contextlib
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from wrapper.terminal.marks import path_mark, window_mark
from wrapper.terminal.memory import DIE_FIRST
from wrapper.terminal.scratch import PREFIX, Scratch

if TYPE_CHECKING:  # claude is launched before psutil is imported
    from psutil import Process

PR_SET_CHILD_SUBREAPER = 36
MARKER_PREFIX = "CCW_RUN_"
MARK_FILE = "mark"
ORPHAN_GRACE_SECONDS = 1.0


def marker(scratch: Path) -> str:
    """The variable that every descendant inherits. Unique as a name, so a nested ccw adds to it."""
    return MARKER_PREFIX + scratch.name.removeprefix(PREFIX).upper()


def _marks(scratch: Path) -> tuple[str, str]:
    return marker(scratch), f"/{scratch.name}/{MARK_FILE}"


class Keeper:
    """Owns a private temporary folder, and a sleeping shell that clears up if this process vanishes."""

    def __init__(self, temporary: str = "") -> None:
        self.files = Scratch(temporary)
        self.scratch = self.files.path
        if sys.platform == "linux":
            import ctypes

            # Orphans, `setsid` ones too, become our children instead of init's.
            ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        heir = [sys.executable, "-P", "-m", __name__, str(self.scratch)]
        # It wakes when its stdin closes, which the kernel sees to however this process ends.
        self._shell = subprocess.Popen(
            ["ccw-keeper", "-c", 'read -r _; exec "$@"', "ccw-keeper", *heir],
            executable="/bin/sh",
            env={name: os.environ[name] for name in ("PYTHONPATH", "HOME") if name in os.environ},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.pid = self._shell.pid

    def variables(self) -> dict[str, str]:
        """What marks a program, and all that it starts, as this run's."""
        run = marker(self.scratch)
        path = f"{os.environ.get('PATH', os.defpath)}:{path_mark(run)}"
        return {run: "1", "WINDOWID": window_mark(run), "PATH": path}

    def shell_mark(self) -> str:
        """A line of shell that marks the shell and all it starts, where `variables` are hidden or lost."""
        file = shlex.quote(str(self.files.keep(MARK_FILE, "")))
        mark = path_mark(marker(self.scratch))
        # A login shell can set a PATH of its own.
        mend_path = f'case ":$PATH:" in *:{mark}:*) ;; *) export PATH="$PATH:{mark}" ;; esac'
        return f"if [ -r {file} ]; then exec 9< {file}; fi; {mend_path}; {DIE_FIRST}"

    def sweep(self, grace: float, *, spare_own: bool = True) -> None:
        """Ends all that claude started, and unless spared ccw's own subprocesses, within about `grace`."""
        from wrapper.terminal.ownership import without_a_persons
        from wrapper.terminal.tree import descendants, end, marked

        def find() -> "set[Process]":
            found = descendants(self.pid, spare_own=spare_own) | marked(*_marks(self.scratch))
            return without_a_persons(found, marker(self.scratch))

        end(find, grace)

    def close(self) -> None:
        self.sweep(0, spare_own=False)
        shutil.rmtree(self.scratch, ignore_errors=True)
        with self._shell:
            self._shell.kill()
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def clear_up(scratch: Path) -> None:
    """Ends and removes what a killed ccw left."""
    from wrapper.terminal.ownership import without_a_persons
    from wrapper.terminal.tree import end, marked

    end(lambda: without_a_persons(marked(*_marks(scratch)), marker(scratch)), ORPHAN_GRACE_SECONDS)
    if scratch.name.startswith(PREFIX):
        shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    clear_up(Path(sys.argv[1]))
