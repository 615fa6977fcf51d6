"""Finds known secrets: from a seed that the scanner saw, follow the secret both ways, across line breaks."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from wrapper.redact.forms import RANDOM, forms_of, weigh

# A piece is masked from this many random bytes, or from three quarters of its secret.
PIECE_BYTES = 16
MIN_PIECE_BYTES = 12
# How far a secret may resume after a line break: past a line number, a diff mark or a dump's side column.
MAX_GAP = 128

_FILLER = re.compile(rb"""[\s\\"']{0,%d}""" % MAX_GAP)
_SPACE = re.compile(rb"\s*")
_BREAK = re.compile(rb"[\n\r\x1b]|\\[nr]|[nr]\\")  # Read in either direction.
_BASE64_END = re.compile(rb"[a-z0-9+/_-]?={1,2}|[a-z0-9+/_-](?![a-z0-9+/_-])|")


class Spelling(NamedTuple):
    """One form of one secret, in lower case: hex and percent escapes come in either."""

    text: bytes
    name: str
    weights: bytes
    encoding: str


class Seed(NamedTuple):
    literal: bytes
    places: list[tuple[Spelling, int]]


def seeds_of(values: Mapping[str, str]) -> list[Seed]:
    seeds: dict[bytes, Seed] = {}
    for value, name in values.items():
        secret = value.encode(errors="surrogateescape")
        weights = weigh(secret)
        for form in forms_of(secret, weights):
            spelling = Spelling(form.text.lower(), name, weights, form.encoding)
            for at, size in dict.fromkeys(form.seeds):
                literal = spelling.text[at : at + size]
                if b"\0" in literal:  # The scanner takes C strings.
                    part = max(literal.split(b"\0"), key=len)
                    at, literal = at + literal.index(part), part
                if len(literal) >= 4:
                    seeds.setdefault(literal, Seed(literal, [])).places.append((spelling, at))
    return list(seeds.values())


class Search:
    """The known secrets in one text. Give it the seeds in the order in which they end."""

    def __init__(self, text: bytes) -> None:
        self._text = text.lower()
        self._reversed = b""
        self._spans: list[tuple[int, int, str]] = []
        self._covered = 0
        self._followed: dict[int, int] = {}

    def add(self, seed: Seed, end: int) -> None:
        start = end - len(seed.literal)
        for spelling, at in seed.places:
            if start >= at and self._text.startswith(spelling.text, start - at):
                stop = start - at + len(spelling.text)
                if not self._spans or self._spans[-1][:2] != (start - at, stop):
                    self._keep(spelling, start - at, stop)
                self._covered = max(self._covered, stop)
        # The usual case is a whole secret, and its other seeds need no second look.
        if end > self._covered:
            self._add_pieces(seed.places, start, end)

    def spans(self) -> Iterator[tuple[int, int, str]]:
        return iter(self._spans)

    def _add_pieces(self, places: Iterable[tuple[Spelling, int]], start: int, end: int) -> None:
        text = self._text
        self._reversed = self._reversed or text[::-1]
        for spelling, at in places:
            if end <= self._followed.get(id(spelling), 0):
                continue
            size = len(spelling.text)
            # Words that happen to stand on two lines are not a password made of those words.
            jump = (
                bool(spelling.encoding) or sum(spelling.weights[:64]) > min(len(spelling.weights), 20) * 1.2
            )
            jump = jump or len(spelling.weights) >= PIECE_BYTES
            stop, last = _follow(text, start, spelling.text, at, jump)
            back, first = _follow(self._reversed, len(text) - start, spelling.text[:at][::-1], 0, jump)
            if last - (at - first) == size or _is_telling(spelling, at - first, last):
                self._keep(spelling, len(text) - back, stop)
                self._followed[id(spelling)] = stop

    def _keep(self, spelling: Spelling, start: int, stop: int) -> None:
        if spelling.encoding == "base64" and (rest := _BASE64_END.match(self._text, stop)):
            stop = rest.end()  # The last character holds a few bits of the secret too.
        self._spans.append((start, stop, spelling.name))


def _is_telling(spelling: Spelling, first: int, last: int) -> bool:
    weights, size = spelling.weights, len(spelling.text)
    piece = weights[first * len(weights) // size : -(-last * len(weights) // size)]
    if len(piece) < MIN_PIECE_BYTES:
        return False
    score = sum(piece)
    return score >= PIECE_BYTES * RANDOM or (score >= MIN_PIECE_BYTES and score * 4 >= sum(weights) * 3)


def _follow(text: bytes, here: int, wanted: bytes, at: int, jump: bool) -> tuple[int, int]:
    """How far `text` from `here` goes on as `wanted` does from `at`: the end in each."""
    while True:
        while at + 16 <= len(wanted) and text[here : here + 16] == wanted[at : at + 16]:
            here, at = here + 16, at + 16
        while at < len(wanted) and here < len(text) and text[here] == wanted[at]:
            here, at = here + 1, at + 1
        resume = _skip(_SPACE, wanted, at)
        if resume == len(wanted):
            return here, resume
        probe = wanted[resume : resume + 6]
        found = _skip(_FILLER, text, here)
        if not text.startswith(probe[:3], found):
            far = text.find(probe, here, here + MAX_GAP) if jump and len(probe) >= 3 else -1
            if far >= 0 and _BREAK.search(text, max(0, here - 2), far):
                found = far
            else:
                return here, at
        here, at = found, resume


def _skip(pattern: re.Pattern[bytes], text: bytes, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at
