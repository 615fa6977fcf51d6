"""The one reader of claude's status files, and the claude processes of this user's that they describe."""

import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from wrapper.claude.home import Home

if TYPE_CHECKING:  # `ccw ls` starts faster without msgspec
    from wrapper.claude.signals import Mode

_MODES: "dict[str, Mode]" = {"idle": "rest", "shell": "rest", "waiting": "dialog"}
_START_FIELD = 19  # of /proc/PID/stat, counted from the state, which follows the name


class Running(NamedTuple):
    pid: int
    process_start: str
    version: str
    session_id: str
    folder: str
    status: str  # in claude's words, and empty while it boots
    waits_for: str
    started_at: float
    updated_at: float  # 0 if it does not say

    @property
    def mode(self) -> "Mode":
        return _MODES.get(self.status, "busy")

    @property
    def state(self) -> str:
        """As a session's would be named."""
        return {"rest": "ready", "dialog": "waiting", "busy": "busy"}[self.mode] if self.status else "booting"

    def transcript(self, home: Home) -> Path | None:
        """None until its first prompt."""
        return max(home.transcripts(self.session_id), key=os.path.getmtime, default=None)


def read_status(path: Path) -> Running | None:
    """None if the file is absent, or in the middle of a write."""
    try:
        said = json.loads(path.read_bytes())
        return Running(
            pid=int(said.get("pid", 0)),
            process_start=str(said.get("procStart") or ""),
            version=str(said.get("version", "")),
            session_id=str(said.get("sessionId", "")),
            folder=str(said.get("cwd", "")),
            status=str(said.get("status") or ""),
            waits_for=str(said.get("waitingFor") or ""),
            started_at=_seconds(said.get("startedAt")),
            updated_at=_seconds(said.get("statusUpdatedAt")),
        )
    except (OSError, ValueError, AttributeError, TypeError, OverflowError):
        return None


def still_running(path: Path) -> Running | None:
    """Also None if its process has ended, since the file outlives a SIGKILL."""
    claude = read_status(path)
    is_sound = claude and claude.pid > 0 and re.fullmatch(r"[\w-]+", claude.session_id)
    return claude if claude and is_sound and _is_alive(claude.pid, claude.process_start) else None


def all_running(home: Home) -> list[Running]:
    return [claude for path in sorted(home.sessions.glob("*.json")) if (claude := still_running(path))]


def _seconds(milliseconds: float | None) -> float:
    return min(max(0, float(milliseconds or 0) / 1000), 1e11)


def _is_alive(pid: int, started: str) -> bool:
    try:
        os.kill(pid, 0)
        if not os.path.exists("/proc/self"):
            return True
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
        return fields[0] != "Z" and started in ("", fields[_START_FIELD])  # pids are used again
    except (OSError, OverflowError, IndexError):
        return False
