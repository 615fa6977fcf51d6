"""Finds the file to which claude sends a running command's output. None of this is documented.

The file is named after a task, and a call's task is told only once it goes on in the background. But the
shell that has the file as its stdout has the command among its arguments.
"""

import contextlib
import os
import re
import shlex
import stat
from collections import defaultdict
from typing import NamedTuple

import psutil

_OUTPUT_FILE = re.compile(r"/.+/tasks/([\w-]+)\.output")
_QUOTED_QUOTE = "'\"'\"'"
# The sandbox wraps the shell in several more, and each of them quotes the command once again.
_MAX_WRAPPINGS = 6


class Shell(NamedTuple):
    task_id: str
    path: str
    script: str
    process: psutil.Process

    def runs(self, command: str) -> bool:
        quoted = "'" + command.replace("'", _QUOTED_QUOTE) + "'"
        spellings = {quoted, shlex.quote(command)}
        for _ in range(_MAX_WRAPPINGS):
            if any(self._evaluates(spelling) for spelling in spellings):
                return True
            spellings = {spelling.replace("'", _QUOTED_QUOTE) for spelling in spellings}
        return False

    def _evaluates(self, quoted: str) -> bool:
        endings = (" < /dev/null && pwd", " && pwd")
        return any(f"&& eval {quoted}{ending}" in self.script for ending in endings)

    def open_output(self) -> int | None:
        """A descriptor, unless the path no longer leads to the shell's own file without any link."""
        try:
            descriptor = os.open(self.path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY)
        except OSError:
            return None
        status = os.fstat(descriptor)
        is_plain = stat.S_ISREG(status.st_mode) and status.st_nlink == 1
        # The system names an open file by its real path, so this also fails if a folder was swapped.
        if is_plain and _path_of(psutil.Process(), descriptor) == self.path:
            return descriptor
        os.close(descriptor)
        return None

    def has_ended(self) -> bool:
        return not self.process.is_running()


def command_of(tool: str, tool_input: object) -> str:
    """Empty for a call that prints to no such file."""
    match tool, tool_input:
        case "Bash", {"command": str(command)}:
            return command
    return ""


def shells_under(claude_pid: int) -> list[Shell]:
    """Those of claude itself. What runs below one of them, such as another claude, is not looked at."""
    children = defaultdict(list)
    for process in psutil.process_iter(["ppid"]):
        children[process.info["ppid"]].append(process)
    shells = []
    waiting = children.pop(claude_pid, [])
    while waiting:
        process = waiting.pop()
        file = _OUTPUT_FILE.fullmatch(_path_of(process, 1))
        if file:
            with contextlib.suppress(psutil.Error):
                shells.append(Shell(file[1], file[0], " ".join(process.cmdline()), process))
        else:
            waiting += children.pop(process.pid, [])  # The binary may be a script that starts claude.
    return shells


def _path_of(process: psutil.Process, descriptor: int) -> str:
    with contextlib.suppress(psutil.Error, OSError):
        for file in process.open_files():
            if file.fd == descriptor:
                return file.path
    return ""
