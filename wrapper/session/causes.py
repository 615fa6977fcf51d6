"""Adds to the transcript's events the causes that claude leaves out, or gets wrong."""

from collections.abc import Callable

from msgspec import UNSET

from wrapper.protocol.events import StreamEvent, Text, ToolResult
from wrapper.session.machine.abort import ERRORS, Reason
from wrapper.transcript.follow.task_output import output_of
from wrapper.transcript.records import outcomes

OUTPUT_LINES = 40
OUTPUT_CHARACTERS = 4000


def add_stop_reason(event: StreamEvent, reason: Reason) -> None:
    """ccw stops a turn by pressing Escape, so claude blames a user even for a cost cap or a time limit."""
    if isinstance(event, ToolResult) and outcomes.was_cut_short(event):
        event.stop_reason = reason
        event.summary = f"stopped: {ERRORS[reason]}"
    elif isinstance(event, Text) and outcomes.is_interrupt_marker(event):
        event.summary = ERRORS[reason]


def add_failed_output(event: StreamEvent, mask: Callable[[str], str]) -> None:
    """A notification gives a failed command's exit code, but only the name of the file with its output."""
    if not isinstance(event, Text):
        return
    for task in event.tasks or ():
        if task.exit_code:
            # It is masked before it is cut, as half of a secret would not be recognised.
            lines = mask(output_of(task.id, event)).strip("\n").split("\n")
            task.output = "\n".join(lines[-OUTPUT_LINES:])[-OUTPUT_CHARACTERS:] or UNSET
