"""Refuses a conversation that another claude has open. Both would append to one file, and fork it unseen."""

import os
from collections.abc import Sequence
from pathlib import Path

from wrapper.base.errors import SettingError
from wrapper.claude.arguments import take
from wrapper.claude.home import Home, session_id_of
from wrapper.claude.running import Running, all_running


def check_arguments(home: Home, folder: Path, arguments: Sequence[str]) -> None:
    """For before the launch, as claude writes to a conversation as soon as it has resumed it."""
    if "--fork-session" in arguments:
        return
    named, _ = take(arguments, ("-r", "--resume"))
    if named:
        # A transcript's path names a conversation too. A title is left to `check_conversation`.
        check_conversation(home, session_id_of(named[-1]))
    elif "-c" in arguments or "--continue" in arguments:
        for other in all_running(home):
            if _has_the_latest(other, home, folder):
                raise _refusal(other)


def check_conversation(home: Home, session_id: str, *, own_pid: int = 0) -> None:
    other = holder_of(home, session_id, own_pid=own_pid)
    if other:
        raise _refusal(other)


def holder_of(home: Home, session_id: str, *, own_pid: int) -> Running | None:
    for other in all_running(home):
        if other.session_id == session_id and other.pid != own_pid:
            return other
    return None


def describe(other: Running) -> str:
    return (
        f"the conversation {other.session_id} is open in another claude (pid {other.pid}, in {other.folder})"
    )


def _has_the_latest(other: Running, home: Home, folder: Path) -> bool:
    """`--continue` takes the conversation of this folder that was written last."""
    transcript = other.transcript(home)
    if transcript is None or Path(other.folder).resolve() != folder.resolve():
        return False
    return transcript == max(transcript.parent.glob("*.jsonl"), key=os.path.getmtime)


def _refusal(other: Running) -> SettingError:
    return SettingError(
        f"{describe(other)}. "
        f"Close that one, or go on in a copy: give claude `--resume {other.session_id} --fork-session`"
    )
