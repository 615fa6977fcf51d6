"""Collects claude's exit status and the orphans that ccw adopts, but no status that other code waits for."""

import contextlib
import os
import signal
import sys
from collections.abc import Callable

import anyio
import psutil

from wrapper.terminal.child import Child
from wrapper.terminal.tree import is_own

UNCLAIMED_SECONDS = 30.0  # a dead child that nobody has claimed by then is an orphan of one of ccw's own


async def reap(child: Child, on_death: Callable[[], None]) -> None:
    due: dict[psutil.Process, float] = {}
    with anyio.open_signal_receiver(signal.SIGCHLD) as deaths:
        while True:
            child.reap()
            on_death()
            now, before, due = anyio.current_time(), due, {}
            for other in psutil.Process().children() if _may_have_dead_child() else ():
                with contextlib.suppress(psutil.Error, OSError):
                    if other.pid != child.pid and other.status() == psutil.STATUS_ZOMBIE:
                        if is_own(other) and (at := before.get(other, now + UNCLAIMED_SECONDS)) > now:
                            due[other] = at
                        else:
                            os.waitpid(other.pid, os.WNOHANG)
            with anyio.move_on_after(min(due.values()) - now if due else None):
                await anext(deaths)


def _may_have_dead_child() -> bool:
    """One system call, where listing the children reads all of /proc. It collects nothing."""
    if sys.platform == "linux":
        with contextlib.suppress(ChildProcessError):
            return os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
    return True
