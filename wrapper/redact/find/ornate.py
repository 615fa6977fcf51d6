"""A password that shows what it is, wherever it stands: chosen words with a capital, a number and a mark."""

import string
from collections.abc import Iterable, Iterator

from wrapper.redact.find.candidates import Evidence, Span
from wrapper.redact.find.public_values import is_public
from wrapper.redact.judge import Look, look_of
from wrapper.redact.judge.chosen_words import MAX_LENGTH, is_of_chosen_words
from wrapper.redact.patterns import Lazy

# For the scanner. It ends one character after the word.
ANCHOR = r"[A-Z][a-z013457]{2}[\w-]*(?:\d[!#$*@]|[!#$*@&][A-Za-z]*\d)[\w!#$*@]*[^\w!#$*@]"

_FAVOURITE = Lazy(r"(?:Admin|Pass|Passw[o0]rd|Root|Secret|Test|Welcome)(?:[!#$*@]\d{3,}|\d+[!#$*@]+)")
_CHARACTERS = (string.ascii_letters + string.digits + "_-!#$*@&").encode()


def ornate_words(text: bytes, anchor_ends: Iterable[int]) -> Iterator[Span]:
    for anchor_end in anchor_ends:
        before = text[max(0, anchor_end - 2 - MAX_LENGTH) : anchor_end - 1]
        word = before[len(before.rstrip(_CHARACTERS)) :]
        start = anchor_end - 1 - len(word.lstrip(b"*"))
        word = word.strip(b"*")  # Markdown's emphasis.
        if _is_ornate(word.decode()) and not is_public(text, start, start + len(word)):
            yield Span(start, start + len(word), "password", Evidence.RANDOM)


def _is_ornate(word: str) -> bool:
    if _FAVOURITE.fullmatch(word):
        return True
    is_adorned = sum(map(str.isdigit, word)) > 1 and not set(word).isdisjoint("!#$*@&")
    return (
        is_adorned
        and word[0].isalpha()
        and is_of_chosen_words(word)
        and look_of(word) is Look.EVIDENT_PASSWORD
    )
