"""Stored events as transcript records again, so that `ccw export` reads a session as it reads a file."""

from typing import Any

from wrapper.protocol import events as ev


def record_of(event: ev.AnyEvent) -> dict[str, Any] | None:
    """None for an event with neither words nor a tool call."""
    block: dict[str, Any]
    match event:
        case ev.Text():
            role, block = event.role, {"type": "text", "text": event.text}
        case ev.Thinking():
            role, block = "assistant", {"type": "thinking", "thinking": event.text}
        case ev.ToolUse():
            role, block = "assistant", {"type": "tool_use", "name": event.tool, "input": event.input}
        case _:
            return None
    return {
        "type": role,
        "sessionId": event.session_id,
        "timestamp": event.ts,
        "isSidechain": bool(event.agent_id),
        "isMeta": bool(getattr(event, "injected", False)),
        "message": {"role": role, "content": [block]},
    }
