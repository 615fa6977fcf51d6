"""Finds many literals in one pass."""

import threading
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import hyperscan
import msgspec

from wrapper.base.cpu import need_x86_64_v2

Target = TypeVar("Target")


class Scanner(Generic[Target]):
    """Hyperscan is given short literals only: they compile some hundred times faster than patterns."""

    def __init__(self, literals: Sequence[tuple[bytes, bool, Target]]) -> None:
        """Each literal comes with whether its case is ignored, and with what a hit should report."""
        self._targets = [target for _, _, target in literals]
        need_x86_64_v2()
        # Block mode also builds an engine for small texts, which costs five times the time and 20 MB.
        database = hyperscan.Database(mode=hyperscan.HS_MODE_VECTORED)
        database.compile(
            expressions=[literal for literal, _, _ in literals],
            flags=[hyperscan.HS_FLAG_CASELESS if any_case else 0 for _, any_case, _ in literals],
            literal=True,
        )
        self._scan: Any = database.scan  # Its stubs do not know of the list that this mode takes.
        self._scratch_lock = threading.Lock()

    def hits(self, text: bytes) -> list[tuple[int, Target]]:
        """Where each literal ends, in rising order."""
        hits: list[tuple[int, Target]] = []
        with self._scratch_lock:
            self._scan([text], self._note, 0, hits)
        return hits

    def _note(self, index: int, _start: int, end: int, _flags: int, hits: Any) -> None:
        hits.append((end, self._targets[index]))


def rendered(literal: bytes) -> bytes:
    """As it reads inside a JSON string."""
    # Latin-1 lets through the bytes of a character that the literal's edge has cut.
    return msgspec.json.encode(literal.decode("latin-1"))[1:-1].decode().encode("latin-1")
