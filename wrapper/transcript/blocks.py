"""Reads the values inside content blocks."""

from typing import Any

from wrapper.protocol.events import Attachment
from wrapper.transcript.records import as_text

# Deeper values break the recursive code that handles an event later, ours and its readers'.
MAX_INPUT_DEPTH = 100
TOOL_CALLS = frozenset({"tool_use", "server_tool_use", "mcp_tool_use"})
_CONTAINERS = frozenset({dict, list})
BINARY = ("image", "document")
NOTICES = frozenset({"fallback", "compaction", "container_upload", "search_result"})


def too_deep(value: dict[str, Any] | list[Any], room: int = MAX_INPUT_DEPTH) -> bool:
    for item in value.values() if isinstance(value, dict) else value:
        if type(item) in _CONTAINERS and (room == 1 or too_deep(item, room - 1)):
            return True
    return False


def describe_binary(block: dict[str, Any]) -> Attachment:
    source = block.get("source")
    if not isinstance(source, dict):
        return Attachment("", 0)
    media_type, data = source.get("media_type"), source.get("data")
    if not isinstance(data, str):
        size = 0
    elif source.get("type") == "text":
        size = len(data.encode())
    else:
        size = (len(data) - data[-2:].count("=")) * 3 // 4
    return Attachment(media_type if isinstance(media_type, str) else "", size)


def notice_text(block: dict[str, Any]) -> str:
    if block["type"] == "fallback":
        old, new = (
            side.get("model") if type(side := block.get(key)) is dict else "?" for key in ("from", "to")
        )
        return f"the model changed from {old} to {new}"
    words = block.get("content")
    return words if type(words) is str else as_text(block)


def is_server_error(content: Any) -> bool:
    """A tool that the API runs itself has no flag: its result's content has an error's type."""
    parts = content if type(content) is list else [content]
    return any(type(part) is dict and str(part.get("type")).endswith("_error") for part in parts)


def flatten_result(content: Any) -> tuple[str, list[Attachment]]:
    """A tool result's text, and its binary parts. A part of any other kind is kept as JSON."""
    if content is None:
        return "", []
    texts, attachments = [], []
    for part in content if isinstance(content, list) else [content]:
        words = part
        if isinstance(part, dict):
            kind = part.get("type")
            if kind in BINARY:
                attachments.append(describe_binary(part))
                continue
            if kind in ("text", "tool_reference"):
                words = part.get("text", part.get("tool_name"))
        texts.append(words if isinstance(words, str) else as_text(part))
    return "\n".join(texts), attachments
