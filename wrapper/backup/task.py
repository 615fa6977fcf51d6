"""The task of a `--once` run. A later run with the same prompt goes on with it, if it was cut off."""

import hashlib
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from wrapper.backup.archive import TASK
from wrapper.base.files import write_whole
from wrapper.protocol.turns import Turn
from wrapper.store.folder import SessionDir

if TYPE_CHECKING:  # A start reads the task before it launches claude, and so before the heavy imports.
    from wrapper.session.manager import Session

# These endings say nothing about the task, only about the machine that it ran on.
_CUT_OFF = ("crashed", "shutdown", "not_delivered")

_GO_ON = (
    "Your work on the task below was cut off, and you are now on another machine. The files are as they were "
    "shortly before that, so your last steps may be missing. Check what is done, and finish the task.\n\n"
)


class _Task(Struct):
    prompt_digest: str
    turns_before: int  # Every later turn of the session is a try at this task.


def turns_before_task(where: SessionDir, prompt: str) -> int | None:
    """None unless an earlier run began this task, and did not see it through."""
    try:
        task = msgspec.json.decode((where.path / TASK).read_bytes(), type=_Task)
    except (OSError, msgspec.DecodeError):
        return None
    return task.turns_before if task.prompt_digest == _digest(prompt) else None


async def earlier_tries(session: "Session", prompt: str) -> list[Turn]:
    """The turns that earlier runs spent on this task, oldest first. If there are none, it begins now."""
    where = session.workplace.where
    turns_before = turns_before_task(where, prompt)
    if turns_before is None:
        task = _Task(_digest(prompt), session.turns.ended_count)
        write_whole(where.path / TASK, msgspec.json.encode(task))
        return []
    count = session.turns.ended_count - turns_before
    tries = []
    for _, turn in reversed(session.turns.page(session.turns.ended_count + 1, max(count, 0))):
        await session.turns.ended(turn.turn_id)  # The result of the one that was cut waits for the backup.
        tries.append(session.turns.get(turn.turn_id) or turn)
    return tries


def left_of(cap: float, tries: list[Turn]) -> float:
    return round(cap - sum(turn.cost_usd or 0 for turn in tries), 9)


def forget_task(where: SessionDir) -> None:
    (where.path / TASK).unlink(missing_ok=True)


def was_cut_off(turn: Turn) -> bool:
    return not turn.ended or turn.stop_reason in _CUT_OFF


def prompt_to_go_on(prompt: str) -> str:
    """The task is repeated, because the backup may be from before claude had recorded it."""
    return _GO_ON + prompt


def _digest(prompt: str) -> str:
    return hashlib.sha256(prompt.encode(errors="surrogateescape")).hexdigest()
