"""Reads the value that starts at some place in a text of unknown syntax."""

import re
from functools import lru_cache
from typing import NamedTuple

from wrapper.redact.judge import JUDGED_LENGTH, Place, is_credential
from wrapper.redact.names import Claim
from wrapper.redact.patterns import QUOTE, REACH, pattern

_OPENER = pattern(QUOTE)
# From \xe2 on stand typographic marks and scripts that put no space after a word.
_CHARACTER = r"""(?:[^\s"'`\\<\x00-\x1f\xe2-\xff]++|["'`](?=\w)|\\++(?=[^nrtu"'\s])|<(?![/a-z]+>|/))"""
_BARE = pattern(_CHARACTER + "*+")
_NEXT_SETTING = pattern(
    r"(?:[&;,]|%26)(?:amp;)?[A-Za-z_][\w.\[\]-]{0,40}(?:[=:]|%3[dD])|(?:&&|\|\|)(?![^\s\\]*?[A-Z\d])"
)
_MARK = pattern(r"[!#^*(~]|(?<!=)\$")
# A message in quotes is seldom longer, and a stream must wait for the end of one.
MAX_PHRASE = 120


class Value(NamedTuple):
    start: int
    end: int
    quoted: bool


def read_value(text: bytes, at: int) -> Value:
    """A value without quotes is read only as far as it is judged. `credential_at` reads the rest."""
    if opener := _OPENER.match(text, at):
        at = opener.end()
        closer = _closer(opener[0]).search(text, at, at + REACH)
        if closer and closer[0] != b"\n":
            end = closer.end() - len(opener[0])
            if end - at <= MAX_PHRASE or b" " not in text[at : at + MAX_PHRASE]:
                return Value(at, end, True)
    return Value(at, _bare_end(text, at, at + JUDGED_LENGTH), False)


def is_open(text: bytes, at: int) -> bool:
    """Whether a quoted value starts here that may yet be closed."""
    opener = _OPENER.match(text, at)
    if not opener or _closer(opener[0]).search(text, opener.end(), opener.end() + REACH):
        return False
    first = text[opener.end() : opener.end() + MAX_PHRASE + 1]
    return len(first) <= MAX_PHRASE or (b" " not in first[:-1] and len(text) - at <= REACH + len(opener[0]))


def is_credential_at(text: bytes, value: Value, claim: Claim, place: Place) -> bool:
    judged = text[value.start : min(value.end, value.start + JUDGED_LENGTH)].decode(errors="replace")
    return is_credential(judged, claim, place)


def credential_at(text: bytes, value: Value, claim: Claim, place: Place) -> tuple[int, int] | None:
    """The span may be of any length, so a caller that dropped it would make the matching quadratic."""
    if not is_credential_at(text, value, claim, place):
        return None
    start, end, quoted = value
    # In growing steps, since the value may end at the next setting of a very long query.
    length = JUDGED_LENGTH
    while not quoted and end - start >= length - 8:
        length *= 2
        end = _bare_end(text, start, start + length)
    return start, end


@lru_cache(maxsize=64)
def _closer(opener: bytes) -> re.Pattern[bytes]:
    """The same quote behind as many backslashes, not counting those that stand for a backslash."""
    return re.compile(rb"(?<!\\)(?:\\{%d})*%b|\n" % (2 * len(opener), re.escape(opener)))


def _bare_end(text: bytes, at: int, limit: int) -> int:
    run = _BARE.match(text, at, limit)
    end = run.end() if run else at
    # Among other marks, `&x=` is part of a generated password.
    if (following := _NEXT_SETTING.search(text, at, end)) and not _MARK.search(text, following.end(), end):
        end = following.start()
    return at + len(text[at:end].rstrip(b",;.:)]}>"))
