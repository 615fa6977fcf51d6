"""Usage and content as OpenTelemetry's GenAI conventions spell them."""

from collections.abc import Iterable
from typing import Any

import msgspec

from wrapper.protocol import events as ev

MAX_TEXT = 16_384  # characters; the journal's text is already masked, so a cut cannot expose a secret
MAX_COUNT = 2**53
FINISH_REASONS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "max_tokens": "length",
    "tool_use": "tool_call",
    "refusal": "content_filter",
}

Attributes = dict[str, str | int | float | list[str]]
Part = dict[str, Any]
Content = ev.Text | ev.Thinking | ev.ToolUse | ev.ToolResult


def usage(counts: ev.Usage) -> Attributes:
    written, read = counts.cache_creation_input_tokens, counts.cache_read_input_tokens
    named = {
        "input_tokens": counts.input_tokens + written + read,  # unlike Anthropic's, it includes the cache
        "output_tokens": counts.output_tokens,
        "cache_read.input_tokens": read,
        "cache_write.input_tokens": written,
        "cache_creation.input_tokens": written,  # the name in version 1.41, which backends still read
    }
    return {f"gen_ai.usage.{name}": min(max(count, 0), MAX_COUNT) for name, count in named.items()}


def part(event: Content) -> Part:
    match event:
        case ev.Text():
            return text_part(event.text)
        case ev.Thinking():
            return {"type": "reasoning", "content": cut(event.text)}
        case ev.ToolUse():
            given = msgspec.Raw(arguments(event))
            return {"type": "tool_call", "id": event.tool_use_id, "name": event.tool, "arguments": given}
    return {"type": "tool_call_response", "id": event.tool_use_id, "response": cut(event.content)}


def text_part(text: str) -> Part:
    return {"type": "text", "content": cut(text)}


def arguments(call: ev.ToolUse) -> str:
    text = _json(call.input)
    return text if len(text) <= MAX_TEXT else _json({"truncated": cut(text)})


def messages(asked: Iterable[Part], answered: Iterable[Part], stop_reason: str) -> Attributes:
    inputs = [{"role": "tool" if "response" in each else "user", "parts": [each]} for each in asked]
    reason = FINISH_REASONS.get(stop_reason, stop_reason or "error")
    outputs = (
        [{"role": "assistant", "parts": parts, "finish_reason": reason}] if (parts := [*answered]) else []
    )
    sides = {"input": inputs, "output": outputs}
    return {f"gen_ai.{side}.messages": _json(listed) for side, listed in sides.items() if listed}


def cut(text: str) -> str:
    return text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}…"


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
