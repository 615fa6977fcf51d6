"""Runs git in a folder, so that neither the caller's variables nor the user's aliases change the answer."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from wrapper.base.errors import CcwError
from wrapper.text.display import one_line

# Set inside git's hooks, where they would point every call at the hook's repository.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_DIFF_OPTS")


class GitError(CcwError):
    """git is missing, or refused. The message has its words."""


def git(folder: Path, *arguments: str, env: Mapping[str, str] = {}) -> str:
    """Its output, without the last newline."""
    return os.fsdecode(git_bytes(folder, *arguments, env=env)).removesuffix("\n")


def git_bytes(
    folder: Path,
    *arguments: str,
    env: Mapping[str, str] = {},
    stdin: bytes = b"",
    seconds: float | None = None,
) -> bytes:
    """Its output, exactly."""
    environ = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
    try:
        done = subprocess.run(
            ["git", "-C", folder, "--no-optional-locks", "-c", "core.quotePath=false", *arguments],
            env=environ | dict(env),
            input=stdin,
            capture_output=True,
            timeout=seconds,
        )
    except OSError as error:
        raise GitError(f"cannot run git: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"git did not finish within {seconds:g} s") from None
    if done.returncode:
        said = one_line(os.fsdecode(done.stderr)).removeprefix("fatal: ")
        raise GitError(f"git: {said or f'it or one of its hooks ended with status {done.returncode}'}")
    return done.stdout


def ask(folder: Path, *arguments: str) -> str:
    """For a question to which failure means "there is none"."""
    try:
        return git(folder, *arguments)
    except GitError:
        return ""


def commit_of(folder: Path, name: str) -> str:
    return ask(folder, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
