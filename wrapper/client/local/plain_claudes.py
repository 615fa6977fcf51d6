"""Claude sessions that no ccw supervises. They can be listed, followed and copied, and nothing else."""

import contextlib
import os
from collections.abc import Collection
from pathlib import Path

from wrapper.base.errors import SettingError
from wrapper.claude.home import Home
from wrapper.claude.running import Running, all_running
from wrapper.terminal import scratch

PREFIX = "claude:"  # no session's name can have a colon


def plain_claudes(supervised: Collection[object] = ()) -> dict[str, Running]:
    """By name. `supervised` has the conversations that are known to be ccw's."""
    return {
        f"{PREFIX}{claude.pid}": claude
        for claude in all_running(Home(os.environ))
        if claude.session_id not in supervised and not _was_launched_by_ccw(claude.pid)
    }


def plain_claude(name: str) -> Running:
    claude = plain_claudes().get(name)
    if not claude:
        raise SettingError(f"no plain claude is running as {name!r}; `ccw ls` lists them")
    return claude


def _was_launched_by_ccw(pid: int) -> bool:
    """Such as by one with another state folder."""
    with contextlib.suppress(OSError):
        return f"/{scratch.PREFIX}".encode() in Path(f"/proc/{pid}/cmdline").read_bytes()
    return False
