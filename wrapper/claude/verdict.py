"""Reads how a turn ended from the transcript, when no hook said so. It emits nothing."""

import re
from pathlib import Path
from typing import Any

from wrapper.claude.signals import Verdict
from wrapper.rationale.salvage import salvage

TAIL_BYTES = 4 * 1024 * 1024
_OUTPUT = re.compile(r"<(local-command-std(?:out|err)|bash-stdout)>(.*?)</\1>", re.DOTALL)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def size(transcript: Path | None) -> int:
    try:
        return transcript.stat().st_size if transcript else 0
    except OSError:
        return 0


def read_verdict(transcript: Path | None, start: int) -> Verdict:
    """`start` is the file's size when the turn began."""
    if not transcript or not transcript.is_file():
        return Verdict()
    try:
        with transcript.open("rb") as file:
            file.seek(max(start, size(transcript) - TAIL_BYTES))
            lines = file.read(TAIL_BYTES).split(b"\n")
    except OSError:
        return Verdict()
    notice = Verdict()
    for line in reversed(lines):
        for record in salvage(line):
            if isinstance(record, dict) and (verdict := _verdict(record)):
                if verdict.kind != "notice":
                    return verdict
                notice = Verdict("output", verdict.text)
    return notice


def _verdict(record: dict[str, Any]) -> Verdict | None:
    kind = record.get("type")
    message = record["message"] if isinstance(record.get("message"), dict) else record
    text = _text(message.get("content"))
    if kind == "assistant":
        if record.get("isApiErrorMessage"):
            return Verdict("api_error", text)
        return (
            Verdict("answered", text) if message.get("stop_reason") not in (None, "tool_use") else Verdict()
        )
    if kind in ("user", "system") and text.startswith("<") and (output := _OUTPUT.match(text)):
        said = _COLOUR.sub("", output[2]).strip()
        failure = "api_error" if "API Error" in said else "blocked"
        return Verdict(failure if output[1].endswith("err") else "output", said)
    if kind == "user" and not record.get("isMeta"):
        return Verdict("interrupted") if text.startswith("[Request interrupted") else Verdict()
    attached = record.get("attachment")
    if isinstance(attached, dict) and attached.get("type") == "hook_stopped_continuation":
        return Verdict("blocked", str(attached.get("message", "")))
    if kind == "system" and re.search("(blocked|stopped) by hook", text[:100]):
        return Verdict("blocked", text.partition("\n\nOriginal prompt:")[0])
    if kind == "system" and text.startswith("Unknown command:"):
        return Verdict("not_delivered", text)
    if kind == "system" and record.get("subtype") == "informational":
        return Verdict("notice", text)  # counts only when the turn wrote nothing else
    return None


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(
            str(b.get("text")) for b in content if isinstance(b, dict) and b.get("type") == "text"
        )
    return content if isinstance(content, str) else ""
