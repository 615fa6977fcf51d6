"""Splits a long line into numbered parts, whose `chunk` fields join back to that line."""

from typing import Any

import msgspec

from wrapper.protocol.events import ENVELOPE

# Repeated on every part, so that a log query for a turn or a type finds them all.
IDENTITY = ("session_id", "transcript_uuid", "ts", "turn_id", "agent_id", "stream_type")
MIN_CHUNK_BYTES = 64


def split_line(line: bytes, cap: int) -> bytes:
    """Every line of the result is at most `cap` bytes long, its newline included."""
    if len(line) <= cap:
        return line
    event = msgspec.json.decode(line)
    head = {key: event[key] for key in ENVELOPE + IDENTITY if key in event}

    # A transcript can hold an id of any length. The longest are left out, and the chunks still have them.
    while _room(head, line, cap) < MIN_CHUNK_BYTES:
        longest = max(head, key=lambda key: len(str(head[key])))
        head[longest] = ""
    chunks = _chunks(line.removesuffix(b"\n"), _room(head, line, cap))
    return msgspec.json.Encoder().encode_lines(
        [head | {"part": part, "parts": len(chunks), "chunk": chunk} for part, chunk in enumerate(chunks, 1)]
    )


def _room(head: dict[str, Any], line: bytes, cap: int) -> int:
    """How many bytes each part has for its chunk. There are never more parts than the line has bytes."""
    empty_part = msgspec.json.encode(head | {"part": len(line), "parts": len(line), "chunk": ""}) + b"\n"
    return cap - len(empty_part)


def _chunks(data: bytes, room: int) -> list[str]:
    chunks = []
    start = 0
    while start < len(data):
        end = min(start + room, len(data))
        while (excess := _quoted_length(data[start:end]) - room) > 0:
            end -= (excess + 1) // 2  # Each byte that goes saves two at most.
        while end < len(data) and _is_inside_a_character(data[end]):
            end -= 1
        chunks.append(data[start:end].decode())
        start = end
    return chunks


def _quoted_length(json_text: bytes) -> int:
    """When JSON is put into a string, only its quotes and backslashes grow, by one byte each."""
    return len(json_text) + json_text.count(b'"') + json_text.count(b"\\")


def _is_inside_a_character(utf8_byte: int) -> bool:
    return utf8_byte & 0xC0 == 0x80
