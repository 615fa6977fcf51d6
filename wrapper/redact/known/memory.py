"""Values that were recognised by their context, so that they stay masked when they come again without it.

Compiling a scanner for each new value would be slow. So new values are looked up by four-byte words,
which needs no preparation but reads slowly, until that has cost as much as compiling would.
"""

import base64
import contextlib
import re
from collections.abc import Iterator
from urllib.parse import quote, unquote_to_bytes

import msgspec

from wrapper.redact.known.variables import MIN_LENGTH
from wrapper.redact.scanner import Scanner, rendered

MAX_VALUES = 1024
MAX_VALUE_BYTES = 4096
_COMPILE_AFTER_BYTES = 4 << 20
# The scanner is given only the end of each spelling: values that are alike differ there.
_TAIL = 8


class Memory:
    def __init__(self, *, forgets: bool = True) -> None:
        self.moment = 0  # Where its owner is reading. Each value keeps the earliest at which it was added.
        self._forgets = forgets
        self._values: dict[bytes, list[bytes]] = {}  # Each with its spellings, the longest unseen first.
        self._by_tail: dict[bytes, dict[bytes, tuple[str, int]]] = {}  # Spellings, with kind and moment.
        self._scanner: Scanner[bytes] | None = None
        self._new_tails: dict[int, set[bytes]] = {}  # Those that the scanner lacks, by their words.
        self._read_slowly = 0
        self._news: list[tuple[bytes, str]] | None = None

    def __bool__(self) -> bool:
        return bool(self._values)

    def spellings(self) -> Iterator[bytes]:
        return (spelling for spellings in self._values.values() for spelling in spellings)

    def add(self, value: bytes, kind: str) -> None:
        if not MIN_LENGTH <= len(value) <= MAX_VALUE_BYTES:
            return
        if self._news is not None:
            self._news.append((value, kind))
        self._values[value] = spellings = self._values.pop(value, None) or _spellings(value)
        for spelling in spellings:
            if (tail := spelling[-_TAIL:]) not in self._by_tail:
                # Wherever a tail stands in a text, one of these words is at a multiple of four.
                for at in range(4):
                    self._new_tails.setdefault(memoryview(tail[at : at + 4]).cast("I")[0], set()).add(tail)
            alike = self._by_tail.setdefault(tail, {})
            if spelling not in alike or self.moment < alike[spelling][1]:
                alike[spelling] = kind, self.moment
        if self._forgets and len(self._values) > MAX_VALUES:
            for spelling in self._values.pop(next(iter(self._values))):
                alike = self._by_tail.get(spelling[-_TAIL:], {})
                alike.pop(spelling, None)
                if not alike:
                    self._by_tail.pop(spelling[-_TAIL:], None)
            if len(self._new_tails) > 64 * MAX_VALUES:
                self._compile()

    def news(self) -> list[tuple[bytes, str]]:
        """For a copy in another process: what was added since the last call. The first starts the record."""
        news, self._news = self._news or [], []
        return news

    def follow(self, news: list[tuple[bytes, str]]) -> None:
        for value, kind in news:
            self.add(value, kind)
        self._news = []

    def find(self, text: bytes) -> list[tuple[int, int, str, int]]:
        """The start, end, kind and moment of each value in a string or in rendered lines."""
        if self._new_tails and self._read_slowly + len(text) > _COMPILE_AFTER_BYTES:
            self._compile()
        hits = self._scanner.hits(text) if self._scanner else []
        if self._new_tails:
            self._read_slowly += len(text)
            words = self._new_tails.keys() & memoryview(text)[: len(text) // 4 * 4].cast("I")
            for tail in set().union(*(self._new_tails[word] for word in words)):
                at = -1
                while (at := text.find(tail, at + 1)) >= 0:
                    hits.append((at + _TAIL, tail))
        return [
            (end - len(spelling), end, *learned)
            for end, tail in hits
            for spelling, learned in self._by_tail.get(tail, {}).items()
            if text.endswith(spelling, 0, end)
        ]

    def _compile(self) -> None:
        self._scanner = Scanner([(tail, False, tail) for tail in self._by_tail])
        self._new_tails, self._read_slowly = {}, 0


def _spellings(value: bytes) -> list[bytes]:
    plain, meant = [value], value
    if not re.fullmatch(rb"[\w.-]+", value):
        plain += quote(value, safe="").encode(), unquote_to_bytes(value)
        if b"\\" in value:  # It may have been recognised inside JSON.
            with contextlib.suppress(ValueError):
                plain.append(meant := msgspec.json.decode(b'"%b"' % value).encode())
        plain += [rendered(text) for text in plain]
        plain += [rendered(text) for text in plain]  # For JSON that a rendered line holds.
    encoded = base64.b64encode(meant)[: len(meant) * 4 // 3]
    return [text for text in dict.fromkeys([*plain, encoded]) if len(text) >= _TAIL and b"\0" not in text]
