"""Gets every intact record out of a damaged transcript line, in linear time. Standard library only."""

import json
import re
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

# `{"key":` cannot occur inside a JSON string, so it ends any string that a cut left open.
_OBJECT_START = re.compile(r'\{\s*+"[A-Za-z_]\w*+"\s*+:|\Z')
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]++|\\.?)*+("?)|[{}]', re.DOTALL)
_MORE_OF_A_PARENT = re.compile(r"\s*+[,}\]]")
# The group keeps an escaped backslash or a whole surrogate pair. Any other match is a lone surrogate.
_ESCAPE = re.compile(
    r"(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE
)
_PADDING = " \t\r\n\ufeff"
# Fields that whole records have, and the objects inside them do not.
_ENVELOPE = frozenset({"parentUuid", "sessionId", "leafUuid", "isSnapshotUpdate", "payload"})
_DEEPER_THAN_DECODABLE = 20_000
_MAX_DIGITS = 600  # Python refuses to convert long numbers, and its limit can be set as low as 640.

_decode = json.JSONDecoder(
    parse_constant=lambda _: None,
    parse_int=lambda digits: int(digits) if len(digits) <= _MAX_DIGITS else digits,
).decode


class Damage(NamedTuple):
    """A stretch of a line that is no record. `error` never quotes it."""

    text: str
    error: str


def salvage(line: bytes) -> Iterator[dict[str, Any] | Damage]:
    """The line's records and what lies between them, in order. A blank line gives nothing.

    Invalid UTF-8 and lone surrogates become U+FFFD, and NaN becomes None.
    """
    text = line.decode(errors="replace").strip(_PADDING)
    whole = _load(text)
    if isinstance(whole, dict):
        yield whole
        return
    done = 0
    for start, end, stands_alone in _objects(text):
        record = _load(text[start:end])
        if isinstance(record, dict) and (stands_alone or _has_envelope(record)):
            yield from _damage(text[done:start])
            yield record
            done = end
    yield from _damage(text[done:])


def _load(text: str) -> dict[str, Any] | str:
    """The record, or why this is none."""
    try:
        value = _decode(_ESCAPE.sub(lambda escape: escape[1] or "\ufffd", text))
    except json.JSONDecodeError as error:
        return f"invalid JSON: {error.msg.removesuffix(' at')} at character {error.pos}"
    except RecursionError:
        return "nested too deeply"
    return value if isinstance(value, dict) else "not a JSON object"


def _damage(text: str) -> Iterator[Damage]:
    text = text.strip(_PADDING)
    nuls = text.count("\0")
    if nuls:
        # Left in, they would hide a secret from the redactor: UTF-16 has one after each letter.
        yield Damage(text.replace("\0", ""), f"damaged by {nuls} NUL bytes, which are left out")
    elif text:
        error = _load(text)
        yield Damage(text, error if isinstance(error, str) else "part of a cut-off record")


def _has_envelope(record: dict[str, Any]) -> bool:
    if "type" in record:
        return not _ENVELOPE.isdisjoint(record)
    return record.keys() == {"role", "message"}  # Cursor's


def _objects(text: str) -> Iterator[tuple[int, int, bool]]:
    """Balanced spans that may be records, and whether their place alone proves it. None overlap."""
    # Where each open brace is, and whether it stands where a parent expects a value.
    opened: deque[tuple[int, bool]] = deque(maxlen=_DEEPER_THAN_DECODABLE)
    scanned = 0
    yielded = 0
    last_token_end = 0
    in_string = False  # Whether the last token was a string that a cut left open.
    for boundary in _OBJECT_START.finditer(text):
        for token in _STRING_OR_BRACE.finditer(text, scanned, boundary.start()):
            at, end = token.span()
            if text[at] == "{":
                is_value = not in_string and text[last_token_end:at].rstrip().endswith((":", ",", "["))
                opened.append((at, is_value))
            elif text[at] == "}" and opened:
                start, is_value = opened.pop()
                continues = _MORE_OF_A_PARENT.match(text, end) is not None
                is_inside_a_parent = continues and len(opened) > 0
                if start >= yielded and not is_inside_a_parent:
                    yield start, end, not (is_value or continues)
                    yielded = end
            in_string = token[1] == ""
            last_token_end = end
        scanned = boundary.start()
