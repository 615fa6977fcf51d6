"""Which of the secrets in a text to look for again: in the rest of that text, and in all that follows."""

import re
from collections.abc import Iterator

from wrapper.redact.base64_text import decoded
from wrapper.redact.find.candidates import Evidence, Span
from wrapper.redact.find.recogniser import default_recogniser
from wrapper.redact.judge import JUDGED_LENGTH, Look, is_distinctive, look_of
from wrapper.redact.known.memory import MAX_VALUE_BYTES, MAX_VALUES

MAX_REPEATED = 16
_MARK_OR_YEAR = re.compile(r"[!@#$%^&*]|[a-z]-?\d{4}$")


def values_to_remember(text: bytes, spans: list[Span]) -> Iterator[tuple[bytes, str]]:
    """Each with its label. A mistake here would damage every later text, so the evidence must be strong."""
    known = {(span.start, span.end) for span in spans if span.evidence is Evidence.KNOWN}
    values: dict[str, dict[bytes, None]] = {}
    for span in spans:
        if span.end - span.start > MAX_VALUE_BYTES or (span.start, span.end) in known:
            continue
        value = text[span.start : span.end]
        if span.evidence is Evidence.STATED or (span.evidence is Evidence.NEARBY and _is_unmistakable(value)):
            values.setdefault(span.label, {})[value] = None
    for label, alike in values.items():
        for value in list(alike)[-MAX_VALUES:]:
            yield from _with_what_it_encodes(value, label)


def _is_unmistakable(value: bytes) -> bool:
    """No id and no name looks so, and so the nearness of a secret name is evidence enough."""
    spelled = value[:JUDGED_LENGTH].decode(errors="replace")
    return bool(_MARK_OR_YEAR.search(spelled)) and look_of(spelled) is Look.EVIDENT_PASSWORD


def _with_what_it_encodes(value: bytes, label: str) -> Iterator[tuple[bytes, str]]:
    plain = decoded(value)
    if plain or is_distinctive(value.decode(errors="replace")):
        yield value, label
    if not plain:
        return
    framed = b"\n%b\n" % plain
    inner = list(values_to_remember(framed, default_recogniser().spans(framed)))
    if inner:
        yield from inner
    elif len(plain.split()) == 1:
        password = plain.partition(b":")[2]  # as in `user:password`
        yield from _with_what_it_encodes(password or plain, label)


def repeats_in(text: bytes, spans: list[Span]) -> Iterator[Span]:
    """A value that is only near a name is not remembered, but a report often shows it several times."""
    nearby = {text[span.start : span.end]: span for span in spans if span.evidence is Evidence.NEARBY}
    for value, span in list(nearby.items())[:MAX_REPEATED]:
        start = text.find(value)
        while start >= 0:
            yield span._replace(start=start, end=start + len(value))
            start = text.find(value, start + len(value))
