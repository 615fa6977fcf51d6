"""Splits a long line into numbered parts, whose `chunk` fields join back to that line."""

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

    def room() -> int:
        return cap - len(msgspec.json.encode(head | {"part": len(line), "parts": len(line), "chunk": ""})) - 1

    # A transcript can hold an id of any length. The chunks still have it whole.
    while room() < MIN_CHUNK_BYTES:
        head[max(head, key=lambda key: len(str(head[key])))] = ""
    chunks = _chunks(line[:-1], room())
    return msgspec.json.Encoder().encode_lines(
        [head | {"part": part, "parts": len(chunks), "chunk": chunk} for part, chunk in enumerate(chunks, 1)]
    )


def _chunks(data: bytes, room: int) -> list[str]:
    chunks = []
    start = 0
    while start < len(data):
        end = min(start + room, len(data))
        # In JSON text, only quotes and backslashes grow when it is quoted again: by one byte each.
        while (
            excess := end - start + data.count(b'"', start, end) + data.count(b"\\", start, end) - room
        ) > 0:
            end -= (excess + 1) // 2
        while end < len(data) and data[end] & 0xC0 == 0x80:  # inside a UTF-8 character
            end -= 1
        chunks.append(data[start:end].decode())
        start = end
    return chunks
