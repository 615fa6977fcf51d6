"""Values that were recognised by their context, so that they stay masked when they come again without it.

Compiling a scanner for each new value would be slow. So new values are looked up by four-byte words,
which needs no preparation but reads slowly, until that has cost as much as compiling would.
"""

import base64
import contextlib
import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import quote, unquote_to_bytes

import msgspec

from wrapper.redact.known.search import Found
from wrapper.redact.known.variables import MIN_LENGTH
from wrapper.redact.scanner import Scanner, rendered

# For each label, so that a table of keys cannot push the passwords out.
MAX_VALUES = 1024
MAX_VALUE_BYTES = 4096
_COMPILE_AFTER_BYTES = 1 << 20
# The scanner is given only the end of each spelling: values that are alike differ there.
_TAIL = 8


class Memory:
    """Any thread may use it."""

    def __init__(self) -> None:
        self.additions = 0  # It rises with each new value.
        self._lock = threading.Lock()
        # By label, each value with its spellings, the longest unseen first.
        self._values: defaultdict[str, dict[bytes, list[bytes]]] = defaultdict(dict)
        self._by_tail: dict[bytes, dict[bytes, str]] = {}  # Spellings, each with its label.
        self._scanner: Scanner[bytes] = Scanner([])
        self._new_tails: dict[int, set[bytes]] = {}  # Those that the scanner lacks, by their words.
        self._read_slowly = 0

    def __bool__(self) -> bool:
        return self.additions > 0

    def values(self) -> list[tuple[bytes, str]]:
        """Each with its label. Of one label, the newest comes last."""
        with self._lock:
            return [(value, label) for label, values in self._values.items() for value in values]

    def copy(self) -> "Memory":
        twin = Memory()
        with self._lock:
            twin.additions = self.additions
            twin._values.update({label: dict(values) for label, values in self._values.items()})
            twin._by_tail = {tail: dict(alike) for tail, alike in self._by_tail.items()}
            twin._scanner = self._scanner
            twin._new_tails = {word: set(tails) for word, tails in self._new_tails.items()}
        return twin

    def add(self, value: bytes, label: str) -> None:
        if not MIN_LENGTH <= len(value) <= MAX_VALUE_BYTES:
            return
        with self._lock:
            values = self._values[label]
            if value in values:
                values[value] = values.pop(value)
                return
            self.additions += 1
            values[value] = _spellings(value)
            for spelling in values[value]:
                self._index(spelling, label)
            if len(values) > MAX_VALUES:
                for spelling in values.pop(next(iter(values))):
                    self._forget(spelling, label)
            if len(self._new_tails) > 64 * MAX_VALUES:
                self._compile()

    def find(self, text: bytes) -> list[Found]:
        """In a string, or in rendered lines."""
        with self._lock:
            new_tails = self._new_tails_in(text)
            scanner = self._scanner
        hits = scanner.hits(text)
        for tail in new_tails:
            hits += [(end, tail) for end in _ends_of(tail, text)]
        return [
            (end - len(spelling), end, label)
            for end, tail in hits
            for spelling, label in list(self._by_tail.get(tail, {}).items())
            if text.endswith(spelling, 0, end)
        ]

    def _index(self, spelling: bytes, label: str) -> None:
        tail = spelling[-_TAIL:]
        if tail not in self._by_tail:
            # Wherever a tail stands in a text, one of these words is at a multiple of four.
            for at in range(4):
                word = memoryview(tail[at : at + 4]).cast("I")[0]
                self._new_tails.setdefault(word, set()).add(tail)
        self._by_tail.setdefault(tail, {}).setdefault(spelling, label)

    def _forget(self, spelling: bytes, label: str) -> None:
        alike = self._by_tail.get(spelling[-_TAIL:], {})
        if alike.get(spelling) == label:
            del alike[spelling]
        if not alike:
            self._by_tail.pop(spelling[-_TAIL:], None)

    def _new_tails_in(self, text: bytes) -> set[bytes]:
        """Those that the scanner lacks and the text may hold."""
        if not self._new_tails:
            return set()
        self._read_slowly += len(text)
        if self._read_slowly <= _COMPILE_AFTER_BYTES:
            words = self._new_tails.keys() & memoryview(text)[: len(text) // 4 * 4].cast("I")
            tails = {tail for word in words for tail in self._new_tails[word]}
            if len(tails) * len(text) <= 8 * _COMPILE_AFTER_BYTES:
                return tails
        self._compile()
        return set()

    def _compile(self) -> None:
        self._scanner = Scanner([(tail, False, tail) for tail in self._by_tail])
        self._new_tails = {}
        self._read_slowly = 0


def _ends_of(tail: bytes, text: bytes) -> Iterator[int]:
    start = text.find(tail)
    while start >= 0:
        yield start + len(tail)
        start = text.find(tail, start + 1)


def _spellings(value: bytes) -> list[bytes]:
    spellings = [value]
    meant = value
    if not re.fullmatch(rb"[\w.-]+", value):
        spellings += [quote(value, safe="").encode(), unquote_to_bytes(value)]
        if b"\\" in value:  # It may have been recognised inside JSON.
            with contextlib.suppress(ValueError):
                meant = msgspec.json.decode(b'"%b"' % value).encode()
                spellings.append(meant)
        spellings += [rendered(text) for text in spellings]
        spellings += [rendered(text) for text in spellings]  # For JSON that a rendered line holds.
    spellings.append(base64.b64encode(meant)[: len(meant) * 4 // 3])
    return [text for text in dict.fromkeys(spellings) if len(text) >= _TAIL and b"\0" not in text]
