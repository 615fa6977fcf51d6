"""Masks secrets in text and in rendered events."""

import copy
import math
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from wrapper.redact.events import EventMasker
from wrapper.redact.find.assignments import kind_of
from wrapper.redact.find.encoded import decoded
from wrapper.redact.judge import JUDGED_LENGTH, Place, is_credential, is_random
from wrapper.redact.known.fingerprints import Fingerprints
from wrapper.redact.known.memory import MAX_VALUE_BYTES, Memory
from wrapper.redact.known.sources import SecretSources
from wrapper.redact.matcher import KINDS, KNOWN, Matcher, Span
from wrapper.redact.names import Claim
from wrapper.redact.outputs import Call, Outputs
from wrapper.redact.patterns import Found
from wrapper.redact.screening import Screen, lines_at

# A mask can bare the start of a token that was glued to it, so the search repeats behind one.
_MAX_ROUNDS = 8
# The shield's placeholders have a tag after the label.
_MARKER = re.compile(rb"\[REDACTED:([\w.-]{1,80})(?::[0-9a-f]{8})?\]")
_MARKER_BYTES = 100

# From a secret's label and its text, to what stands in its place.
Marker = Callable[[str, str], str]


class Secret(NamedTuple):
    """Where a secret stands in a text, in characters."""

    start: int
    end: int
    label: str


class Redactor:
    def __init__(self, sources: SecretSources) -> None:
        self.counts: Counter[str] = Counter()
        self.memory = Memory()
        self._memory_lock = threading.Lock()
        self._sources = sources
        self._outputs = Outputs(self.mask, self.reach)
        self.earlier = Fingerprints({}, ())
        self._build()
        # Remembered values are looked for once in a whole batch, after its lines have added theirs.
        self._first_pass = EventMasker(self._mask_recognised, self._mask_named, self._is_clean, self.reach)
        self._second_pass = EventMasker(self.mask, self._mask_named, lambda _: False, self.reach)

    def refresh(self, *, wait: bool = True) -> None:
        """Learn the secrets of files that have changed. When none has, this costs one stat for each.

        A large repository is first searched in the background. Without `wait`, that may still go on.
        """
        if self._sources.refresh(wait=wait):
            self._build()

    def work_in(self, folder: Path) -> None:
        """Learn the secrets of the folder where the agent now works. Those of earlier ones stay masked."""
        self._sources.add_folder(folder)
        self.refresh(wait=False)

    def visit(self, folder: Path) -> None:
        """Learn the secrets that a folder has now, without following it."""
        if self._sources.visit(folder):
            self._build()

    def inherit(self, fingerprints: dict[str, Any]) -> dict[str, Any]:
        """Also mask the secrets of a session's earlier runs. Returns the fingerprints with this run's."""
        self.earlier = Fingerprints(fingerprints, self.known)
        return self.earlier.adding(self._sources.given)

    def copy(self) -> "Redactor":
        """For one large job, in any thread. What the copy learns and counts does not reach this one."""
        twin = Redactor(SecretSources({}))
        twin.earlier = copy.copy(self.earlier)
        twin._sources.values = dict(self._sources.values)
        twin._build()
        with self._memory_lock:
            for value in self.memory.spellings():
                twin.memory.add(value, "credential")
        return twin

    def secrets_in(self, text: str) -> list[Secret]:
        """What `mask` would hide, in order."""
        data = text.encode("utf-8", "surrogatepass")
        self.recover(data)
        secrets = []
        done = characters = 0
        for span in merge(data, self.recognised(data) + self.recalled(data)):
            start = characters + len(data[done : span.start].decode("utf-8", "surrogatepass"))
            characters = start + len(data[span.start : span.end].decode("utf-8", "surrogatepass"))
            done = span.end
            secrets.append(Secret(start, characters, span.label))
        return secrets

    def recover(self, text: bytes) -> None:
        """Learn the secrets of earlier runs that stand in the text."""
        if found := self.earlier.recover(text):
            self._sources.add_nameless(found)
            self._build()

    def _build(self) -> None:
        values = {value: _label(name, value) for value, name in self._sources.values.items()}
        self.known = values  # each with its label
        self._labels = {label.encode() for label in (*values.values(), *KINDS)}
        self.matcher = Matcher(values)
        self._screen = Screen(self.matcher, values)

    def mask(
        self, text: str, lead: str = "", *, marker: Marker | None = None, call: Call | None = None
    ) -> str:
        """`lead` is what stood before the text. It counts as context, and is not returned.

        A `marker` says what to put in place of each secret, and what it replaces is not counted.
        With a `call`, the text is its output.
        """
        if self.earlier.lost:
            self.recover(text.encode("utf-8", "surrogatepass"))
        return self._mask_recognised(text, lead, recall=True, marker=marker, call=call)

    def mask_lines(self, ndjson: bytes) -> bytes:
        """Mask every string in a batch of rendered events. Only lines that may hold a secret are decoded."""
        self.recover(ndjson)
        ndjson, masked, suspects = self._screen.screen(ndjson)
        if masked:
            self.counts[KNOWN] += masked
        self._outputs.note_calls(ndjson, suspects)
        ndjson = self._outputs.mask_results(self._first_pass.mask_lines(ndjson, suspects))
        if not self.memory:
            return ndjson
        return self._second_pass.mask_lines(ndjson, lines_at(ndjson, [x.end for x in self.recalled(ndjson)]))

    def overhear(self, ndjson: bytes) -> None:
        """Remember the secrets in rendered events that will not leave, and so are not counted."""
        before = self.counts.copy()
        self.mask_lines(ndjson)
        self.counts -= self.counts - before

    def recognised(self, text: bytes) -> list[Span]:
        """What is known, or gives itself away by its shape or its context. The spans may overlap."""
        found: list[Span] = []
        for _ in range(_MAX_ROUNDS):
            if not (spans := self.matcher.spans(text)):
                break
            if b"[REDACTED:" in text:
                spans = [span for span in spans if not self._is_masked(text, span)]
            found = list(dict.fromkeys(found + spans)) if found else spans
            # Blanking the others too would let the end of a text change what is found at its start.
            if not (glued := [span for span in spans if text[span.end : span.end + 1].isalnum()]):
                break
            blanked = bytearray(text)
            for span in glued:
                blanked[span.start : span.end] = bytes(span.end - span.start)
            text = bytes(blanked)
        return found

    def reach(self, seq: int) -> None:
        """What is remembered from now on was learned at this event."""
        self.memory.moment = seq

    def recalled(self, text: bytes, before: float = math.inf) -> list[Span]:
        """With `before`, only the values that were learned ahead of that event."""
        with self._memory_lock:
            found = self.memory.find(text)
        return self.unmasked(text, [(start, end, kind) for start, end, kind, seq in found if seq < before])

    def unmasked(self, text: bytes, found: list[Found]) -> list[Span]:
        spans = [Span(start, end, kind, kind) for start, end, kind in found]
        return [span for span in spans if not self._is_masked(text, span)]

    def remembered(self) -> list[bytes]:
        with self._memory_lock:
            return list(self.memory.spellings())

    def remember(self, text: bytes, spans: list[Span]) -> None:
        for _, value, kind in self.lessons(text, spans):
            with self._memory_lock:
                self.memory.add(value, kind)

    def lessons(self, text: bytes, spans: list[Span]) -> Iterator[tuple[int, bytes, str]]:
        """The values to remember, each between the start of the span that gave it and its kind."""
        known = {span[:2] for span in spans if span.kind == KNOWN}
        for start, end, _, kind, by_context in spans:
            if by_context and (start, end) not in known and end - start <= MAX_VALUE_BYTES:
                yield from ((start, *lesson) for lesson in self._values_in(text[start:end], kind))

    def _values_in(self, value: bytes, kind: str) -> Iterator[tuple[bytes, str]]:
        # One plain word or a short number would be masked wherever it is used in its ordinary sense.
        if not re.fullmatch(rb"[A-Z]?[a-z]{1,13}|\d{1,11}", value) or is_random(value.decode()):
            yield value, kind
        if plain := decoded(value):
            if inner := self.matcher.spans(plain):
                yield from (lesson[1:] for lesson in self.lessons(plain, inner))
            elif len(plain.split()) == 1:
                yield from self._values_in(plain.partition(b":")[2] or plain, kind)  # as in `user:password`

    def _mask_recognised(
        self,
        text: str,
        lead: str = "",
        *,
        recall: bool = False,
        marker: Marker | None = None,
        call: Call | None = None,
    ) -> str:
        data = (lead + text).encode("utf-8", "surrogatepass")
        spans = self.recognised(data)
        if call:
            spans += [Span(start, end, kind, kind, True) for start, end, kind in call.find(data)]
        if spans:
            self.remember(data, spans)
        if recall and self.memory:
            spans += self.recalled(data)
        if not spans:
            return text
        start = len(lead.encode("utf-8", "surrogatepass"))
        merged = [span for span in merge(data, spans) if span.end > start]
        for span in () if marker else merged:
            self.counts[span.kind] += 1
        return replace(data, merged, start, len(data), marker)

    def _mask_named(self, value: str, claim: Claim) -> str | None:
        """The mask for a whole string, if it is the credential that the name of its field claims."""
        if not is_credential(value[:JUDGED_LENGTH], claim, Place.QUOTED):
            return None
        if _MARKER.fullmatch((masked := self.mask(value)).encode("utf-8", "surrogatepass")):
            return masked  # It has a better name.
        self.counts[kind := kind_of(claim)] += 1
        with self._memory_lock:
            self.memory.add(value.encode("utf-8", "surrogatepass"), kind)
        return f"[REDACTED:{kind}]"

    def _is_clean(self, text: str) -> bool:
        return self.matcher.is_clean(text.encode())

    def _is_masked(self, text: bytes, span: Span) -> bool:
        """Whether a span lies inside one of our own masks. Any other label could be a hiding place."""
        start = text.rfind(b"[REDACTED:", max(0, span.start - _MARKER_BYTES), span.start + 10)
        marker = _MARKER.match(text, start) if start >= 0 else None
        if marker and marker[1] in self._labels and marker.end() > span.start:
            return marker.end() >= span.end or span.by_context
        return span.by_context and b"[REDACTED:" in text[span.start : span.end]


def merge(text: bytes, spans: list[Span]) -> list[Span]:
    """Overlapping spans become one, named by the one that comes first in `spans`."""
    merged: list[list[int]] = []
    for start, end, rank in sorted([(span.start, span.end, rank) for rank, span in enumerate(spans)]):
        # A piece of a secret may begin or end inside a character.
        while text[start] & 0xC0 == 0x80:
            start -= 1
        while end < len(text) and text[end] & 0xC0 == 0x80:
            end += 1
        if merged and start < merged[-1][1]:
            merged[-1][1:] = max(merged[-1][1], end), min(merged[-1][2], rank)
        else:
            merged.append([start, end, rank])
    return [Span(start, end, spans[rank].label, spans[rank].kind) for start, end, rank in merged]


def replace(text: bytes, merged: list[Span], start: int, end: int, marker: Marker | None = None) -> str:
    """A stretch of the text, with masks in it."""

    def read(start: int, end: int) -> str:
        return text[start:end].decode("utf-8", "surrogatepass")

    parts: list[str] = []
    for span in merged:
        if span.end > start and span.start < end:
            mask = marker(span.label, read(span.start, span.end)) if marker else f"[REDACTED:{span.label}]"
            parts += read(start, span.start), mask
            start = span.end
    return "".join((*parts, read(start, end)))


def _label(name: str, value: str) -> str:
    label = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)[:80]
    return label if label and value not in name else "secret"
