"""Which releases of Claude Code work."""

import re
import subprocess
from collections.abc import Mapping

from wrapper.base.errors import CcwError

OLDEST = (2, 1, 196)  # the first whose hooks carry `prompt_id`
ANSWER_SECONDS = 5


def stated_version(binary: str, environ: Mapping[str, str] | None = None) -> str:
    """Raises CcwError, with the cause, when the binary does not say."""
    try:
        answer = subprocess.run(
            [binary, "--version"],
            env=environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=ANSWER_SECONDS,
        )
    except OSError as error:
        raise CcwError(f"cannot start {binary}: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise CcwError(f"`{binary} --version` did not end within {ANSWER_SECONDS} s") from None
    # A launcher script may print lines of its own first.
    if found := re.search(r"^(\d+\.\d+\.\d+)\S* \(Claude Code\)", answer.stdout, re.MULTILINE):
        return found[1]
    said = answer.stdout.strip()[:300] or "none"
    raise CcwError(
        f"`{binary} --version` names no Claude Code release: status {answer.returncode}, output: {said}"
    )


def is_older(version: str, than: tuple[int, ...]) -> bool:
    """False for a version that is not known."""
    return () < tuple(map(int, re.findall(r"\d+", version)[:3])) < than


def objection(version: str) -> str:
    """Why this version cannot be used, or nothing."""
    if not is_older(version, OLDEST):
        return ""
    return f"Claude Code {version} is too old: ccw needs {'.'.join(map(str, OLDEST))} or newer"
