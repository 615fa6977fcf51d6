"""Where the end of an unfinished text may be the start of a secret whose value is known."""

from bisect import bisect_left
from collections.abc import Iterable

from wrapper.redact.known.search import BORDER, MAX_GAP, PROBE_BYTES, SHORT_PROBE_BYTES, Seed, shortest_start

_FILLER = b" \t\n\r\v\f\\\"'"


class OpenEnds:
    """Mirrors how `search` follows a secret over white space, and leaps over a line break."""

    def __init__(self, seeds: list[Seed]) -> None:
        self.seeds = seeds
        spellings = {id(spelling): spelling for seed in seeds for spelling, _ in seed.places}.values()
        self._wholes = {spelling.text for spelling in spellings}
        self._texts = b"\0".join(spelling.text for spelling in spellings)
        self._joined = joined([self._texts])
        self._starts = {
            spelling.text[:size]
            for spelling in spellings
            for size in range(shortest_start(spelling), SHORT_PROBE_BYTES + 2)
        }

    def held_from(self, text: bytes, complete: int, found: list[tuple[int, int]]) -> int:
        """`text` is in lower case, and nothing past `complete` is looked at for whole secrets yet."""
        # No leap lands in a whole secret, unless it is a part of a longer one.
        wholes = [range(*span) for span in found if self._is_whole(text[slice(*span)])]
        held = open_end(text, complete, self._joined)
        at = min(held, complete)
        while at > max(0, min(held, complete) - MAX_GAP - PROBE_BYTES):
            at -= 1
            size = self._probe(text, at)
            if size and not any(at in whole for whole in wholes):
                held = at = min(at, _overhang(text[: at + size], self._joined))
        return min(held, complete)

    def _is_whole(self, text: bytes) -> bool:
        return text in self._wholes and self._texts.count(text) == 1

    def _probe(self, text: bytes, at: int) -> int:
        """The length of what a leap from a later piece could land on here."""
        probe = text[at : at + PROBE_BYTES]
        if len(probe) == PROBE_BYTES and probe in self._texts:
            return PROBE_BYTES
        for size in range(SHORT_PROBE_BYTES + 1, 1, -1):
            if probe[:size] in self._starts and (size > SHORT_PROBE_BYTES or BORDER.match(text, at + size)):
                return size
        return 0


def joined(texts: Iterable[bytes]) -> bytes:
    return b"\0".join(texts).translate(None, _FILLER)


def open_end(text: bytes, complete: int, secrets: bytes) -> int:
    """Where one of the joined secrets may start that ends after `complete`, where the whole words end."""
    return min(_overhang(text, secrets), _overhang(text[:complete], secrets, text[complete:]))


def _overhang(text: bytes, secrets: bytes, after: bytes = b"") -> int:
    """Where the longest end of the text starts that is a part of one of the joined secrets.

    With `after`, the secret must go on into the first character of that.
    """
    more = after.translate(None, _FILLER)[:1]

    def is_part(start: int) -> bool:
        return text[start:].translate(None, _FILLER) + more in secrets

    start = bisect_left(range(len(text)), True, key=is_part)
    return len(text) - len(text[start:].lstrip())  # An escaped secret may start with a backslash.
