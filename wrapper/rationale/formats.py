"""Where Claude Code, Codex and Cursor keep words and tool calls. Any other record yields nothing."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from wrapper.rationale import claude

Record = Mapping[str, Any]

_ROLES = ("user", "assistant")
_TEXT_BLOCKS = ("text", "input_text", "output_text", "summary_text", "reasoning_text")
_CODEX_CALLS = ("function_call", "custom_tool_call", "local_shell_call")


def spoken(record: Record) -> tuple[str, list[str]]:
    """The role of a record, and its text and thinking blocks."""
    kind = record.get("type")
    if kind in _ROLES or kind == "attachment":
        return _claude(record, kind)
    if kind is None and record.get("role") in _ROLES:
        return _cursor(record)
    item = _codex_item(record)
    if item.get("type") == "message" and item.get("role") in _ROLES:
        return item["role"], [
            _without_ide_context(text) for text in _texts(item.get("content"), item["role"])
        ]
    if item.get("type") == "reasoning":
        return "assistant", _texts(item.get("summary"), "assistant") or _texts(
            item.get("content"), "assistant"
        )
    return "", []


def tool_calls(record: Record) -> Iterator[tuple[str, Record]]:
    """The name and input of each tool that a record calls."""
    if (record.get("type") or record.get("role")) == "assistant":
        for block in _blocks(_object(record.get("message")).get("content")):
            if block.get("type") == "tool_use":
                yield _string(block.get("name")), _tool_input(block.get("input"))
    elif (item := _codex_item(record)).get("type") in _CODEX_CALLS:
        given = (
            _decoded(item["arguments"]) if "arguments" in item else item.get("input") or item.get("action")
        )
        yield _string(item.get("name")), _tool_input(given)


def session_id(record: Record) -> str:
    if record.get("type") == "session_meta":
        return _string(_object(record.get("payload")).get("id"))
    if "type" not in record and "instructions" in record:  # The header of an older Codex file.
        return _string(record.get("id"))
    return _string(record.get("sessionId"))


def timestamp(record: Record) -> str:
    return _string(record.get("timestamp"))


def working_folder(record: Record) -> str:
    return _string(record.get("cwd") or _object(record.get("payload")).get("cwd"))


def _claude(record: Record, kind: str) -> tuple[str, list[str]]:
    if kind == "attachment":
        queued = _object(record.get("attachment"))
        role, content = "user", queued.get("prompt") if queued.get("type") == "queued_command" else None
    else:
        role, content = kind, _object(record.get("message")).get("content")
    in_subagent = record.get("agentId") if record.get("isSidechain") is None else record["isSidechain"]
    texts = [] if in_subagent else _texts(content, role, ("text",))
    results = {"has_output": "toolUseResult" in record, "has_result": claude.has_tool_result(content)}
    return role, [] if texts and claude.is_flagged(record, **results) else texts


def _cursor(record: Record) -> tuple[str, list[str]]:
    role = record["role"]
    texts = _texts(_object(record.get("message")).get("content"), role)
    if role == "assistant":
        return role, [text.rstrip().removesuffix("[REDACTED]") for text in texts]
    # Attached files come first and may hold the tag too, so the last one is the prompt.
    queries = [text.rpartition("<user_query>")[2] for text in texts if "<user_query>" in text]
    return role, [query.partition("</user_query>")[0] for query in queries[-1:]] or texts


def _without_ide_context(text: str) -> str:
    """Codex's editor extension puts the open tabs and the selected code before the prompt."""
    if not text.lstrip().startswith("# Context from my IDE setup:"):
        return text
    _context, found, request = text.rpartition("## My request for Codex:")
    return request if found else ""


def _codex_item(record: Record) -> Record:
    return _object(record.get("payload")) if record.get("type") == "response_item" else record


def _texts(content: object, role: str, kinds: tuple[str, ...] = _TEXT_BLOCKS) -> list[str]:
    if isinstance(content, str):
        return [content]
    texts = []
    for block in _blocks(content):
        kind = block.get("type")
        if kind in kinds:
            texts.append(_string(block.get("text")))
        elif kind == "thinking" and role == "assistant":
            texts.append(_string(block.get("thinking")))
    return texts


def _blocks(content: object) -> list[Record]:
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def _tool_input(given: object) -> Record:
    return {"input": given} if isinstance(given, str) else _object(given)


def _decoded(arguments: object) -> object:
    try:
        return json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return None


def _object(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def _string(value: object) -> str:
    return value if isinstance(value, str) else ""
