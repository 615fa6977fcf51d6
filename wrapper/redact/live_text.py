"""Masks a block of the model's own words, whole or as it arrives, so that the pieces join to the whole.

Most secrets are one word whose context stands before it, so a word can go once it is complete.
More is held only while a rule, or a piece of a known secret, may reach over the end of the text so far.

A label can also come after its value. From the first doubtful word on, a block waits until it is stored,
and that is the only part of it that a later label masks.
"""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable

from wrapper.redact.holdback import first_doubt
from wrapper.redact.known.memory import Memory
from wrapper.redact.known.search import BORDER, MAX_GAP, PROBE_BYTES, SHORT_PROBE_BYTES, Seed, shortest_start
from wrapper.redact.matcher import KNOWN, Span
from wrapper.redact.patterns import REACH
from wrapper.redact.placed import open_subject
from wrapper.redact.redactor import Redactor, merge, replace
from wrapper.redact.rules.shapes import open_key

# How much a rule reads before its anchor, generously.
_LEAD_BYTES = 1024
_LONG_HOLD_BYTES = 4096
_FILLER = b" \t\n\r\v\f\\\"'"
_IN_A_WORD = bytes(range(ord("!"), ord("~") + 1))
# Chinese and Japanese put no spaces between words.
_UNSPACED = re.compile(rb"(?s:.*)[\xe3-\xef][\x80-\xbf]{2}")


class StreamMasker:
    """For one block. It teaches the redactor nothing, or a reader would change what is stored."""

    def __init__(self, redactor: Redactor, earlier: Iterable[str] = ()) -> None:
        """`earlier` are the blocks before this one that the redactor has not seen yet."""
        self._redactor = redactor
        self._own = Memory(forgets=False)  # Its moments are offsets in the block.
        self._text = bytearray()  # What is held, and before it as much as a rule can look back on.
        self._dropped = self._released = self._next_look = 0
        self._known: _Known | None = None
        for text in map(_encoded, earlier):
            for _, value, kind in redactor.lessons(text, redactor.recognised(text)):
                self._own.add(value, kind)

    def feed(self, piece: str) -> str:
        """The masked text that has become safe."""
        self._text += _encoded(piece)
        if len(self._text) < self._next_look:
            return ""
        text = bytes(self._text)
        words = text[: self._end_of_words(text)]
        safe = self._release_decided(words, text) if len(words) > self._released else ""
        if self._released > 2 * REACH + _LEAD_BYTES:
            dropped = self._released - REACH - _LEAD_BYTES
            del self._text[:dropped]
            self._released -= dropped
            self._dropped += dropped
        # Looking at a long hold again for every piece would take quadratic time.
        held = len(self._text) - self._released
        self._next_look = len(self._text) + held // 8 if held > _LONG_HOLD_BYTES else 0
        return safe

    def end(self) -> str:
        """The text is whole. What this leaves out is to be taken from the stored block."""
        if not self.is_holding:
            return ""
        text = bytes(self._text)
        return self._release(text, self._with_recalled(text, self._recognised(text), len(text)), len(text))

    def stored(self, whole: str, seq: int) -> str:
        """In place of `feed`: the block as the event `seq` has it, once the redactor has seen its batch."""
        text = _encoded(whole)
        spans = self._with_recalled(text, self._recognised(text), len(text), seq)
        late = self._redactor.recalled(text)
        held = first_doubt(text, spans, 0, len(text)) if late else len(text)
        late = [span._replace(start=max(span.start, held)) for span in late if span.end > held]
        return replace(text, merge(text, spans + late), 0, len(text))

    @property
    def is_holding(self) -> bool:
        return self._released < len(self._text)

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
        values = (*self._redactor.remembered(), *self._own.spellings())
        phrases = _joined(value for value in values if value.translate(None, _IN_A_WORD))
        cut = min(cut, start + _open_end(text[start:], len(words) - start, phrases))
        # Only a whole word can be judged, and only a whole mask can leave.
        while (whole := _outside(spans, len(words[:cut].rstrip(_IN_A_WORD)))) < cut:
            cut = whole
        return self._release(words, spans, cut)

    def _recognised(self, words: bytes) -> list[Span]:
        self._redactor.recover(words[self._released :])
        return self._redactor.recognised(words)

    def _with_recalled(
        self, words: bytes, spans: list[Span], decided: int, seq: float = math.inf
    ) -> list[Span]:
        """Adds the values that had their label before they came, and merges."""
        new = [span for span in spans if self._released <= span.start and span.end <= decided]
        for start, value, kind in self._redactor.lessons(words, new):
            self._own.moment = self._dropped + start
            self._own.add(value, kind)
        own = [found[:3] for found in self._own.find(words) if found[3] <= self._dropped + found[0]]
        # Sorted as one, since an earlier block's values move to the redactor when that block is stored.
        recalled = self._redactor.recalled(words, seq) + self._redactor.unmasked(words, own)
        return merge(words, spans + sorted(recalled, key=lambda span: span[:2]))

    def _decided(self, words: bytes, text: bytes, spans: list[Span]) -> int:
        matcher, start, floor = self._redactor.matcher, self._released, max(0, self._released - REACH)
        if not self._known or self._known.seeds is not matcher.seeds:
            self._known = _Known(matcher.seeds)
        known = [(x.start - start, x.end - start) for x in spans if x.kind == KNOWN and x.start >= start]
        phrase = self._redactor.earlier.longest_phrase
        return min(
            open_key(words, start),
            open_subject(words, start),
            words.rfind(b" ", 0, max(0, len(words) - phrase)) + 1 if phrase else len(words),
            start + self._known.held_from(text[start:].lower(), len(words) - start, known),
            *(rule.undecided_from(words, floor + at) for at, rule in matcher.anchors(words[floor:])),
        )

    def _release(self, words: bytes, merged: list[Span], cut: int) -> str:
        start = self._released
        while start < cut < len(words) and words[cut] & 0xC0 == 0x80:
            cut -= 1
        self._released = cut = max(start, first_doubt(words, merged, start, cut))
        return replace(words, merged, start, cut) if cut > start else ""


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _outside(merged: list[Span], cut: int) -> int:
    return next((span.start for span in merged if span.start < cut < span.end), cut)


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
        held = _open_end(text, complete, self._joined)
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


def _open_end(text: bytes, complete: int, joined: bytes) -> int:
    """Where one of the joined secrets may start that ends after `complete`, where the whole words end."""
    return min(_overhang(text, joined), _overhang(text[:complete], joined, text[complete:]))


def _overhang(text: bytes, joined: bytes, after: bytes = b"") -> int:
    """Where the longest end of the text starts that is a part of one of the joined secrets.

    With `after`, the secret must go on into the first character of that.
    """
    more = after.translate(None, _FILLER)[:1]

    def is_part(start: int) -> bool:
        return text[start:].translate(None, _FILLER) + more in joined

    start = bisect_left(range(len(text)), True, key=is_part)
    return len(text) - len(text[start:].lstrip())  # An escaped secret may start with a backslash.
