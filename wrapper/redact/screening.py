"""The one scan of a batch of rendered events, which decides what little of it must be decoded."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from wrapper.redact.known.search import Seed
from wrapper.redact.matcher import Anchor, Matcher
from wrapper.redact.patterns import pattern

# A known secret that stands as a word of its own, and not as an object's key or a whole string.
_ALONE = pattern(r"""(?:(?<=[ =])|(?<=\\[n"]))([\w+/.~-]++=*+)(?: |\\n|\\"\W|"[,}\]])""")

Bounds = tuple[int, int]


class Screened(NamedTuple):
    ndjson: bytes
    masked: int  # How many known secrets were masked in place.
    suspects: list[Bounds]  # The lines that may hold more.


class Screen:
    """A known secret mostly stands whole and alone. It is then masked without decoding its line."""

    def __init__(self, matcher: Matcher, labels: Mapping[str, str]) -> None:
        self._matcher, self._labels = matcher, labels
        self._masks: dict[bytes, bytes] = {}

    def screen(self, ndjson: bytes) -> Screened:
        patches: list[tuple[int, int, bytes]] = []
        suspects: list[int] = []
        anchors: list[tuple[int, int, Anchor]] = []
        covered = growth = 0
        for end, target in self._matcher.scanner.hits(ndjson):
            if end <= covered:
                continue
            if type(target) is Anchor:
                anchors.append((end, growth, target))
            elif patch := self._patch(ndjson, end, target):
                patches.append(patch)
                start, covered, mask = patch
                growth += len(mask) - (covered - start)
                while anchors and anchors[-1][0] > start:  # such as a token's prefix
                    anchors.pop()
            else:
                suspects.append(end)
                covered = ndjson.find(b"\n", end - 1) + 1 or len(ndjson)
        # A rule that found nothing but the known secret has nothing to say about its mask.
        patched = splice(ndjson, patches)
        covered = 0
        for end, growth, (literal, rule, _) in anchors:
            if end > covered and rule.may_match(patched, end + growth - len(literal)):
                suspects.append(end)
                covered = ndjson.find(b"\n", end - 1) + 1 or len(ndjson)
        if not suspects:
            return Screened(patched, len(patches), [])
        return _spare_suspects(ndjson, patches, lines_at(ndjson, suspects))

    def _patch(self, ndjson: bytes, end: int, seed: Seed) -> tuple[int, int, bytes] | None:
        for spelling, at in seed.places:
            start = end - len(seed.literal) - at
            word = _ALONE.match(ndjson, start) if start > 0 and not spelling.encoding else None
            if word and word.end(1) >= end and (mask := self._mask_of(word[1])):
                return start, word.end(1), mask
        return None

    def _mask_of(self, word: bytes) -> bytes:
        """Empty unless it is a known secret that can hide no other, and be no part of one."""
        if (mask := self._masks.get(word)) is not None:
            return mask
        if (value := word.decode()) not in self._labels:
            return b""
        is_context = any(rule.by_context for _, rule in self._matcher.anchors(word))
        is_part = sum(value.lower() in other.lower() for other in self._labels) > 1
        is_plain = re.search("[A-Za-z]", value) and not is_context and not is_part
        self._masks[word] = mask = f"[REDACTED:{self._labels[value]}]".encode() if is_plain else b""
        return mask


def lines_at(ndjson: bytes, ends: list[int]) -> list[Bounds]:
    """The lines that hold the bytes before these offsets."""
    lines: list[Bounds] = []
    for end in sorted(ends):
        if not lines or end > lines[-1][1]:
            lines.append(
                (ndjson.rfind(b"\n", 0, end - 1) + 1, ndjson.find(b"\n", end - 1) + 1 or len(ndjson))
            )
    return lines


def _spare_suspects(ndjson: bytes, patches: list[tuple[int, int, bytes]], lines: list[Bounds]) -> Screened:
    """A line that is decoded anyway is left whole, since a mask could cut a larger secret in it."""
    kept, moved = [], []
    growth = passed = 0
    for start, end in lines:
        while passed < len(patches) and (patch := patches[passed])[0] < end:
            passed += 1
            if patch[0] < start:
                kept.append(patch)
                growth += len(patch[2]) - (patch[1] - patch[0])
        moved.append((start + growth, end + growth))
    kept += patches[passed:]
    return Screened(splice(ndjson, kept), len(kept), moved)


def splice(ndjson: bytes, patches: list[tuple[int, int, bytes]]) -> bytes:
    view = memoryview(ndjson)
    parts: list[bytes | memoryview] = []
    done = 0
    for start, end, mask in patches:
        parts += view[done:start], mask
        done = end
    return b"".join((*parts, view[done:])) if parts else ndjson
