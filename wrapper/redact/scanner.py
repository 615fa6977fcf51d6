"""Finds many literals or patterns in one pass."""

import threading
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import hyperscan
import msgspec

from wrapper.base.cpu import need_x86_64_v2

Target = TypeVar("Target")


class Scanner(Generic[Target]):
    def __init__(self, wanted: Sequence[tuple[bytes, bool, Target]], *, are_patterns: bool = False) -> None:
        """Each entry comes with whether its case is ignored, and with what a hit should report."""
        self._targets = [target for _, _, target in wanted]
        self._per_thread = threading.local()
        if not wanted:
            return
        need_x86_64_v2()
        # Block mode also builds an engine for small texts, which costs five times the time and 20 MB.
        self._database: Any = hyperscan.Database(mode=hyperscan.HS_MODE_VECTORED)
        self._database.compile(
            expressions=[source for source, _, _ in wanted],
            flags=[hyperscan.HS_FLAG_CASELESS if any_case else 0 for _, any_case, _ in wanted],
            literal=not are_patterns,
        )

    def hits(self, text: bytes) -> list[tuple[int, Target]]:
        """Where each one ends, in rising order."""
        hits: list[tuple[int, Target]] = []
        if self._targets:
            self._database.scan([text], self._note, 0, hits, self._scratch())
        return hits

    def _scratch(self) -> Any:
        """Each thread has its own, so that a long scan in one makes no other wait."""
        try:
            return self._per_thread.scratch
        except AttributeError:
            self._per_thread.scratch = hyperscan.Scratch(self._database)
            return self._per_thread.scratch

    def _note(self, index: int, _start: int, end: int, _flags: int, hits: Any) -> None:
        hits.append((end, self._targets[index]))


def rendered(literal: bytes) -> bytes:
    """As it reads inside a JSON string."""
    # Latin-1 lets through the bytes of a character that the literal's edge has cut.
    return msgspec.json.encode(literal.decode("latin-1"))[1:-1].decode().encode("latin-1")
