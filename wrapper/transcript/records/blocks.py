"""The content blocks of a message, and the values inside them."""

from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from wrapper.protocol.events import Attachment

# Deeper values break the recursive code that handles an event later, ours and its readers'.
MAX_INPUT_DEPTH = 100
BINARY = ("image", "document")
NOTICES = frozenset({"fallback", "compaction", "container_upload", "search_result"})
_ALIASES = {"server_tool_use": "tool_use", "mcp_tool_use": "tool_use", "redacted_thinking": "thinking"}
_CONTAINERS = frozenset({dict, list})


class Words(Struct, tag="text"):
    text: str


class Thought(Struct, tag="thinking"):
    thinking: str = ""


class Call(Struct, kw_only=True, tag="tool_use"):
    id: str = ""
    name: str
    input: dict[str, Any] = {}


class Result(Struct, tag="tool_result"):
    tool_use_id: str = ""
    content: Any = None
    is_error: Any = None


class Image(Struct, tag="image"):
    source: Any = None


class Document(Image, tag="document"):
    pass


class Other(Struct):
    """What fits no other kind, kept whole. Only `block_of` makes one."""

    value: Any
    kind: str | None


Usual = Words | Thought | Call | Result | Image | Document
if TYPE_CHECKING:
    Block = Usual | Other
else:
    Block = Usual  # so that a record's decoder refuses any other
Content = str | list[Block]


def block_of(value: Any) -> Block:
    """For a block that is rare or damaged. The usual ones are decoded with their record."""
    kind = value.get("type") if type(value) is dict else None
    if type(kind) is not str:
        return Other(value, None)
    usual = value | {"type": _ALIASES.get(kind, kind)}
    if kind.endswith("tool_result") and kind != "tool_result":
        is_error = value.get("is_error") is True or _is_server_error(value.get("content"))
        usual |= {"type": "tool_result", "is_error": is_error}
    try:
        return msgspec.convert(usual, Usual)  # type: ignore[no-any-return]
    except msgspec.ValidationError:
        return Other(value, kind)


def content_of(value: Any) -> Content | None:
    if type(value) is list:
        return [block_of(block) for block in value]
    return value if type(value) is str else None


def text_of(content: Content | None) -> str:
    if type(content) is not list:
        return content if type(content) is str else ""
    return "".join([block.text for block in content if type(block) is Words])


def has_result(content: Content | None) -> bool:
    for block in content if type(content) is list else ():
        if type(block) is Result or (type(block) is Other and block.kind == "tool_result"):
            return True
    return False


def as_text(source: Any) -> str:
    """A line, or a value decoded from one, for `raw_line`."""
    if isinstance(source, bytes):
        return source.decode(errors="replace").strip()
    try:
        return msgspec.json.encode(source).decode()
    except RecursionError:
        return ""


def too_deep(value: Any, room: int = MAX_INPUT_DEPTH) -> bool:
    for item in value.values() if type(value) is dict else value:
        if type(item) in _CONTAINERS and (room == 1 or too_deep(item, room - 1)):
            return True
    return False


def describe_binary(source: Any) -> Attachment:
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
        return f"the model changed from {_model_of(block.get('from'))} to {_model_of(block.get('to'))}"
    words = block.get("content")
    return words if type(words) is str else as_text(block)


def _model_of(side: Any) -> Any:
    return side.get("model") if isinstance(side, dict) else "?"


def _is_server_error(content: Any) -> bool:
    """A tool that the API runs itself has no flag: its result's content has an error's type."""
    parts = content if type(content) is list else [content]
    return any(type(part) is dict and str(part.get("type")).endswith("_error") for part in parts)


def flatten_result(content: Any) -> tuple[str, list[Attachment]]:
    """A tool result's text, and its binary parts. A part of any other kind is kept as JSON."""
    if isinstance(content, str):
        return content, []
    if content is None:
        return "", []
    texts = []
    attachments = []
    for part in content if isinstance(content, list) else [content]:
        words = part
        if isinstance(part, dict):
            kind = part.get("type")
            if kind in BINARY:
                attachments.append(describe_binary(part.get("source")))
                continue
            if kind in ("text", "tool_reference"):
                words = part.get("text", part.get("tool_name"))
        texts.append(words if isinstance(words, str) else as_text(part))
    return "\n".join(texts), attachments
