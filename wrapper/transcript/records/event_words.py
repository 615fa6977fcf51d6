"""Which words of an event the person or the main agent said or thought.

The rationale policy and `ccw export NAME` both ask here. `prose_fields.py` answers the same question for a
record, with only the standard library.
"""

from typing import NamedTuple

from wrapper.protocol import events as ev


class Said(NamedTuple):
    role: str
    text: str


def said_in(event: ev.StreamEvent) -> Said | None:
    if event.agent_id:
        return None
    match event:
        case ev.Text() if not event.injected:
            return Said(event.role, event.text)
        case ev.Thinking() if not event.injected:
            return Said("assistant", event.text)
        case ev.ToolResult(feedback=str(typed_at_refusal)):
            return Said("user", typed_at_refusal)
    return None
