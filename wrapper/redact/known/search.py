"""Finds known secrets: from a seed that the scanner saw, follow the secret both ways, across line breaks."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from wrapper.redact.known.spellings import RANDOM, forms_of, weigh
from wrapper.redact.scanner import Scanner, rendered

# A piece is masked from this many random bytes, or from three quarters of its secret.
PIECE_BYTES = 16
MIN_PIECE_BYTES = 12
# How far a secret may resume after a line break: past a line number, a diff mark or a dump's side column.
MAX_GAP = 128
# How much of a secret must match past such a gap. At its start or end, there may be less left of it.
PROBE_BYTES = 6
# A start this short stands in any text by chance, so it counts only where a line or a dump's row ends.
SHORT_PROBE_BYTES = 3
BORDER = re.compile(rb"[^a-z0-9]{0,3}(?:[\n\r\x1b]|\\[nr]|  |\Z)")

_FILLER = re.compile(rb"""[\s\\"']{0,%d}""" % MAX_GAP)
_SPACE = re.compile(rb"\s*")
_BREAK = re.compile(rb"[\n\r\x1b]|\\[nr]|[nr]\\")  # Read in either direction.
_MASK = re.compile(rb"\[redacted:|:detcader\[")  # The same.
_BASE64_END = re.compile(rb"[a-z0-9+/_-]?={1,2}|[a-z0-9+/_-](?![a-z0-9+/_-])|")

Found = tuple[int, int, str]  # The start, the end and the label.


class Spelling(NamedTuple):
    """One form of one secret, in lower case: hex and percent escapes come in either."""

    text: bytes
    name: str
    weights: bytes
    encoding: str


class Seed(NamedTuple):
    literal: bytes
    # Every spelling that has this seed, with the seed's offset in it.
    places: list[tuple[Spelling, int]]
    # A whole spelling needs only one of its seeds to be found. These are the ones that rely on this seed.
    wholes: list[tuple[Spelling, int]]


class KnownSecrets:
    """It never changes, so any thread may use it."""

    def __init__(self, labels: Mapping[str, str]) -> None:
        self.labels = labels  # by value
        self.seeds = _seeds_of(labels)
        # A seed with a quote in it reads differently in a rendered line. There it only marks the line.
        quoted = {rendered(seed.literal) for seed in self.seeds} - {seed.literal for seed in self.seeds}
        seeds = [*self.seeds, *(Seed(literal, [], []) for literal in quoted)]
        self.scanner = Scanner([(seed.literal, True, seed) for seed in seeds])

    def find(self, text: bytes) -> list[Found]:
        """The longest first."""
        hits = self.scanner.hits(text)
        if not hits:
            return []
        return sorted(_around_seeds(text, hits), key=lambda found: found[0] - found[1])


def _seeds_of(values: Mapping[str, str]) -> list[Seed]:
    seeds: dict[bytes, Seed] = {}
    for value, name in values.items():
        secret = value.encode(errors="surrogateescape")
        weights = weigh(secret)
        for form in forms_of(secret, weights):
            spelling = Spelling(form.text.lower(), name, weights, form.encoding)
            own = [
                (seeds.setdefault(literal, Seed(literal, [], [])), at)
                for literal, at in _literals(spelling.text, form.seeds)
            ]
            for seed, at in own:
                seed.places.append((spelling, at))
            if own:
                seed, at = min(own, key=lambda pair: len(pair[0].places))  # Not a vendor's shared prefix.
                seed.wholes.append((spelling, at))
    return list(seeds.values())


def _literals(text: bytes, seeds: list[tuple[int, int]]) -> Iterator[tuple[bytes, int]]:
    for at, size in dict.fromkeys(seeds):
        seed = text[at : at + size]
        literal = max(seed.split(b"\0"), key=len)  # The scanner takes C strings.
        if len(literal) >= 4:
            yield literal, at + seed.index(literal)


def _around_seeds(original: bytes, hits: list[tuple[int, Seed]]) -> list[Found]:
    """The secrets around the seeds seen in a text. `hits` says where each seed ends, in rising order."""
    text = original.lower()
    wholes = []
    for end, seed in hits:
        for spelling, at in seed.wholes:
            start = end - len(seed.literal) - at
            if start >= 0 and text.startswith(spelling.text, start):
                wholes.append(_found(text, spelling, start, start + len(spelling.text)))
    wholes.sort()
    loose = _outside(wholes, hits)
    if not loose:
        return wholes
    return [*wholes, *_pieces(text, loose, wholes)]


def _outside(wholes: list[Found], hits: list[tuple[int, Seed]]) -> list[tuple[int, Seed]]:
    """The usual case is a whole secret, and the seeds inside it need no second look."""
    loose = []
    covered_to = passed = 0
    for end, seed in hits:
        while passed < len(wholes) and wholes[passed][0] < end:
            covered_to = max(covered_to, wholes[passed][1])
            passed += 1
        if end > covered_to:
            loose.append((end, seed))
    return loose


def _pieces(text: bytes, hits: list[tuple[int, Seed]], wholes: list[Found]) -> Iterator[Found]:
    def is_taken(spelling: Spelling, at: int) -> bool:
        """By a whole secret. What stands between that and a later piece belongs to neither."""
        earlier = bisect_left(wholes, (at + 1,))
        if not earlier:
            return False
        start, end, _ = wholes[earlier - 1]
        if at >= end:
            return False
        return end - start >= len(spelling.text) or text[start:end] not in spelling.text

    backwards = text[::-1]
    followed: dict[int, int] = {}
    for end, seed in hits:
        start = end - len(seed.literal)
        for spelling, at in seed.places:
            if end <= followed.get(id(spelling), 0):
                continue
            leap = _shortest_leap(spelling)
            stop, last = _follow(text, start, spelling.text, at, leap)
            back, count = _follow(
                backwards,
                len(text) - start,
                spelling.text[:at][::-1],
                0,
                shortest_start(spelling),
                is_taken=partial(is_taken, spelling),
            )
            if (count, last) == (at, len(spelling.text)) or _is_telling(spelling, at - count, last):
                followed[id(spelling)] = stop
                yield _found(text, spelling, _skip(_SPACE, text, len(text) - back), stop)


def _found(text: bytes, spelling: Spelling, start: int, stop: int) -> Found:
    if spelling.encoding == "base64":
        stop = _skip(_BASE64_END, text, stop)  # The last character holds a few bits of the secret too.
    return start, stop, spelling.name


def _shortest_leap(spelling: Spelling) -> int:
    """How many bytes must match on the next line for the text in between to be leapt over."""
    if spelling.encoding:
        return 2
    # Words that happen to stand on two lines are not a short password made of those words.
    return 3 if len(spelling.weights) >= PIECE_BYTES or RANDOM in spelling.weights else PIECE_BYTES


def shortest_start(spelling: Spelling) -> int:
    """The same for the line before."""
    return SHORT_PROBE_BYTES if spelling.encoding == "base64" else _shortest_leap(spelling)


def _is_telling(spelling: Spelling, first: int, last: int) -> bool:
    """Whether this stretch of a spelling says enough of its secret to be masked."""
    weights = spelling.weights
    size = len(spelling.text)
    piece = weights[first * len(weights) // size : math.ceil(last * len(weights) / size)]
    if len(piece) < MIN_PIECE_BYTES:
        return False
    score = sum(piece)
    is_most_of_it = score >= MIN_PIECE_BYTES and score * 4 >= sum(weights) * 3
    return is_most_of_it or score >= PIECE_BYTES * RANDOM


def _follow(
    text: bytes, here: int, wanted: bytes, at: int, leap: int, is_taken: Callable[[int], bool] | None = None
) -> tuple[int, int]:
    """How far `text` from `here` goes on as `wanted` does from `at`: the end in each.

    `is_taken` is given where both are reversed. It says where, in the text as it was, no leap may land.
    """
    while True:
        matched = _common_length(text, here, wanted, at)
        here += matched
        at += matched
        resume = _skip(_SPACE, wanted, at)
        if resume == len(wanted):
            return here, resume
        probe = wanted[resume : resume + PROBE_BYTES]
        landing = _skip(_FILLER, text, here)
        if not text.startswith(probe[:SHORT_PROBE_BYTES], landing):
            landing = _past_a_line_break(text, here, probe) if len(probe) >= leap else -1
            if landing < 0 or (is_taken and not _may_start_at(text, landing, probe, is_taken)):
                return here, at
            if resume >= 8 and text.endswith(wanted[resume - 8 : resume], 0, landing):
                return here, at  # Another copy of the secret, and what lies between the two is not ours.
        here = landing
        at = resume


def _common_length(text: bytes, here: int, wanted: bytes, at: int) -> int:
    most = min(len(text) - here, len(wanted) - at)
    length = 0
    for step in (16, 1):
        while length + step <= most and text.startswith(
            wanted[at + length : at + length + step], here + length
        ):
            length += step
    return length


def _past_a_line_break(text: bytes, here: int, probe: bytes) -> int:
    """Where the probe stands on the next line, with no mask before it. Otherwise -1."""
    landing = text.find(probe, here, here + MAX_GAP)
    if landing < 0 or not _BREAK.search(text, max(0, here - 2), landing):
        return -1
    return -1 if _MASK.search(text, here, landing) else landing


def _may_start_at(backwards: bytes, landing: int, probe: bytes, is_taken: Callable[[int], bool]) -> bool:
    """For a leap to the line before. Both the text and the probe are reversed."""
    if is_taken(len(backwards) - landing - len(probe)):
        return False
    if len(probe) > SHORT_PROBE_BYTES:
        return True
    after_the_probe = backwards[max(0, landing - 8) : landing][::-1]
    return BORDER.match(after_the_probe) is not None


def _skip(pattern: re.Pattern[bytes], text: bytes, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at
