"""Masks a text that arrives in pieces, so that what comes out joins to the mask of the whole.

Most secrets are one word whose context stands before it, so a word can go once it is complete.
More is held only while a rule, or a piece of a known secret, may reach over the end of the text so far,
and from a word that a later label could reveal as a secret.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable

from wrapper.redact.doubts import BRIEF_BYTES, WORD, Doubt, doubt_of
from wrapper.redact.known import BORDER, MAX_GAP, PROBE_BYTES, SHORT_PROBE_BYTES, Seed, shortest_start
from wrapper.redact.matcher import KNOWN, Span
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
        safe = self._release_decided(words, text) if len(words) > self._released else ""
        if self._released > 2 * REACH + _LEAD_BYTES:
            dropped = self._released - REACH - _LEAD_BYTES
            del self._text[:dropped]
            self._released -= dropped
        # Looking at a long hold again for every piece would take quadratic time.
        held = len(self._text) - self._released
        self._next_look = len(self._text) + held // 8 if held > _LONG_HOLD_BYTES else 0
        return safe

    def end(self) -> str:
        """The text is whole. A doubtful word still waits, since what comes with its block may label it."""
        text, spans = self._whole()
        return self._release(text, spans, self._first_doubt(text, spans, len(text)))

    def finish(self) -> str:
        """The rest."""
        text, spans = self._whole()
        return self._release(text, spans, len(text))

    @property
    def is_holding(self) -> bool:
        return self._released < len(self._text)

    def _whole(self) -> tuple[bytes, list[Span]]:
        text = bytes(self._text)
        return text, self._with_recalled(text, self._recognised(text), len(text)) if self.is_holding else []

    def _end_of_words(self, text: bytes) -> int:
        end = max(text.rfind(space, self._released) for space in (b" ", b"\n", b"\t")) + 1
        unspaced = _UNSPACED.match(text, max(end, self._released))
        if unspaced and not any(
            self._redactor.matcher.anchors(text[max(0, end - 200, self._released - 200) :])
        ):
            return unspaced.end()
        return end

    def _release_decided(self, words: bytes, text: bytes) -> str:
        start, spans = self._released, self._recognised(words)
        cut = self._decided(words, text, spans)
        if cut <= start:
            return ""
        spans = self._with_recalled(words, spans, cut)
        cut = min(cut, start + _overhang(text[start:], _joined(self._redactor.remembered_phrases())))
        return self._release(words, spans, self._first_doubt(words, spans, cut))

    def _recognised(self, words: bytes) -> list[Span]:
        self._redactor.recover(words[self._released :])
        return self._redactor.recognised(words)

    def _with_recalled(self, words: bytes, spans: list[Span], decided: int) -> list[Span]:
        self._redactor.remember(words, [span for span in spans if self._released < span.end <= decided])
        return merge(words, spans + self._redactor.recalled(words))

    def _decided(self, words: bytes, text: bytes, spans: list[Span]) -> int:
        matcher, start, floor = self._redactor.matcher, self._released, max(0, self._released - REACH)
        if not self._known or self._known.seeds is not matcher.seeds:
            self._known = _Known(matcher.seeds)
        known = [(x.start - start, x.end - start) for x in spans if x.kind == KNOWN and x.start >= start]
        phrase = self._redactor.earlier.longest_phrase
        return min(
            open_key(words, start),
            words.rfind(b" ", 0, max(0, len(words) - phrase)) + 1 if phrase else len(words),
            start + self._known.held_from(text[start:].lower(), len(words) - start, known),
            *(rule.undecided_from(words, floor + at) for at, rule in matcher.anchors(words[floor:])),
        )

    def _first_doubt(self, words: bytes, merged: list[Span], cut: int) -> int:
        """Where the first word before the cut starts that is not masked yet, and may still be."""
        unmasked = bytearray(words)
        for span in merged:
            unmasked[span.start : span.end] = bytes(span.end - span.start)
        text = bytes(unmasked)
        for word in WORD.finditer(text, self._released):
            if word.start() >= cut:
                break
            doubt = doubt_of(text, *word.span())
            if doubt is Doubt.LASTING or (doubt is Doubt.BRIEF and len(text) - word.end() < BRIEF_BYTES):
                return word.start()
        return cut

    def _release(self, words: bytes, merged: list[Span], cut: int) -> str:
        start = self._released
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
        self._wholes = {spelling.text for spelling in spellings}
        self._texts = b"\0".join(spelling.text for spelling in spellings)
        self._joined = _joined([self._texts])
        self._starts = {
            spelling.text[:size]
            for spelling in spellings
            for size in range(shortest_start(spelling), SHORT_PROBE_BYTES + 2)
        }

    def held_from(self, text: bytes, complete: int, found: list[tuple[int, int]]) -> int:
        """`text` is in lower case, and nothing past `complete` is looked at for whole secrets yet."""
        # No leap lands in a whole secret, unless it is a part of a longer one.
        wholes = [range(*span) for span in found if self._is_whole(text[slice(*span)])]
        held = min(_overhang(text, self._joined), _overhang(text[:complete], self._joined, text[complete:]))
        at = min(held, complete)
        while at > max(0, min(held, complete) - MAX_GAP - PROBE_BYTES):
            at -= 1
            if (size := self._probe(text, at)) and not any(at in whole for whole in wholes):
                held = at = min(at, _overhang(text[: at + size], self._joined))
        return min(held, complete)

    def _is_whole(self, text: bytes) -> bool:
        return text in self._wholes and self._texts.count(text) == 1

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
