"""Whose a prompt is that claude has just taken up: the open turn's, or nobody's.

claude does not say. So it is decided from two things: where the prompt came from, and how far the turn is.
"""

from collections.abc import Iterable
from typing import Literal

from wrapper.session.machine.tasks import Task

Source = Literal[
    "words",  # Someone typed it, or claude goes on after a usage limit.
    "own_agent",  # The report of a subagent or a workflow that the open turn started.
    "own_shell",  # News of a shell or a monitor that the open turn started.
    "unknown_task",  # News of a task whose start no hook has told of.
    "other_task",  # News of a task that the open turn did not start.
    "schedule",  # claude has scheduled it for itself.
    "awaited_schedule",  # The same, in a turn that ends the session and so holds all background work.
]
Stage = Literal[
    "no_turn",
    "waiting",  # For its words to be taken, for its tasks or its check, or for a usage limit to be reset.
    "command",  # It is a slash command that has not reached the model.
    "complete",  # It needs no further prompt.
]

# The stages in which a prompt from each source is the open turn's. In any other it is nobody's.
JOINS_IN: dict[Source, tuple[Stage, ...]] = {
    # A command such as a skill turns into a prompt. Words after a complete turn are the next turn's.
    "words": ("waiting", "command"),
    # What an agent has found is part of the answer, even when the turn had stopped counting on it.
    "own_agent": ("waiting", "command", "complete"),
    # A shell can run for ever, so it holds no turn open. Its news counts while something else does.
    "own_shell": ("waiting",),
    # This may be the very report that the turn waits for.
    "unknown_task": ("waiting",),
    # It would put another turn's answer, tokens and approvals into this one.
    "other_task": (),
    # It is a job of its own, which the clock has started. That is so even if the open turn set it.
    "schedule": (),
    # No later turn could take it.
    "awaited_schedule": ("waiting", "command", "complete"),
}


def source_of_news(task: Task | None) -> Source:
    if task is None:
        return "unknown_task"
    if not task.own:
        return "other_task"
    return "own_agent" if task.is_agent else "own_shell"


def joins_turn(sources: Iterable[Source], stage: Stage) -> bool:
    """One prompt can hold the news of several tasks. It is the turn's if any of them is."""
    return any(stage in JOINS_IN[source] for source in sources)
