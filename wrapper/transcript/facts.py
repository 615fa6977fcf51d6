"""What the main agent's records say about its work. The session decides on these, and none is emitted."""

import re
from typing import Any, Literal

from msgspec import Struct

from wrapper.rationale import claude
from wrapper.transcript.records import Record

Kind = Literal[
    "prompted",  # a prompt that claude went on to work on
    "steered",  # words that it had queued, and has now shown to the model
    "working",
    "answered",
    "closed",  # written only when no Stop hook makes claude go on
    "interrupted",
    "api_error",
    "blocked",
    "output",  # of a command
    "notice",
    "not_delivered",  # an unknown command
]

_OUTPUT = re.compile(r"<(local-command-std(?:out|err)|bash-stdout)>(.*?)</\1>", re.DOTALL)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Fact(Struct, frozen=True, gc=False):
    kind: Kind
    text: str = ""
    prompt_id: str = ""  # empty for what claude says outside its work on a prompt
    timestamp: str = ""


def fact_of(record: Record, prompt_id: str) -> Fact | None:
    content = record.message.content if record.message else record.content
    text = _text(content)
    if record.type == "assistant" and record.message:
        kind: Kind = "working" if record.message.stop_reason in (None, "tool_use") else "answered"
        return Fact("api_error" if record.is_api_error_message else kind, text, prompt_id, record.timestamp)
    if record.type == "user" and not (text and record.message):
        return None
    if said := _said_by_claude(record, text):
        return Fact(*said, "", record.timestamp)
    if record.type == "user" and text.startswith(claude.INTERRUPTED):
        return Fact("interrupted", "", prompt_id, record.timestamp)
    if record.type == "user" and not (_is_flagged(record) or claude.is_injected(text)):
        return Fact("prompted", "", prompt_id, record.timestamp)
    if record.subtype == "turn_duration":
        return Fact("closed", "", prompt_id, record.timestamp)
    attached = record.attachment
    if attached and attached.type == "hook_stopped_continuation":
        return Fact("blocked", str(attached.message), prompt_id, record.timestamp)
    if attached and attached.type == "queued_command" and not _is_flagged(record):
        return Fact("steered", "", prompt_id, record.timestamp)
    return None


def _said_by_claude(record: Record, text: str) -> tuple[Kind, str] | None:
    if output := _OUTPUT.match(text):
        said = _COLOUR.sub("", output[2]).strip()
        failure: Kind = "api_error" if "API Error" in said else "blocked"
        return failure if output[1].endswith("err") else "output", said
    if record.type != "system":
        return None
    if re.search("(blocked|stopped) by hook", text[:100]):
        return "blocked", text.partition("\n\nOriginal prompt:")[0]
    if text.startswith("Unknown command:"):
        return "not_delivered", text
    return ("notice", text) if record.subtype == "informational" else None


def _is_flagged(record: Record) -> bool:
    return claude.is_flagged(record, has_output=False, has_result=False)


def _text(content: Any) -> str:
    if type(content) is list:
        return "".join([str(b.get("text")) for b in content if type(b) is dict and b.get("type") == "text"])
    return content if type(content) is str else ""
