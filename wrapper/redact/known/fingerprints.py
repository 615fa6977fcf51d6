"""Lets a later process recognise a session's secrets, without storing any part of them.

A secret outlives the environment that it came from, and the text that gave it away, in the agent's files
and in its conversation.
"""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import compress, count
from typing import Any, NamedTuple

from wrapper.redact.known.variables import MIN_LENGTH

MAX_GIVEN = 256
MAX_RECOGNISED = 512
# Live words wait for as much text as a lost phrase is long. A longer one is a file, which nobody types.
MAX_PHRASE_BYTES = 128
_SLICE_BYTES = 1 << 16


class Print(NamedTuple):
    tag: int  # An 8-bit hash that can be taken at every place of a text at once, so that few need a digest.
    length: int
    has_spaces: bool
    digest: str
    # Recognised values can be many, so they have a second tag. They keep their label too.
    second_tag: int | None = None
    label: str = ""


class Fingerprints:
    def __init__(self, stored: dict[str, Any], known: Iterable[str]) -> None:
        """`stored` is an earlier result of `to_store`, or empty. What is `known` is not searched for."""
        self._salt = str(stored.get("salt") or os.urandom(16).hex())
        self._given = [Print(*entry) for entry in stored.get("hashes", [])]
        self._recognised = [Print(*entry) for entry in stored.get("recognised", [])]
        self._made: dict[tuple[bytes, str], Print] = {}
        self._indexed: tuple[frozenset[Print], dict[int, list[Print]]] = (frozenset(), {})
        self.lost = frozenset([*self._given, *self._recognised])
        if self.lost:
            self.lost -= {self._print(_encoded(value)) for value in known}

    @property
    def longest_phrase(self) -> int:
        """Among the lost secrets. A text must have grown by this much before all of one can be seen."""
        lengths = [lost.length for lost in self.lost if lost.has_spaces]
        return max((length for length in lengths if length <= MAX_PHRASE_BYTES), default=0)

    def to_store(self, given: Iterable[str], recognised: list[tuple[bytes, str]]) -> dict[str, Any]:
        """Those of earlier runs, and of this run's values. Of too many, passwords and new ones stay."""
        given_prints = [self._print(_encoded(value)) for value in given]
        given_prints = list(dict.fromkeys([*given_prints, *self._given]))
        newest = sorted(recognised, key=lambda pair: "password" in pair[1])[-MAX_RECOGNISED:]
        self._made = {pair: self._made.get(pair) or self._print(*pair) for pair in reversed(newest)}
        prints = list(dict.fromkeys([*self._made.values(), *self._recognised]))
        prints.sort(key=lambda entry: "password" not in entry.label)
        return {
            "salt": self._salt,
            "hashes": [entry[:4] for entry in given_prints[:MAX_GIVEN]],
            "recognised": prints[:MAX_RECOGNISED],
        }

    def recover(self, text: bytes) -> list[tuple[bytes, str]]:
        """The lost secrets that stand in the text as they are, each once. A given one has no label."""
        found: dict[Print, bytes] = {}
        wanted = self._by_tags(self.lost)
        for offset in range(0, len(text) if wanted else 0, _SLICE_BYTES):
            tags = self._tags(text[offset : offset + _SLICE_BYTES + MIN_LENGTH])
            for at in compress(count(), map(wanted.__contains__, tags)):
                for lost in wanted[tags[at]]:
                    value = text[offset + at : offset + at + lost.length]
                    if self._digest(value) == lost.digest:
                        found[lost] = value
        if found:
            self.lost = self.lost.difference(found)
        return [(value, lost.label) for lost, value in found.items()]

    def _by_tags(self, prints: frozenset[Print]) -> dict[int, list[Print]]:
        if self._indexed[0] is not prints:
            index = defaultdict(list)
            for entry in prints:
                for second in range(256) if entry.second_tag is None else [entry.second_tag]:
                    index[second << 8 | entry.tag].append(entry)
            self._indexed = prints, dict(index)
        return self._indexed[1]

    def _print(self, value: bytes, label: str = "") -> Print:
        second_tag, tag = divmod(self._tags(value[:MIN_LENGTH])[0], 256)
        has_spaces = len(value.split()) > 1 or not value.isascii()
        return Print(tag, len(value), has_spaces, self._digest(value), second_tag if label else None, label)

    def _tags(self, text: bytes) -> memoryview:
        """For each place, two tabulation hashes of the bytes from there on, as one little-endian number."""
        both = bytearray(2 * len(text))
        for half in range(2):
            tags = 0  # One long integer holds those of all places.
            for at in range(MIN_LENGTH):
                table = self._tables[half * MIN_LENGTH + at]
                tags ^= int.from_bytes(text[at:].translate(table), "little")
            both[half::2] = tags.to_bytes(len(text), "little")
        return memoryview(both).cast("H")

    @cached_property
    def _tables(self) -> list[bytes]:
        tables = self._hash(b"", 2 * MIN_LENGTH * 256)
        return [tables[start : start + 256] for start in range(0, len(tables), 256)]

    def _digest(self, value: bytes) -> str:
        return self._hash(value, 8).hex()

    def _hash(self, data: bytes, size: int) -> bytes:
        import hashlib  # It loads OpenSSL, which would cost every command 4 ms and 4 MB.

        return hashlib.shake_128(self._salt.encode() + data).digest(size)


def _encoded(value: str) -> bytes:
    return value.encode("utf-8", "surrogatepass")
