"""Which releases of Claude Code work."""

import re
import subprocess

OLDEST = (2, 1, 200)


def ask_version(binary: str) -> str:
    """Empty when the binary does not say."""
    try:
        answer = subprocess.run(
            [binary, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=5
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    found = re.match(rb"\d+\.\d+\.\d+", answer.stdout)
    return found[0].decode() if found else ""


def objection(version: str) -> str:
    """Why this version cannot be used, or nothing."""
    numbers = tuple(map(int, re.findall(r"\d+", version)[:3]))
    if not numbers or numbers >= OLDEST:
        return ""
    return f"Claude Code {version} is too old: ccw needs {'.'.join(map(str, OLDEST))} or newer"
