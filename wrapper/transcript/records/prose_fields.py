"""What `wrapper.rationale` reads of claude's records, which it gets as plain dicts. Standard library only."""

from collections.abc import Mapping
from typing import Any

from wrapper.transcript.records import authorship

Record = Mapping[str, Any]

ID, SESSION_ID, TIMESTAMP, FOLDER, MESSAGE = "uuid", "sessionId", "timestamp", "cwd", "message"
OUTPUT = "toolUseResult"  # Only its presence counts, so a decoder need not parse it.
# All that is read of a record, and of its message. A decoder may skip the rest.
FIELDS = (
    *(ID, SESSION_ID, TIMESTAMP, FOLDER, MESSAGE, OUTPUT),
    *("type", "attachment", "isSidechain", "agentId", "origin", *authorship.FLAGS),
)
MESSAGE_FIELDS = ("role", "model", "content")
ASSISTANT, ATTACHMENT = "assistant", "attachment"
KINDS = ("user", ASSISTANT, ATTACHMENT)  # the types of record that can hold words


def words(record: Record, kind: str) -> tuple[str, list[str]]:
    """The role of a record of one of the KINDS, and what the person or the main agent said or thought."""
    # Most records come here, so it calls as few helpers as it can.
    in_subagent = record.get("isSidechain")
    if record.get("agentId") if in_subagent is None else in_subagent:
        return "", []
    if kind == ATTACHMENT:
        queued, role, content = record.get("attachment"), "user", None
        if isinstance(queued, dict) and queued.get("type") == "queued_command":
            content = queued.get("prompt")
    else:
        message = record.get(MESSAGE)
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
            if text := authorship.feedback(record, block):
                texts.append(text)
                feedback.append(text)
    if texts and authorship.is_flagged(record, has_output=OUTPUT in record, has_result=has_result):
        return role, feedback
    return role, texts


def calls(record: Record) -> list[tuple[object, object]]:
    """The name and input of each tool that an assistant's record calls, whatever their types."""
    content = message.get("content") if isinstance(message := record.get(MESSAGE), dict) else None
    return [
        (block.get("name"), block.get("input"))
        for block in (content if isinstance(content, list) else ())
        if isinstance(block, dict) and block.get("type") == "tool_use"
    ]
