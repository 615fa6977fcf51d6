"""Which words of an unfinished text a later label could reveal as a secret, and how long each must wait.

Whatever follows such a word waits with it, so those that are seldom secret wait little or not at all.
"""

import re
from enum import IntEnum

from wrapper.redact.looks import JUDGED_LENGTH, Place, is_credential, is_random, is_uuid
from wrapper.redact.names import Claim
from wrapper.redact.patterns import Lazy, pattern
from wrapper.redact.values import MIN_LENGTH

# About two sentences, which a model writes in less than a second.
BRIEF_BYTES = 200
_LEAD_BYTES = 48

WORD = pattern(rf"[!-~]{{{MIN_LENGTH},}}")
_PIECE = Lazy(rf"[\w+.~!@#$%^&-]{{{MIN_LENGTH},}}")
# A URL, a path, a file with its line, or a repository's ticket.
_ADDRESS = Lazy(
    r"://|^\W*(?:~|\.\.?)?/(?:[a-z._-]{2,}|Users)/|(?:^|\W)[a-z._-]{3,}/[a-z._-]{2,}/"
    r"|^\W*[\w./@-]+(?:\.[a-z]{2,5}(?:\W*$|[:#]L?\d)|/[\w-]+#\d+\W*$)"
)
_HASH = Lazy(r"[0-9a-f]{7,12}|[0-9a-f]{40}")
_CALLED_AN_ID = Lazy(
    r"(?i:commit|sha\d*\b|hash|digest|checksum|uuid|\bid\b|session|revision|merge)|[a-z]Id|_id|HEAD"
)
_CALLED_A_SECRET = Lazy(r"(?i)key|token|secret|passw|credential")
# Versions, tickets, files and the like: lower case or upper case, in parts.
_NAME = Lazy(r"[a-z\d]+(?:[_.@+-]+[a-z\d]+)+|[A-Z\d_.-]+|[\d.]+-?[A-Za-z]+|(?:[\d.]+[hmsx]?)++")
_GROUPS = Lazy(r"(?:[^\W_]{4,6}-){3,}[^\W_]{4,6}")  # as a licence key has them


class Doubt(IntEnum):
    NONE = 0
    BRIEF = 1  # It waits for BRIEF_BYTES of further text.
    LASTING = 2  # It waits until its block is stored.


def doubt_of(text: bytes, start: int, end: int) -> Doubt:
    """For one match of `WORD`."""
    word = text[start : min(end, start + 4 * JUDGED_LENGTH)].decode()
    lead = text[max(0, start - _LEAD_BYTES) : start].decode(errors="replace")
    is_address = bool(_ADDRESS.search(word))
    whole = word.lstrip("\"'`(*[").rstrip("\"'`)*],.;:")[:JUDGED_LENGTH]
    pieces = [(piece[0].rstrip("."), lead + word[: piece.start()]) for piece in _PIECE.finditer(word)]
    if len(whole) >= 12 and _is_generated(whole) and not is_address:
        pieces.append((whole, lead))  # Its marks are its own, as in base64.
    return max((_doubt(*piece, is_address=is_address) for piece in pieces), default=Doubt.NONE)


def _is_generated(value: str) -> bool:
    return len(re.findall(r"[a-z][A-Z\d]|\d[A-Za-z]|[A-Z]\d|\w[!#$%&?@^~]", value)) >= 2 and is_random(value)


def _doubt(value: str, lead: str, *, is_address: bool) -> Doubt:
    value = value[:JUDGED_LENGTH]
    if len(value) < MIN_LENGTH or not is_credential(value, Claim.PASSWORD, Place.QUOTED):
        return Doubt.NONE
    if _HASH.fullmatch(value) or is_uuid(value):
        if is_address or _CALLED_AN_ID.search(lead):
            return Doubt.NONE
        return Doubt.LASTING if len(value) > 12 or _CALLED_A_SECRET.search(lead) else Doubt.NONE
    if _NAME.fullmatch(value) and not _GROUPS.fullmatch(value):
        is_drawn = any(len(x) >= 10 and not x.isdigit() and is_random(x) for x in re.split(r"[_.-]", value))
    else:
        is_drawn = is_random(value) and (
            len(value) >= (10 if value.isalnum() else 16) or _is_generated(value)
        )
        if not is_address and re.search(r"\d\d|\d.*[!@#$%&]|[!@#$%&].*\d|[a-z]\d[a-z].*\d", value):
            return Doubt.LASTING  # as people make up passwords
    return Doubt.NONE if not is_drawn else Doubt.BRIEF if is_address else Doubt.LASTING
