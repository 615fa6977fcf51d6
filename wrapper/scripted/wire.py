"""Puts a reply into the Messages API's own formats: a stream of events, a whole message, or an error."""

import json
import math
import time
import uuid
from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict

from wrapper.scripted.reply import Block, CheckedReply

Json = dict[str, Any]

DELTAS_A_SECOND = 25
SIGNATURE = "c2ln"
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
# For each type of block: the type of its deltas, and their field that holds the characters.
_DELTAS = {
    "thinking": ("thinking_delta", "thinking"),
    "text": ("text_delta", "text"),
    "tool_use": ("input_json_delta", "partial_json"),
}


def error_body(status: int, text: str | None) -> Json:
    kind = _ERROR_TYPES.get(status, "invalid_request_error" if status < 500 else "api_error")
    return {"type": "error", "error": {"type": kind, "message": text or "Scripted failure."}}


def usage_limit_headers(seconds: float) -> dict[str, str]:
    """What the API says to a subscriber who has used up the five-hour allowance."""
    return {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": str(math.ceil(time.time() + seconds)),
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    }


def whole_message(reply: CheckedReply, model: str) -> Json:
    content = [_content(block) for block in reply.all_blocks()]
    calls_tools = any(block["type"] == "tool_use" for block in content)
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": reply.stop_reason or ("tool_use" if calls_tools else "end_turn"),
        "usage": asdict(reply.usage),
    }


def _content(block: Block) -> Json:
    if block.tool:
        return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}"} | asdict(block.tool)
    if block.thinking is not None:
        return {"type": "thinking", "thinking": block.thinking, "signature": SIGNATURE}
    return {"type": "text", "text": block.text}


def stream(message: Json, pace: float | None, cut: int | None) -> Iterator[tuple[float, Json]]:
    """Each event, with the seconds from the stream's start at which it is due.

    A cut inside a block leaves that block open. At or past the last character, only the ending is lost.
    """
    opening = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
    yield 0, {"type": "message_start", "message": message | opening}
    written = 0
    for index, block in enumerate(message["content"]):
        if written == cut:
            return
        kind, field = _DELTAS[block["type"]]
        is_call = block["type"] == "tool_use"
        whole = json.dumps(block["input"]) if is_call else block[field]
        empty = block | {"input": {}} if is_call else {"type": block["type"], field: ""}
        yield 0, {"type": "content_block_start", "index": index, "content_block": empty}
        kept = whole if cut is None else whole[: cut - written]
        size = math.ceil(min(pace / DELTAS_A_SECOND, len(kept)) if pace else len(kept)) or 1
        for start in range(0, len(kept), size):
            delta = {"type": kind, field: kept[start : start + size]}
            due = (written + start) / pace if pace else 0
            yield due, {"type": "content_block_delta", "index": index, "delta": delta}
        written += len(kept)
        if kept != whole:
            return
        if block["type"] == "thinking":
            delta = {"type": "signature_delta", "signature": SIGNATURE}
            yield 0, {"type": "content_block_delta", "index": index, "delta": delta}
        yield written / pace if pace else 0, {"type": "content_block_stop", "index": index}
    if cut is None:
        ending = {"delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
        yield 0, {"type": "message_delta"} | ending
        yield 0, {"type": "message_stop"}
