"""Fills in the fields of an event that follow from its own words, so that no reader has to know claude's."""

from msgspec import UNSET

from wrapper.protocol.events import Passthrough, Text, ToolResult
from wrapper.transcript.records import authorship, outcomes


def annotate_text(event: Text, *, is_flagged: bool) -> None:
    """`is_flagged` is whether the record says that claude itself wrote the text."""
    if event.role != "user":
        event.injected = is_flagged or UNSET
    elif is_flagged or authorship.is_injected(event.text):
        event.injected = True
        _summarise(event, event.text)
        event.tasks = outcomes.notified_tasks(event.text)


def annotate_passthrough(event: Passthrough) -> None:
    if event.subtype == "local_command":
        _summarise(event, event.text or "")


def annotate_stored_result(event: ToolResult) -> None:
    """For a result whose record is no longer at hand."""
    block = {"content": event.content, "is_error": event.is_error}
    event.feedback = authorship.feedback({"type": "user"}, block) or UNSET
    outcomes.describe(event, None)


def _summarise(event: Text | Passthrough, text: str) -> None:
    event.summary, is_command = authorship.summarise(text)
    event.is_command = is_command or UNSET
