"""Masks a text that arrives in pieces, so that what comes out joins to the mask of the whole.

Most secrets are one word whose context stands before it, so a word can go once it is complete.
More is held only while a rule, or a piece of a known secret, may reach over the end of the text so far.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable

from wrapper.redact.known import BORDER, MAX_GAP, PROBE_BYTES, SHORT_PROBE_BYTES, Seed, shortest_start
from wrapper.redact.patterns import REACH
from wrapper.redact.redactor import Redactor, merge, replace
from wrapper.redact.shapes import open_key

# How much a rule reads before its anchor, generously.
_LEAD_BYTES = 1024
_LONG_HOLD_BYTES = 4096
_FILLER = b" \t\n\r\v\f\\\"'"
# Chinese and Japanese put no spaces between words.
_UNSPACED = re.compile(rb"(?s:.*)[\xe3-\xef][\x80-\xbf]{2}")


class StreamMasker:
    """The one exception: a value that comes bare and only later with its label has already gone out."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._text = bytearray()  # What is held, and before it as much as a rule can look back on.
        self._released = 0
        self._next_look = 0
        self._known: _Known | None = None

    def feed(self, piece: str) -> str:
        """The masked text that has become safe."""
        self._text += piece.encode("utf-8", "surrogatepass")
        if len(self._text) < self._next_look:
            return ""
        text = bytes(self._text)
        words = text[: self._end_of_words(text)]
        safe = self._release(words, self._decided(words, text), text) if len(words) > self._released else ""
        if self._released > 2 * REACH + _LEAD_BYTES:
            dropped = self._released - REACH - _LEAD_BYTES
            del self._text[:dropped]
            self._released -= dropped
        # Looking at a long hold again for every piece would take quadratic time.
        held = len(self._text) - self._released
        self._next_look = len(self._text) + held // 8 if held > _LONG_HOLD_BYTES else 0
        return safe

    def finish(self) -> str:
        """The rest."""
        return self._release(bytes(self._text), len(self._text), b"")

    def _end_of_words(self, text: bytes) -> int:
        end = max(text.rfind(space, self._released) for space in (b" ", b"\n", b"\t")) + 1
        unspaced = _UNSPACED.match(text, max(end, self._released))
        if unspaced and not any(
            self._redactor.matcher.anchors(text[max(0, end - 200, self._released - 200) :])
        ):
            return unspaced.end()
        return end

    def _decided(self, words: bytes, text: bytes) -> int:
        matcher, floor = self._redactor.matcher, max(0, self._released - REACH)
        if not self._known or self._known.seeds is not matcher.seeds:
            self._known = _Known(matcher.seeds)
        return min(
            open_key(words, self._released),
            self._released
            + self._known.held_from(text[self._released :].lower(), len(words) - self._released),
            *(rule.undecided_from(words, floor + at) for at, rule in matcher.anchors(words[floor:])),
        )

    def _release(self, words: bytes, cut: int, unfinished: bytes) -> str:
        redactor, start = self._redactor, self._released
        if cut <= start:
            return ""
        spans = redactor.recognised(words)
        redactor.remember(words, [span for span in spans if start < span.end <= cut])
        if unfinished:
            cut = min(cut, start + _overhang(unfinished[start:], _joined(redactor.remembered_phrases())))
        merged = merge(words, spans + redactor.recalled(words))
        cut = next((span.start for span in merged if span.start < cut < span.end), cut)
        while start < cut < len(words) and words[cut] & 0xC0 == 0x80:
            cut -= 1
        self._released = cut = max(start, cut)
        return replace(words, merged, start, cut) if cut > start else ""


class _Known:
    """Mirrors how `known` follows a secret over white space, and leaps over a line break."""

    def __init__(self, seeds: list[Seed]) -> None:
        self.seeds = seeds
        spellings = {id(spelling): spelling for seed in seeds for spelling, _ in seed.places}.values()
        self._texts = b"\0".join(spelling.text for spelling in spellings)
        self._joined = _joined([self._texts])
        self._starts = {
            spelling.text[:size]
            for spelling in spellings
            for size in range(shortest_start(spelling), SHORT_PROBE_BYTES + 2)
        }

    def held_from(self, text: bytes, complete: int) -> int:
        """`text` is in lower case, and nothing past `complete` is looked at for whole secrets yet."""
        held = min(_overhang(text, self._joined), _overhang(text[:complete], self._joined, text[complete:]))
        at = min(held, complete)
        while at > max(0, min(held, complete) - MAX_GAP - PROBE_BYTES):
            at -= 1
            if size := self._probe(text, at):
                held = at = min(at, _overhang(text[: at + size], self._joined))
        return min(held, complete)

    def _probe(self, text: bytes, at: int) -> int:
        """The length of what a leap from a later piece could land on here."""
        if len(probe := text[at : at + PROBE_BYTES]) == PROBE_BYTES and probe in self._texts:
            return PROBE_BYTES
        for size in range(SHORT_PROBE_BYTES + 1, 1, -1):
            if probe[:size] in self._starts and (size > SHORT_PROBE_BYTES or BORDER.match(text, at + size)):
                return size
        return 0


def _joined(texts: Iterable[bytes]) -> bytes:
    return b"\0".join(texts).translate(None, _FILLER)


def _overhang(text: bytes, joined: bytes, after: bytes = b"") -> int:
    """Where the longest end of the text starts that is a part of one of the joined secrets.

    With `after`, the secret must go on into the first character of that.
    """
    more = after.translate(None, _FILLER)[:1]

    def is_part(start: int) -> bool:
        return text[start:].translate(None, _FILLER) + more in joined

    start = bisect_left(range(len(text)), True, key=is_part)
    return len(text) - len(text[start:].lstrip())  # An escaped secret may start with a backslash.
