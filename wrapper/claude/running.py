"""The claude processes of this user's, as their own status files describe them. It only ever reads."""

import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from wrapper.claude.home import Home

STATES = {"idle": "ready", "shell": "ready", "waiting": "waiting", "": "booting"}
_START_FIELD = 19  # of /proc/PID/stat, counted from the state, which follows the name


class Running(NamedTuple):
    pid: int
    session_id: str
    folder: str
    state: str  # in ccw's words
    since: float
    waits_for: str

    def transcript(self, home: Home) -> Path | None:
        """None until its first prompt."""
        return max(home.transcripts(self.session_id), key=os.path.getmtime, default=None)


def all_running(home: Home) -> list[Running]:
    return [claude for path in sorted(home.sessions.glob("*.json")) if (claude := read_status(path))]


def read_status(path: Path) -> Running | None:
    """None if its process has ended, since the file outlives a SIGKILL."""
    try:
        said = json.loads(path.read_bytes())
        claude = Running(
            int(said["pid"]),
            str(said["sessionId"]),
            str(said.get("cwd", "")),
            STATES.get(said.get("status", ""), "busy"),
            min(max(0, float(said.get("statusUpdatedAt") or said.get("startedAt") or 0) / 1000), 1e11),
            str(said.get("waitingFor") or ""),
        )
        is_sound = claude.pid > 0 and re.fullmatch(r"[\w-]+", claude.session_id)
        return claude if is_sound and _is_alive(claude.pid, said.get("procStart")) else None
    except (OSError, ValueError, LookupError, TypeError, OverflowError):  # also in the middle of a write
        return None


def _is_alive(pid: int, started: object) -> bool:
    os.kill(pid, 0)
    if not os.path.exists("/proc/self"):
        return True
    fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
    return fields[0] != "Z" and (not started or str(started) == fields[_START_FIELD])  # pids are used again
