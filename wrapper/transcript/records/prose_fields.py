"""What `wrapper.rationale` reads of claude's records, which it gets as plain dicts. Standard library only."""

from collections.abc import Mapping
from typing import Any

from wrapper.transcript.records import authorship

Record = Mapping[str, Any]

ID = "uuid"
SESSION_ID = "sessionId"
TIMESTAMP = "timestamp"
FOLDER = "cwd"
MESSAGE = "message"
OUTPUT = "toolUseResult"  # Only its presence counts, so a decoder need not parse it.
# All that is read of a record, and of its message. A decoder may skip the rest.
FIELDS = (
    *(ID, SESSION_ID, TIMESTAMP, FOLDER, MESSAGE, OUTPUT),
    *("type", "attachment", "isSidechain", "agentId", "origin", *authorship.FLAGS),
)
MESSAGE_FIELDS = ("role", "model", "content")
ASSISTANT = "assistant"
ATTACHMENT = "attachment"
KINDS = ("user", ASSISTANT, ATTACHMENT)  # the types of record that can hold words


def words(record: Record, kind: str) -> tuple[str, list[str]]:
    """The role of a record of one of the KINDS, and what the person or the main agent said or thought."""
    if _is_subagents(record):
        return "", []
    role = "user" if kind == ATTACHMENT else kind
    texts = []
    feedback = []
    has_result = False
    for block in _blocks(record, kind):
        block_type = block.get("type")
        if block_type == "text" or (block_type == "thinking" and role == "assistant"):
            text = block.get(block_type)  # Each of the two keeps its words under its type's name.
            if text and isinstance(text, str):
                texts.append(text)
        elif block_type == "tool_result":
            has_result = True
            typed = authorship.feedback(record, block)
            if typed:
                texts.append(typed)
                feedback.append(typed)
    if texts and authorship.is_flagged(record, has_output=OUTPUT in record, has_result=has_result):
        return role, feedback  # claude wrote the record, but these words in it are still the person's.
    return role, texts


def calls(record: Record) -> list[tuple[object, object]]:
    """The name and input of each tool that an assistant's record calls, whatever their types."""
    found = [block for block in _blocks(record, ASSISTANT) if block.get("type") == "tool_use"]
    return [(block.get("name"), block.get("input")) for block in found]


def _is_subagents(record: Record) -> bool:
    is_sidechain = record.get("isSidechain")
    return bool(record.get("agentId") if is_sidechain is None else is_sidechain)


def _blocks(record: Record, kind: str) -> list[Record]:
    content = None
    if kind == ATTACHMENT:
        queued = record.get("attachment")
        if isinstance(queued, dict) and queued.get("type") == "queued_command":
            content = queued.get("prompt")
    else:
        message = record.get(MESSAGE)
        if isinstance(message, dict):
            content = message.get("content")
    if isinstance(content, list):
        return [block for block in content if isinstance(block, dict)]
    return [{"type": "text", "text": content}]
