"""Lets a later process recognise a session's secrets, without storing them.

A secret outlives the environment that it came from, in the agent's files and in its conversation.
"""

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

MAX_PRINTS = 256


class Print(NamedTuple):
    lead: str  # at most an eighth of the secret, in hex, so that few places need hashing
    length: int
    digest: str


class Fingerprints:
    def __init__(self, stored: dict[str, Any], known: Iterable[str]) -> None:
        """`stored` is an earlier result of `adding`, or empty. What is `known` is not searched for."""
        self._salt = str(stored.get("salt") or os.urandom(16).hex())
        self._prints = [Print(*entry) for entry in stored.get("prints", [])]
        self.lost = frozenset(self._prints) - set(map(self._print, known)) if self._prints else frozenset()

    def adding(self, values: Iterable[str]) -> dict[str, Any]:
        prints = list(dict.fromkeys([*map(self._print, values), *self._prints]))
        return {"salt": self._salt, "prints": prints[:MAX_PRINTS]}

    def recover(self, text: bytes) -> list[str]:
        """The lost secrets that stand in the text as they are. Each is found once."""
        found = []
        for wanted in self.lost:
            lead, at = bytes.fromhex(wanted.lead), -1
            while 0 <= (at := text.find(lead, at + 1)) <= len(text) - wanted.length:
                if self._digest(value := text[at : at + wanted.length]) == wanted.digest:
                    found.append(value.decode("utf-8", "surrogatepass"))
                    self.lost -= {wanted}
                    break
        return found

    def _print(self, value: str) -> Print:
        data = value.encode("utf-8", "surrogatepass")
        return Print(data[: min(len(data) // 8, 3)].hex(), len(data), self._digest(data))

    def _digest(self, data: bytes) -> str:
        import hashlib  # It loads OpenSSL, which would cost every command 4 ms and 4 MB.

        return hashlib.blake2b(self._salt.encode() + data, digest_size=8).hexdigest()
