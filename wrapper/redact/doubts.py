"""Which words of the model's text a later label could reveal as a secret.

Whatever follows such a word waits with it, so the words of prose and code must seldom count.
"""

import re

from wrapper.redact.looks import (
    JUDGED_LENGTH,
    RARE_PAIRS,
    TECHNICAL,
    Place,
    is_credential,
    is_phrase,
    is_random,
)
from wrapper.redact.matcher import Span
from wrapper.redact.names import Claim
from wrapper.redact.patterns import Lazy, pattern
from wrapper.redact.values import MIN_LENGTH

_LEAD_BYTES = 48
_NOISY, _NOISY_IN_AN_ADDRESS = 10, 14  # how much noise makes a word doubtful

_WORD = pattern(rf"[!-~]{{{MIN_LENGTH},}}")
_PIECE = Lazy(rf"[\w+.~!@#$%^&*-]{{{MIN_LENGTH},}}")
# A path, a file with its line, or a repository's ticket.
_PATH = Lazy(
    r"^\W*(?:~|\.\.?)?/(?:[a-z._-]{2,}|Users)/|(?:^|\W)[a-z._-]{3,}/[a-z._-]{2,}/"
    r"|^\W*[\w./@-]+(?:\.[a-z]{2,5}(?:\W*$|[:#]L?\d)|/[\w-]+#\d+\W*$)"
)
_HASH = Lazy(
    r"(?<![^\W_])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,})(?![^\W_])"
)
_SHORT_HASH = 12
_CALLED_AN_ID = Lazy(
    r"(?i:commit|sha\d*\b|hash|digest|checksum|uuid|\bid\b|session|revision|merge)|[a-z]Id|_id|HEAD"
)
_CALLED_A_SECRET = Lazy(r"(?i)key|token|secret|passw|credential")
# Times, sizes, colours and the parts of patterns, which would pass for noise.
_NOTATION = Lazy(
    r"\d{4}-\d\d-\d\dT[\d:.-]+Z?|(?<![^\W_])(?:[\d.]++(?:[hmsx]|ms|px|[KMG]i?B))++\d*+(?![^\W_])"
    r"|#[0-9a-fA-F]{6}\b|\[\^?(?:\w-\w)+|\\[dswnt*.][*+?]?|%20"
)
# Versions, tickets, files and the like: lower case or upper case, in parts.
_NAME = Lazy(
    r"[A-Z]?[a-z]+\d?(?:[_.-]+[a-z]+)+|[a-z\d]+(?:[_.@+-]+[a-z\d]+)+|[A-Z\d]*[_.-][A-Z\d_.-]*"
    r"|[\d.]+(?:-[A-Za-z]+|[a-z]+|[A-Za-z]{1,3})|[A-Z]{3,}[a-z]+\d|\d+"
)
_GROUPS = Lazy(r"(?=.*\d)(?:[^\W_]{4,6}-){3,}[^\W_]{4,6}")  # as a licence key has them
_LETTERS = Lazy(r"[A-Za-z\d]{9,}")
_CAMEL_CASE = Lazy(r"[a-z]*+(?:[A-Z][a-z]{2,}+)++")
_MARKS_AMONG_BOTH_CASES = Lazy(r"(?=.*[a-z])(?=.*[A-Z])(?=.*[!#$%&?@^~+*].*\w)(?:\W*+\w){8}\S*$")
_RUN_TOGETHER = Lazy(r"[a-z]{18,}")
_LETTER_AS_DIGIT = Lazy(r"[a-z][013457][a-z]{1,4}[013457][a-z]")
_ORNAMENT = Lazy(r"\d|[A-Za-z][!@#$%&][a-z]+$|[a-z][A-Z][a-z]+!$")


def first_doubt(text: bytes, merged: list[Span], start: int, end: int) -> int:
    """Where the first doubtful word outside the masks begins, or else `end`. Neither bound may cut a word."""
    unmasked = bytearray(text)
    for span in merged:
        unmasked[span.start : span.end] = bytes(span.end - span.start)
    for word in _WORD.finditer(unmasked, start, end):
        lead = text[max(0, word.start() - _LEAD_BYTES) : word.start()].decode(errors="replace")
        if _is_doubtful(word[0].decode(), lead):
            return word.start()
    return end


def _is_doubtful(word: str, lead: str) -> bool:
    if len(word) > 4 * JUDGED_LENGTH:
        return True
    is_url = "://" in word
    is_path = not is_url and bool(_PATH.search(word))
    for found in () if is_path else _HASH.finditer(word):
        before = (lead + word[: found.start()])[-_LEAD_BYTES:]
        if not _CALLED_AN_ID.search(before) and (
            len(found[0]) > _SHORT_HASH or _CALLED_A_SECRET.search(before)
        ):
            return True
    word = _NOTATION.sub(" ", _HASH.sub(" ", word))
    noise = max(map(_noise, TECHNICAL.sub("_", word).split(" ")))
    if is_url or is_path:
        return noise >= _NOISY_IN_AN_ADDRESS
    if noise >= _NOISY or any(map(_has_odd_capitals, _LETTERS.findall(word))):
        return True
    if _MARKS_AMONG_BOTH_CASES.match(word) and is_random(word):
        return True
    return any(_is_made_up(piece.strip(".*")) for piece in _PIECE.findall(word))


def _has_odd_capitals(letters: str) -> bool:
    """In a name, each capital starts a word or an acronym."""
    if letters.isupper() or letters[1:].islower():
        return False
    noise = _noise(letters.replace("Sql", "S"))
    if _CAMEL_CASE.fullmatch(letters):
        return noise >= 0.7 * len(letters)
    return noise >= 0.5 * len(letters) or is_random(letters)


def _noise(word: str) -> int:
    """For its least wordlike stretch: about the log of how much likelier chance makes that than a writer."""
    word = word.strip("\"'`()*[],.;:")
    most = run = 0
    for before, left, right in zip(f" {word}", word, word[1:], strict=False):
        run = max(
            0, run + _surprise(left, right) + 2 * (before.isupper() and left.isupper() and right.islower())
        )
        most = max(most, run)
    return most


def _surprise(left: str, right: str) -> int:
    if left.isalpha() and right.isalpha():
        if left.islower() and right.isupper():
            return 2
        return 3 if (left + right).lower() in RARE_PAIRS else 0 if right.isupper() else -1
    if left.isalnum() and right.isalnum():
        return 0 if left.isdigit() and right.isdigit() else 3
    is_odd = (right in "!#$%&?@^~+*" and left != right) or (left == ")" and right.isalnum())
    return 3 if is_odd else 0


def _is_made_up(value: str) -> bool:
    """As people make up passwords: words with digits or marks among them, or a row of plain words."""
    if len(value) < MIN_LENGTH or not is_credential(value[:JUDGED_LENGTH], Claim.PASSWORD, Place.QUOTED):
        return False
    if _GROUPS.fullmatch(value) or _RUN_TOGETHER.fullmatch(value) or is_phrase(value, 4):
        return True
    own = TECHNICAL.sub("", value)
    return bool(_LETTER_AS_DIGIT.search(own) or (_ORNAMENT.search(own) and not _NAME.fullmatch(value)))
