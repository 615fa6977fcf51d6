"""Finds and ends processes."""

import contextlib
import os
import time
from collections.abc import Callable

import psutil

from wrapper.terminal.marks import has_path_mark

POLL_SECONDS = 0.01
KILL_SECONDS = 1.0  # a process stuck in the kernel can outlast SIGKILL


def family(pid: int) -> list[psutil.Process]:
    try:
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []


def lineage(pid: int) -> list[psutil.Process]:
    """The process, its parent, and so on."""
    try:
        process = psutil.Process(pid)
        return [process, *process.parents()]
    except psutil.Error:
        return []


def is_started_since(process: psutil.Process, keeper_pid: int, *, spare_own: bool) -> bool:
    """Our child, and younger than the keeper: a shell that ran `exec ccw` hands older ones down."""
    try:
        if process.ppid() != os.getpid() or process.pid == keeper_pid:
            return False
        born = 0.0
        with contextlib.suppress(psutil.Error):
            born = psutil.Process(keeper_pid).create_time()
        return process.create_time() >= born and not (spare_own and is_own(process))
    except (psutil.Error, OSError):
        return False


def descendants(keeper_pid: int, *, spare_own: bool) -> set[psutil.Process]:
    children = [
        c for c in psutil.Process().children() if is_started_since(c, keeper_pid, spare_own=spare_own)
    ]
    return {process for child in children for process in family(child.pid)}


def is_own(child: psutil.Process) -> bool:
    """Nothing below claude can join ccw's session. So start ccw's own without `start_new_session`."""
    return os.getsid(child.pid) == os.getsid(0)


def marked(variable: str, file: str) -> set[psutil.Process]:
    """The processes that inherited the variable or the open file, and their children."""
    found: set[psutil.Process] = set()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process not in found and _bears(process, variable, file):
                found.update(family(process.pid))
    return {process for process in found if process.pid != os.getpid()}


def _bears(process: psutil.Process, variable: str, file: str) -> bool:
    with contextlib.suppress(psutil.AccessDenied):
        if variables := process.environ():
            # A pane that it opened in a tmux server of someone else's has only its PATH.
            return variable in variables or has_path_mark(variables, variable)
    # macOS hides the variables of its own programs, such as sh and sleep, and `env -i` has none.
    return any(opened.path.endswith(file) for opened in process.open_files())


def end(find: Callable[[], set[psutil.Process]], grace: float) -> None:
    """SIGTERM, and SIGKILL after `grace`. It looks again until none is left, since they may still fork."""
    kill_at = time.monotonic() + grace
    asked: set[psutil.Process] = set()
    while (living := set(filter(_alive, find() | asked))) and time.monotonic() < kill_at + KILL_SECONDS:
        # Parents first, so that each gets to clean up before it sees a child die.
        for process in sorted(living, key=_age_order):
            with contextlib.suppress(psutil.Error):
                if time.monotonic() >= kill_at:
                    process.kill()
                elif process not in asked:
                    process.terminate()
        asked = living
        time.sleep(POLL_SECONDS)


def _age_order(process: psutil.Process) -> tuple[float, int]:
    try:
        return process.create_time(), process.pid
    except psutil.Error:
        return 0, process.pid


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
