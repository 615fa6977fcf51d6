"""Lets a later process recognise a session's secrets, without storing any part of them.

A secret outlives the environment that it came from, in the agent's files and in its conversation.
"""

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

from wrapper.redact.known.variables import MIN_LENGTH

MAX_PRINTS = 256
# Live words wait for as much text as a lost phrase is long. A longer one is a file, which nobody types.
MAX_PHRASE_BYTES = 128


class Print(NamedTuple):
    tag: int  # An 8-bit hash that can be taken at every place of a text at once, so that few need a digest.
    length: int
    has_spaces: bool
    digest: str


class Fingerprints:
    def __init__(self, stored: dict[str, Any], known: Iterable[str]) -> None:
        """`stored` is an earlier result of `adding`, or empty. What is `known` is not searched for."""
        self._salt = str(stored.get("salt") or os.urandom(16).hex())
        self._prints = [Print(*entry) for entry in stored.get("hashes", [])]
        self.lost = frozenset(self._prints) - set(map(self._print, known)) if self._prints else frozenset()

    @property
    def longest_phrase(self) -> int:
        """Among the lost secrets. A text must have grown by this much before all of one can be seen."""
        return max((x.length for x in self.lost if x.has_spaces and x.length <= MAX_PHRASE_BYTES), default=0)

    def adding(self, values: Iterable[str]) -> dict[str, Any]:
        prints = list(dict.fromkeys([*map(self._print, values), *self._prints]))
        return {"salt": self._salt, "hashes": prints[:MAX_PRINTS]}

    def recover(self, text: bytes) -> list[str]:
        """The lost secrets that stand in the text as they are. Each is found once."""
        found, tags = [], self._tags(text) if self.lost else b""
        for wanted in self.lost:
            at = -1
            while 0 <= (at := tags.find(wanted.tag, at + 1)) <= len(text) - wanted.length:
                if self._hash(value := text[at : at + wanted.length], 8).hex() == wanted.digest:
                    found.append(value.decode("utf-8", "surrogatepass"))
                    self.lost -= {wanted}
                    break
        return found

    def _print(self, value: str) -> Print:
        data = value.encode("utf-8", "surrogatepass")
        tag = self._tags(data[:MIN_LENGTH])[0]
        return Print(tag, len(data), len(data.split()) > 1 or not data.isascii(), self._hash(data, 8).hex())

    def _tags(self, text: bytes) -> bytes:
        """For each place, a tabulation hash of the bytes from there on. One long integer holds them all."""
        tables, tags = self._hash(b"", 256 * MIN_LENGTH), 0
        for at in range(MIN_LENGTH):
            tags ^= int.from_bytes(text[at:].translate(tables[256 * at : 256 * (at + 1)]), "little")
        return tags.to_bytes(len(text), "little")

    def _hash(self, data: bytes, size: int) -> bytes:
        import hashlib  # It loads OpenSSL, which would cost every command 4 ms and 4 MB.

        return hashlib.shake_128(self._salt.encode() + data).digest(size)
