"""Where Codex and Cursor keep words and tool calls. Any other record yields nothing.

`transcript/records/prose_fields.py` says the same for Claude Code.
"""

import json
import re
from collections.abc import Iterable, Iterator

from wrapper.transcript.records import prose_fields as claude
from wrapper.transcript.records.prose_fields import Record

# All that the export reads of a record. A decoder may skip the rest.
FIELDS = (
    *claude.FIELDS,
    *("payload", "role", "content", "summary", "name", "arguments", "input", "action", "id", "instructions"),
)

_ROLES = ("user", "assistant")
_TEXT_BLOCKS = ("text", "input_text", "output_text", "summary_text", "reasoning_text")
_CODEX_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_REQUEST_HEADING = re.compile(r"^## My request(?: for [\w ]{1,40})?:", re.MULTILINE)
_CONTEXT_END = re.compile(r"</[\w-]++>\Z|\n# ")
_NOT_PROMPTS = ("# AGENTS.md", "<environment_context", "<user_")


def spoken(record: Record) -> tuple[str, list[str]]:
    """The role of a record, and its text and thinking blocks."""
    kind = record.get("type")
    if kind in claude.KINDS:
        return claude.words(record, kind)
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
        kind = record.get("type")
        if kind == claude.ASSISTANT or (not kind and record.get("role") == "assistant"):
            for name, given in claude.calls(record):  # Cursor's have the same shape.
                yield _string(name), _tool_input(given)
        elif kind not in claude.KINDS and (item := _codex_item(record)).get("type") in _CODEX_CALLS:
            given = (
                _decoded(item["arguments"])
                if "arguments" in item
                else item.get("input") or item.get("action")
            )
            yield _string(item.get("name")), _tool_input(given)


def other_agent(record: Record) -> str:
    """The name of the agent that wrote this record, unless that may be Claude Code."""
    kind = record.get("type")
    if claude.SESSION_ID in record or claude.ID in record:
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
    return _string(record.get(claude.SESSION_ID))


def timestamp(record: Record) -> str:
    return _string(record.get(claude.TIMESTAMP))


def working_folder(record: Record) -> str:
    return _string(record.get(claude.FOLDER) or _object(record.get("payload")).get("cwd"))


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
