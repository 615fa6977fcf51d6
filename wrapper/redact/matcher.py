"""One pass over a text for every seed and anchor, and the spans of secrets that they lead to."""

import re
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

import hyperscan
import msgspec

from wrapper.base.cpu import need_x86_64_v2
from wrapper.redact.known import Seed, find_known, seeds_of
from wrapper.redact.shapes import SHAPES, Shape

KNOWN = "known"


# Start, end, the label to show, and the kind to count.
Span = tuple[int, int, str, str]


class _Anchor(NamedTuple):
    literal: bytes
    shape: Shape
    rank: int


class Matcher:
    """Hyperscan is given short literals only: they compile some hundred times faster than patterns."""

    def __init__(self, values: Mapping[str, str]) -> None:
        seeds = seeds_of(values)
        # A seed with a quote in it reads differently in a rendered line. There it only marks the line.
        rendered = {_render(seed.literal) for seed in seeds if re.search(rb'["\\\x00-\x1f]', seed.literal)}
        self._targets: list[Seed | _Anchor] = [
            *(_Anchor(anchor, shape, rank) for rank, shape in enumerate(SHAPES) for anchor in shape.anchors),
            *seeds,
            *(Seed(literal, [], []) for literal in rendered),
        ]
        need_x86_64_v2()
        # Block mode also builds an engine for small texts, which costs five times the time and 20 MB.
        database = hyperscan.Database(mode=hyperscan.HS_MODE_VECTORED)
        database.compile(
            expressions=[target.literal for target in self._targets],
            flags=[
                hyperscan.HS_FLAG_CASELESS if isinstance(target, Seed) or target.shape.any_case else 0
                for target in self._targets
            ],
            literal=True,
        )
        self._scan: Any = database.scan  # Its stubs do not know of the list that this mode takes.
        self._scratch_lock = threading.Lock()

    def suspect_lines(self, ndjson: bytes) -> list[tuple[int, int]]:
        """The bounds of every rendered line in which `spans` could find something."""
        lines: list[tuple[int, int]] = []
        done = 0

        def on_hit(index: int, _start: int, end: int, _flags: int, _context: object) -> None:
            nonlocal done
            if end <= done:
                return
            target = self._targets[index]
            if isinstance(target, Seed) or target.shape.may_match(ndjson, end - len(target.literal)):
                done = ndjson.find(b"\n", end - 1) + 1 or len(ndjson)
                lines.append((ndjson.rfind(b"\n", 0, end - 1) + 1, done))

        with self._scratch_lock:
            self._scan([ndjson], on_hit)
        return lines

    def is_clean(self, text: bytes) -> bool:
        """True when no part of the text has a seed or an anchor."""
        return not self._hits(text)

    def spans(self, text: bytes) -> list[Span]:
        """Every secret in a text, the best name first. They may overlap."""
        if not (hits := self._hits(text)):
            return []
        seeds = [hit for hit in hits if isinstance(hit[1], Seed)]
        spans = [(*found, KNOWN) for found in find_known(text, seeds)] if seeds else []
        if len(spans) > 1:
            spans.sort(key=lambda span: span[0] - span[1])
        if len(seeds) < len(hits):
            spans += _shaped(text, [hit for hit in hits if isinstance(hit[1], _Anchor)])
        return spans

    def _hits(self, text: bytes) -> list[tuple[int, Any]]:
        hits: list[tuple[int, Any]] = []
        with self._scratch_lock:
            self._scan([text], self._note, 0, hits)
        return hits

    def _note(self, index: int, _start: int, end: int, _flags: int, hits: Any) -> None:
        hits.append((end, self._targets[index]))


def _shaped(text: bytes, hits: list[tuple[int, _Anchor]]) -> list[Span]:
    found = []
    resume: dict[int, int] = {}  # No shape reads the same stretch twice, which keeps the time linear.
    for end, (literal, shape, rank) in hits:
        if end - len(literal) >= resume.get(rank, 0):
            start, resume[rank] = shape.find(text, end - len(literal))
            if start < resume[rank]:
                found.append((rank, start, resume[rank], shape.kind))
    return [(start, end, kind, kind) for _, start, end, kind in sorted(found)]


def _render(literal: bytes) -> bytes:
    # Latin-1 lets through the bytes of a character that the seed's edge has cut.
    return msgspec.json.encode(literal.decode("latin-1"))[1:-1].decode().encode("latin-1")
