"""Where Claude Code, Codex and Cursor keep words and tool calls. Any other record yields nothing."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from wrapper.rationale import claude

Record = Mapping[str, Any]

# All that the export reads of a record, and of its message. A decoder may skip the rest.
FIELDS = (
    *("type", "uuid", "sessionId", "timestamp", "cwd", "message", "attachment", "toolUseResult"),
    *("isSidechain", "agentId", "origin", *claude.FLAGS),
    *("payload", "role", "content", "summary", "name", "arguments", "input", "action", "id", "instructions"),
)
MESSAGE_FIELDS = ("role", "model", "content")

_ROLES = ("user", "assistant")
_TEXT_BLOCKS = ("text", "input_text", "output_text", "summary_text", "reasoning_text")
_CODEX_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_REQUEST_HEADING = re.compile(r"^## My request(?: for [\w ]{1,40})?:", re.MULTILINE)
_CONTEXT_END = re.compile(r"</[\w-]++>\Z|\n# ")
_NOT_PROMPTS = ("# AGENTS.md", "<environment_context", "<user_")


def spoken(record: Record) -> tuple[str, list[str]]:
    """The role of a record, and its text and thinking blocks."""
    kind = record.get("type")
    if kind in _ROLES or kind == "attachment":
        return _claude(record, kind)
    if kind is None and record.get("role") in _ROLES:
        return _cursor(record)
    item = _codex_item(record)
    if item.get("type") == "message" and item.get("role") in _ROLES:
        texts = _texts(item.get("content"), item["role"])
        return item["role"], list(map(_without_context, texts)) if item["role"] == "user" else texts
    if item.get("type") == "reasoning":
        return "assistant", _texts(item.get("summary"), "assistant") or _texts(
            item.get("content"), "assistant"
        )
    return "", []


def tool_calls(records: Iterable[Record]) -> Iterator[tuple[str, Record]]:
    """The name and input of each tool that the records call."""
    for record in records:
        kind = record.get("type") or record.get("role")
        if kind == "assistant":
            content = message.get("content") if isinstance(message := record.get("message"), dict) else None
            for block in content if isinstance(content, list) else ():
                if isinstance(block, dict) and block.get("type") == "tool_use":
                    yield _string(block.get("name")), _tool_input(block.get("input"))
        elif kind != "user" and (item := _codex_item(record)).get("type") in _CODEX_CALLS:
            given = (
                _decoded(item["arguments"])
                if "arguments" in item
                else item.get("input") or item.get("action")
            )
            yield _string(item.get("name")), _tool_input(given)


def other_agent(record: Record) -> str:
    """The name of the agent that wrote this record, unless that may be Claude Code."""
    kind = record.get("type")
    if "sessionId" in record or "uuid" in record:
        return ""
    if kind is None and record.get("role") in _ROLES and "message" in record:
        return "Cursor"
    is_unwrapped = kind in ("message", "reasoning", *_CODEX_CALLS) or record.keys() & {
        "instructions",
        "record_type",
    }
    return "Codex" if "payload" in record or is_unwrapped else ""


def opens_subagent_file(record: Record) -> bool:
    """Codex marks a subagent only in its file's header. Its prompts quote the parent's tool traffic."""
    if record.get("type") != "session_meta":
        return False
    header = _object(record.get("payload"))
    source = header.get("source")
    return "subagent" in (*_object(source), source, header.get("thread_source")) or bool(
        header.get("parent_thread_id")
    )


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
    # Most records come here, so it calls as few helpers as it can.
    in_subagent = record.get("isSidechain")
    if record.get("agentId") if in_subagent is None else in_subagent:
        return "", []
    if kind == "attachment":
        queued = _object(record.get("attachment"))
        role, content = "user", queued.get("prompt") if queued.get("type") == "queued_command" else None
    else:
        message = record.get("message")
        role, content = kind, message.get("content") if isinstance(message, dict) else None
    if not isinstance(content, list):
        content = [{"type": "text", "text": content}]
    texts, feedback, has_result = [], [], False
    for block in content:
        field = block.get("type") if isinstance(block, dict) else None
        if field == "text" or (field == "thinking" and role == "assistant"):
            if (text := block.get(field)) and isinstance(text, str):
                texts.append(text)
        elif field == "tool_result":
            has_result = True
            if text := claude.feedback(record, block):
                texts.append(text)
                feedback.append(text)
    if texts and claude.is_flagged(record, has_output="toolUseResult" in record, has_result=has_result):
        return role, feedback
    return role, texts


def _cursor(record: Record) -> tuple[str, list[str]]:
    role = record["role"]
    texts = _texts(_object(record.get("message")).get("content"), role)
    if role == "assistant":
        return role, [text.rstrip().removesuffix("[REDACTED]") for text in texts]
    # Attached files come first and may hold the tag too, so the last one is the prompt.
    queries = [text.rpartition("<user_query>")[2] for text in texts if "<user_query>" in text]
    return role, [query.partition("</user_query>")[0] for query in queries[-1:]] or texts


def _without_context(text: str) -> str:
    """Codex's editor and app put open tabs, selected code or a page before the prompt, and then a heading."""
    headings = list(_REQUEST_HEADING.finditer(text))
    before = text[: headings[-1].start()].strip() if headings else ""
    is_context = before.startswith("# ") or (before.startswith("<") and _CONTEXT_END.search(before[-2000:]))
    if is_context and not before.startswith(_NOT_PROMPTS):
        return text[headings[-1].end() :]
    return "" if text.lstrip().startswith("# Context from my IDE setup:") else text


def _codex_item(record: Record) -> Record:
    return _object(record.get("payload")) if record.get("type") == "response_item" else record


def _texts(content: object, role: str) -> list[str]:
    if isinstance(content, str):
        return [content]
    texts = []
    for block in _blocks(content):
        kind = block.get("type")
        if kind in _TEXT_BLOCKS:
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
