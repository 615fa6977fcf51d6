"""A password that shows what it is, with no name near it.

It has marks among its letters and digits, or several everyday words and a number.
"""

import string
from collections.abc import Iterable, Iterator
from functools import lru_cache

from wrapper.redact.find.candidates import Evidence, Span
from wrapper.redact.find.public_values import is_public
from wrapper.redact.find.setting import is_in_source
from wrapper.redact.judge import Look, look_of
from wrapper.redact.judge.chosen_words import MAX_LENGTH, MIN_LENGTH, count_everyday_words, is_of_chosen_words
from wrapper.redact.judge.randomness import DRAWN, has_both_cases, randomness
from wrapper.redact.patterns import Lazy, pattern

_MARKS = "!#$%&*@^"
_MARK = f"[{_MARKS}]"
_REST = rf"[\w{_MARKS}-]*"
_END = rf"[^\w{_MARKS}-]"
# For the scanner. Each ends one character after the word.
ANCHORS = (
    rf"(?:[A-Za-z\d]{_MARK}{_REST}\d|\d[\w-]*{_MARK}){_REST}{_END}",
    rf"[A-Za-z]{{3}}[_.-]?[A-Za-z]{{3,}}[_.-]?\d{{1,4}}{_END}",
)

_CHARACTERS = (string.ascii_letters + string.digits + "_.-" + _MARKS).encode()
_FAVOURITE = Lazy(r"(?:Admin|Pass|Passw[o0]rd|Root|Secret|Test|Welcome)(?:[!#$*@]\d{3,}|\d+[!#$*@]+)")
_HAS_A_MARK = Lazy(_MARK)
# The escapes of a URL or of HTML, a member, or a symbol that a compiler made.
_NOTATION = Lazy(r"^[^A-Za-z\d]|%[2-7CE][\dA-F]|&#|&&|\.[A-Za-z]|@@|\$\$|\$\d+$")
_ESCAPE = Lazy(r"^\\(?:u\w{4}|n-?|[rt])?|^-|&(?:quot|apos|lt|gt|#\w+)$|%(?:3[DdFf]|5[BbDd])")
# The word ends in the next setting of a query, or in a version.
_GOES_ON = pattern(r"=\w|\.\d")
# Hosts give such names to apps and runs, as in `misty-river-2031`.
_DRAWN_NAME = Lazy(r"[a-z]+([_-])[a-z]+\1\d+")


def ornate_words(text: bytes, anchor_ends: Iterable[int]) -> Iterator[Span]:
    for anchor_end in anchor_ends:
        start, word = _word_before(text, anchor_end - 1)
        end = start + len(word)
        if not _is_ornate(word) or _GOES_ON.match(text, end) or is_public(text, start, end):
            continue
        if _is_a_password_even_in_source(word) or not is_in_source(text, start):
            yield Span(start, end, "password", Evidence.RANDOM)


def may_be_ornate(rendered: bytes, anchor_end: int) -> bool:
    """In a rendered event, where the word may still have escapes or the sign of a diff on it."""
    start, word = _word_before(rendered, anchor_end - 1)
    if rendered.endswith(b"\\", 0, start):
        word = "\\" + word
    return any(map(_is_ornate, _ESCAPE.split(word)))


def _word_before(text: bytes, end: int) -> tuple[int, str]:
    """Its start, and the word without Markdown's emphasis."""
    before = text[max(0, end - 1 - MAX_LENGTH) : end]
    word = before[len(before.rstrip(_CHARACTERS)) :].lstrip(b"*")
    return end - len(word), word.rstrip(b"*").decode()


@lru_cache(maxsize=4096)
def _is_ornate(word: str) -> bool:
    if _FAVOURITE.fullmatch(word):
        return True
    if not MIN_LENGTH <= len(word) <= MAX_LENGTH:
        return False
    if not _HAS_A_MARK.search(word):
        is_of_words = count_everyday_words(word) > 1 and not _DRAWN_NAME.fullmatch(word)
        return is_of_words and look_of(word) is Look.EVIDENT_PASSWORD
    if not has_both_cases(word) or _NOTATION.search(word):
        return False
    is_telling = is_of_chosen_words(word) or randomness(word) >= DRAWN
    return is_telling and look_of(word) in (Look.EVIDENT_PASSWORD, Look.GENERATED)


def _is_a_password_even_in_source(word: str) -> bool:
    is_adorned = _HAS_A_MARK.search(word) and sum(map(str.isdigit, word)) > 1
    return bool(_FAVOURITE.fullmatch(word) or (is_adorned and is_of_chosen_words(word)))
