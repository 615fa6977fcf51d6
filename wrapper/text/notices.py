"""The events that are worth a notification or a bell, and what to say of them."""

from wrapper.protocol import events as ev


def notice_of(event: ev.AnyEvent) -> tuple[str, str] | None:
    """What the session did, and the detail."""
    match event:
        case ev.ApprovalRequest(unasked=True):
            return None
        case ev.ApprovalRequest(kind="question"):
            return "needs you", event.summary or "It has a question."
        case ev.ApprovalRequest():
            return "needs you", f"Approve {event.tool}? {event.summary or ''}"
        case ev.SessionState(state="waiting", activity="dialog"):
            return "needs you", "It shows a dialog, which `ccw attach` can answer."
        case ev.TurnEnd(state="complete"):
            return "finished", event.final_text
        case ev.TurnEnd():
            return "failed", f"{event.stop_reason}: {event.error}"
    return None
