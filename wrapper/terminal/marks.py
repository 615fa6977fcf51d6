"""The values that mark a run's PATH and WINDOWID. `ownership.py` says why."""

import zlib
from collections.abc import Mapping


def path_mark(run: str) -> str:
    """It outlives the run in a tmux server, so it is a folder that no other user can make."""
    return f"/nonexistent/{run}"


def window_mark(run: str) -> str:
    """A number, as programs expect. claude's terminal has no window, so no true value is lost."""
    return str(zlib.crc32(run.encode()))


def has_path_mark(variables: Mapping[str, str], run: str) -> bool:
    return path_mark(run) in variables.get("PATH", "").split(":")
