"""From the stretches that hold secrets to a text with masks in their places."""

import re
from collections.abc import Callable, Collection, Iterable

from wrapper.redact.find.candidates import Evidence, Span

# The shield's placeholders have a tag after the label.
_MASK = re.compile(rb"\[REDACTED:([\w.-]{1,80})(?::[0-9a-f]{8})?\]")
_OPENING = b"[REDACTED:"
_MAX_MASK = 100

# From a secret's label and its text, to what stands in its place.
Marker = Callable[[str, str], str]


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def to_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def label_for(name: str, value: str) -> str:
    """For a known secret. A name that holds the value would give it away."""
    if not name or value in name:
        return "secret"
    return re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)[:80]


def outside_masks(text: bytes, spans: list[Span], labels: Collection[str]) -> list[Span]:
    """Without those that are masked already. A mask with a label that is not ours could be a hiding place."""
    if not spans or _OPENING not in text:
        return spans
    return [span for span in spans if not _is_masked(text, span, labels)]


def _is_masked(text: bytes, span: Span, labels: Collection[str]) -> bool:
    is_by_context = span.evidence in (Evidence.STATED, Evidence.NEARBY)
    start = text.rfind(_OPENING, max(0, span.start - _MAX_MASK), span.start + len(_OPENING))
    mask = _MASK.match(text, start) if start >= 0 else None
    if mask and mask[1].decode() in labels and mask.end() > span.start:
        return is_by_context or mask.end() >= span.end
    return is_by_context and _OPENING in text[span.start : span.end]


def merged(text: bytes, spans: list[Span]) -> list[Span]:
    """Overlapping spans become one. The best evidence gives its label, and then the first in `spans`."""
    groups: list[list[int]] = []  # The start, the end, and the index of the span that gives the label.
    for start, end, index in sorted([(span.start, span.end, index) for index, span in enumerate(spans)]):
        # A piece of a secret may begin or end inside a character.
        while text[start] & 0xC0 == 0x80:
            start -= 1
        while end < len(text) and text[end] & 0xC0 == 0x80:
            end += 1
        if not groups or start >= groups[-1][1]:
            groups.append([start, end, index])
            continue
        group = groups[-1]
        group[1] = max(group[1], end)
        if (spans[index].evidence, index) < (spans[group[2]].evidence, group[2]):
            group[2] = index
    return [Span(start, end, spans[index].label, spans[index].evidence) for start, end, index in groups]


def with_masks(text: bytes, spans: Iterable[Span], start: int, end: int, marker: Marker | None = None) -> str:
    """A stretch of the text. The spans must be merged."""
    parts = []
    for span in spans:
        if span.end <= start or span.start >= end:
            continue
        parts.append(text[start : span.start])
        if marker:
            parts.append(to_bytes(marker(span.label, to_text(text[span.start : span.end]))))
        else:
            parts.append(b"[REDACTED:%b]" % span.label.encode())
        start = span.end
    parts.append(text[start:end])
    return to_text(b"".join(parts))
