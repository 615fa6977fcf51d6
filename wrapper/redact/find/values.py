"""Reads the value that starts at some place in a text of unknown syntax."""

import re
from typing import NamedTuple

from wrapper.redact.judge import JUDGED_LENGTH, Look, look_of
from wrapper.redact.patterns import pattern

MAX_PHRASE = 120  # A longer text in quotes that has a space is a message.

# A quote that a letter or an odd mark follows is a character of the value.
_QUOTED = pattern(
    rf"""(["'`])((?:[^\n"'`]|(?!\1)["'`]|\1(?=[\w!@#$%^*~])){{0,{JUDGED_LENGTH}}}+)\1""",
)
_BARE = pattern(
    r"""(?:
        [^\s"'`<\x00-\x1f\xe2-\xff]++     # From \xe2 on stand typographic marks and unspaced scripts.
      | ["'`](?=\w)
      | <(?![/a-z]+>|/)                   # It starts no tag.
    )*+""",
    re.VERBOSE,
)
_NEXT_SETTING = pattern(r"[&;,][A-Za-z_][\w.\[\]-]{0,40}[=:]|(?:&&|\|\|)(?!\S*?[A-Z\d])")
_ODD_MARK = pattern(r"[!#^*(~]|(?<!=)\$")


class Value(NamedTuple):
    start: int
    end: int
    is_quoted: bool


def read_value(text: bytes, at: int) -> Value:
    quoted = _QUOTED.match(text, at)
    if quoted and (len(quoted[2]) <= MAX_PHRASE or b" " not in quoted[2]):
        return Value(*quoted.span(2), is_quoted=True)
    if text[at : at + 1] in (b'"', b"'", b"`"):
        at += 1
    length = JUDGED_LENGTH
    end = _bare_end(text, at, at + length)
    # Only a drawn value is read to its end. Reading any dense code that far would take quadratic time.
    is_long = end - at >= length - 8
    if is_long and look_of(text[at:end].decode(errors="replace")) in (Look.GENERATED, Look.HEX):
        while end - at >= length - 8:
            length *= 2
            end = _bare_end(text, at, at + length)
    return Value(at, end, is_quoted=False)


def _bare_end(text: bytes, at: int, limit: int) -> int:
    run = _BARE.match(text, at, limit)
    end = run.end() if run else at
    following = _NEXT_SETTING.search(text, at, end)
    # Among other marks, `&x=` is part of a generated password.
    if following and not _ODD_MARK.search(text, following.end(), end):
        end = following.start()
    return at + len(text[at:end].rstrip(b",;.:)]}>\\"))


def line_start(text: bytes, at: int, reach: int) -> int:
    """Of the line that `at` is in, or as far back as `reach` goes."""
    floor = max(0, at - reach)
    return max(floor, text.rfind(b"\n", floor, at) + 1)


def line_end(text: bytes, at: int, reach: int) -> int:
    end = text.find(b"\n", at, at + reach)
    return end if end >= 0 else min(len(text), at + reach)
