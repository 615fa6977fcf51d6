"""Masks a block of the model's own words as it arrives.

Most secrets are one word whose context stands before it, so a word can go once it is complete. More is held
only while a secret may reach over the end of the text so far.

A name can also come after its value. So from the first doubtful word on, a block waits until it is stored.
"""

import re
from collections.abc import Iterable

from wrapper.redact.find.candidates import Evidence, Span
from wrapper.redact.holdback import first_doubt, open_value
from wrapper.redact.known.memory import Memory
from wrapper.redact.known.open_ends import OpenEnds, joined, open_end
from wrapper.redact.learning import values_to_remember
from wrapper.redact.masks import merged, to_bytes, with_masks
from wrapper.redact.redactor import QUICK_CHARACTERS, Redactor

_CONTEXT_BYTES = 2048  # How much of what has left is kept as context for the rest.
_LONG_HOLD_BYTES = 4096
_IN_A_WORD = bytes(range(ord("!"), ord("~") + 1))
# Chinese and Japanese put no spaces between words.
_UNSPACED = re.compile(rb"(?s:.*)[\xe3-\xef][\x80-\xbf]{2}")


class StreamMasker:
    """For one block. It teaches the redactor nothing, or a reader would change what is stored."""

    def __init__(self, redactor: Redactor, earlier: Iterable[str] = ()) -> None:
        """`earlier` are the blocks before this one that the redactor has not seen yet."""
        self._redactor = redactor
        self._memory = Memory()
        self._text = bytearray()  # What is held, and some context before it.
        self._released = 0
        self._next_look = 0
        self._waits_until_stored = False
        self._open_ends: OpenEnds | None = None
        for block in earlier:
            text = to_bytes(block[-QUICK_CHARACTERS:])
            self._remember(text, redactor.find(text))

    @property
    def is_holding(self) -> bool:
        return self._waits_until_stored or self._released < len(self._text)

    def feed(self, piece: str) -> str:
        """The masked text that has become safe."""
        if len(self._text) - self._released + len(piece) > QUICK_CHARACTERS:
            self._waits_until_stored = True  # Searching so much at once would hold up the session.
        if self._waits_until_stored:
            return ""
        self._text += to_bytes(piece)
        if len(self._text) < self._next_look:
            return ""
        text = bytes(self._text)
        words = text[: self._end_of_words(text)]
        safe = self._release_decided(words, text) if len(words) > self._released else ""
        self._drop_old_context()
        # Looking at a long hold again for every piece would take quadratic time.
        held = len(self._text) - self._released
        self._next_look = len(self._text) + held // 8 if held > _LONG_HOLD_BYTES else 0
        return safe

    def end(self) -> str:
        """The text is whole. What this leaves out is to be taken from the stored block."""
        if self._waits_until_stored or not self.is_holding:
            return ""
        text = bytes(self._text)
        return self._release(text, self._with_recalled(text, self._redactor.find(text), len(text)), len(text))

    def _end_of_words(self, text: bytes) -> int:
        end = max(text.rfind(space, self._released) for space in (b" ", b"\n", b"\t")) + 1
        unspaced = _UNSPACED.match(text, max(end, self._released))
        return unspaced.end() if unspaced else end

    def _drop_old_context(self) -> None:
        if self._released > 2 * _CONTEXT_BYTES:
            del self._text[: self._released - _CONTEXT_BYTES]
            self._released = _CONTEXT_BYTES

    def _release_decided(self, words: bytes, text: bytes) -> str:
        spans = self._redactor.find(words)
        cut = min(open_value(words, self._released), self._start_of_open_secret(words, text, spans))
        if cut <= self._released:
            return ""
        spans = self._with_recalled(words, spans, cut)
        # Only a whole word can be judged, and only a whole mask can leave.
        while True:
            whole = len(words[:cut].rstrip(_IN_A_WORD))
            whole = next((span.start for span in spans if span.start < whole < span.end), whole)
            if whole == cut:
                return self._release(words, spans, cut)
            cut = whole

    def _start_of_open_secret(self, words: bytes, text: bytes, spans: list[Span]) -> int:
        """Where a known, remembered or lost secret may start that goes on after the whole words."""
        start = self._released
        complete = len(words) - start
        seeds = self._redactor.known.seeds
        if not self._open_ends or self._open_ends.seeds is not seeds:
            self._open_ends = OpenEnds(seeds)
        known = [span for span in spans if span.evidence is Evidence.KNOWN and span.start >= start]
        found = [(span.start - start, span.end - start) for span in known]
        cut = start + self._open_ends.held_from(text[start:].lower(), complete, found)

        values = [*self._redactor.memory.values(), *self._memory.values()]
        phrases = joined(value for value, _ in values if value.translate(None, _IN_A_WORD))
        cut = min(cut, start + open_end(text[start:], complete, phrases))

        lost_phrase = self._redactor.earlier.longest_phrase
        if lost_phrase:
            cut = min(cut, words.rfind(b" ", 0, max(0, len(words) - lost_phrase)) + 1)
        return cut

    def _with_recalled(self, words: bytes, spans: list[Span], decided: int) -> list[Span]:
        self._remember(
            words, [span for span in spans if self._released <= span.start and span.end <= decided]
        )
        for memory in (self._redactor.memory, self._memory):
            spans = spans + self._redactor.recalled(words, memory)
        return merged(words, spans)

    def _remember(self, text: bytes, spans: list[Span]) -> None:
        for value, label in values_to_remember(text, spans):
            self._memory.add(value, label)

    def _release(self, words: bytes, spans: list[Span], cut: int) -> str:
        start = self._released
        while start < cut < len(words) and words[cut] & 0xC0 == 0x80:
            cut -= 1
        if cut <= start:
            return ""
        doubt = first_doubt(words, spans, start, cut)
        self._waits_until_stored = doubt < cut
        self._released = max(start, doubt)
        return with_masks(words, spans, start, self._released)
