"""One pass over a text for every seed and anchor, and the spans of secrets that they lead to."""

import re
import threading
from collections.abc import Callable, Mapping
from typing import NamedTuple

import hyperscan
import msgspec

from wrapper.redact.known import Search, Seed, seeds_of
from wrapper.redact.shapes import SHAPES, Shape

KNOWN = "known"


class Span(NamedTuple):
    start: int
    end: int
    label: str
    kind: str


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
            *(Seed(literal, []) for literal in rendered),
        ]
        self._database = hyperscan.Database()
        self._database.compile(
            expressions=[target.literal for target in self._targets],
            flags=[
                hyperscan.HS_FLAG_CASELESS if isinstance(target, Seed) or target.shape.any_case else 0
                for target in self._targets
            ],
            literal=True,
        )
        self._scratch_lock = threading.Lock()

    def _scan(self, text: bytes, on_hit: Callable[[int, int, int, int, object], None]) -> None:
        with self._scratch_lock:
            self._database.scan(text, on_hit)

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

        self._scan(ndjson, on_hit)
        return lines

    def spans(self, text: bytes) -> list[Span]:
        """Every secret in a text, the best name first. They may overlap."""
        search: Search | None = None
        shaped: list[tuple[int, Span]] = []
        resume: dict[int, int] = {}  # No shape reads the same stretch twice, which keeps the time linear.

        def on_hit(index: int, _start: int, end: int, _flags: int, _context: object) -> None:
            nonlocal search
            target = self._targets[index]
            if isinstance(target, Seed):
                search = search or Search(text)
                search.add(target, end)
            elif (at := end - len(target.literal)) >= resume.get(target.rank, 0):
                start, stop = target.shape.find(text, at)
                resume[target.rank] = stop
                if start < stop:
                    shaped.append((target.rank, Span(start, stop, target.shape.kind, target.shape.kind)))

        self._scan(text, on_hit)
        known = sorted(search.spans(), key=lambda span: span[0] - span[1]) if search else []
        return [Span(*span, KNOWN) for span in known] + [span for _, span in sorted(shaped)]


def _render(literal: bytes) -> bytes:
    # Latin-1 lets through the bytes of a character that the seed's edge has cut.
    return msgspec.json.encode(literal.decode("latin-1"))[1:-1].decode().encode("latin-1")
