"""One pass over a text for every seed and anchor, and the spans of secrets that they lead to."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from wrapper.redact.find.commands import Asking
from wrapper.redact.find.encoded import KIND as ENCODED
from wrapper.redact.find.encoded import Encoded, SecretData
from wrapper.redact.find.tables import Column, Cookies, Copy, Insert, Section, SpacedColumn, StaticKey
from wrapper.redact.known.search import Seed, find_known, seeds_of
from wrapper.redact.patterns import Rule
from wrapper.redact.rules.places import PLACED
from wrapper.redact.rules.shapes import SHAPES
from wrapper.redact.scanner import Scanner, rendered
from wrapper.redact.stems import NamedValue

KNOWN = "known"
KINDS = frozenset({"password", "credential", "cookie", ENCODED, *(shape.kind for shape in SHAPES)})


class Span(NamedTuple):
    start: int
    end: int
    label: str
    kind: str
    by_context: bool = False


class Anchor(NamedTuple):
    literal: bytes
    rule: Rule
    rank: int


class Matcher:
    def __init__(self, values: Mapping[str, str]) -> None:
        # Where two rules find the same text, the earlier one names it.
        rules = (*SHAPES, NamedValue(), *PLACED, Cookies(), Section(), StaticKey(), Column(), Insert())
        rules += (
            SpacedColumn(),
            Copy(),
            SecretData(self._holds_secret),
            Encoded(self._holds_secret),
            Asking(),
        )
        self.seeds = seeds_of(values)
        # A seed with a quote in it reads differently in a rendered line. There it only marks the line.
        quoted = {rendered(x.literal) for x in self.seeds if re.search(rb'["\\\x00-\x1f]', x.literal)}
        anchors = [Anchor(x, rule, rank) for rank, rule in enumerate(rules) for x in rule.anchors]
        self.scanner: Scanner[Any] = Scanner(
            [
                *((anchor.literal, anchor.rule.any_case, anchor) for anchor in anchors),
                *((seed.literal, True, seed) for seed in self.seeds),
                *((literal, True, Seed(literal, [], [])) for literal in quoted),
            ]
        )

    def is_clean(self, text: bytes) -> bool:
        """True when no part of the text has a seed or an anchor."""
        return not self.scanner.hits(text)

    def anchors(self, text: bytes) -> Iterator[tuple[int, Rule]]:
        for end, target in self.scanner.hits(text):
            if type(target) is Anchor:
                yield end - len(target.literal), target.rule

    def spans(self, text: bytes) -> list[Span]:
        """Every secret in a text, the best name first. They may overlap."""
        if not (hits := self.scanner.hits(text)):
            return []
        seeds = [hit for hit in hits if type(hit[1]) is Seed]
        spans = [Span(*found, KNOWN) for found in find_known(text, seeds)] if seeds else []
        if len(spans) > 1:
            spans.sort(key=lambda span: span.start - span.end)
        if len(seeds) < len(hits):
            spans += _recognised(text, [hit for hit in hits if type(hit[1]) is Anchor])
        return spans

    def _holds_secret(self, text: bytes) -> bool:
        return bool(self.spans(text))


def _recognised(text: bytes, hits: list[tuple[int, Anchor]]) -> list[Span]:
    found = []
    resume: dict[int, int] = {}  # No rule reads the same stretch twice, which keeps the time linear.
    for at, (literal, rule, rank) in hits:
        at -= len(literal)
        if at >= resume.get(rank, 0):
            resume[rank] = at + 1
            for start, end, kind in rule.find(text, at):
                resume[rank] = end
                if start < end:
                    found.append((rank, Span(start, end, kind, kind, rule.by_context)))
    return [span for _, span in sorted(found)]
