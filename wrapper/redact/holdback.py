"""Which of the model's live words must wait, because what follows could show that they are a secret."""

import re
from urllib.parse import unquote, unquote_to_bytes

from wrapper.redact.find.candidates import Evidence, Span
from wrapper.redact.find.public_values import is_public
from wrapper.redact.find.values import MAX_PHRASE, line_start
from wrapper.redact.judge import JUDGED_LENGTH, Look, is_distinctive, look_of
from wrapper.redact.known.variables import MIN_LENGTH
from wrapper.redact.patterns import pattern

# A word with any marks, and the parts of one between quotes, brackets and slashes.
_WORD = pattern(rf"[!-~]{{{MIN_LENGTH},}}")
_PART = pattern(rf"(?:[\w+.~!@#$%^*-]|&(?!\w+=)){{{MIN_LENGTH},}}")
# A short hash, a long word, a name with a version or a pod's suffix, a ticket, or a time.
_NO_PASSWORD = pattern(
    r"[0-9a-f]{7,12}|[a-z]{,19}|[a-z]+ization|.*\d\.\d.*|[a-z-]+-\w{8,10}-\w{5}|[A-Z]+-\d+|[\d.x]+|.*%.*"
    r"|[A-Za-z]+#[a-z-]+|[\w.]*[a-z][123]d|\d\*\*\w+|[a-z]+\d*(?:[_.][a-z]+\d?[a-z]*)+"
)
# A value that may go on: words after a secret name, an open quote after a sign, or what `echo` may pipe away.
_OPEN_VALUE = pattern(
    rf"""
      (?i:pass(?:word|wd|phrase)?|secret|mnemonic|phrase|token|key|value|default) ["']? [ ]?[:=>][ ]?
      (?P<words>(?:[a-z]{{3,12}}[ ]){{1,24}})\Z
    | (?:[:=(,]|[A-Z]{{2}}|-\w+)[ ]? (?P<quoted>["'][a-z][a-z\d ]{{0,{MAX_PHRASE}}})\Z
    | (?:echo|printf)[ ](?:-[ne]{{1,2}}[ ])? (?P<echoed>\S{{6,}}[ ](?:[|>][^\n]{{0,200}})?)\Z
    """,
    re.VERBOSE,
)
_OPEN_ARMOUR = pattern(r"-----BEGIN(?![\s\S]*-----END[\w ]{1,40}-----)")


def open_value(words: bytes, start: int) -> int:
    """For a text that ends between two words: from where on more words could change what is masked."""
    armour = _OPEN_ARMOUR.search(words, start)
    if armour:
        return armour.start()
    value = _OPEN_VALUE.search(words, line_start(words, len(words), 400))
    return value.start(value.lastindex or 0) if value else len(words)


def first_doubt(text: bytes, spans: list[Span], start: int, end: int) -> int:
    """Where the first doubtful word begins, or else `end`. Neither bound may cut a word."""
    unmasked = bytearray(text)
    for span in spans:
        if span.evidence < Evidence.NEARBY:
            unmasked[span.start : span.end] = bytes(span.end - span.start)
        elif start < span.end and span.start < end:
            end = max(start, span.start)  # A later name could still give it a better label.
    for word in _WORD.finditer(unmasked, start, end):
        if _is_doubtful(text, *word.span()):
            return word.start()
    return end


def _is_doubtful(text: bytes, start: int, end: int) -> bool:
    if end - start > JUDGED_LENGTH:
        return True
    whole = unquote(text[start:end].strip(b"\"'`()*[],.;:"))
    if not _NO_PASSWORD.fullmatch(whole.encode()) and look_of(whole) in (
        Look.GENERATED,
        Look.EVIDENT_PASSWORD,
    ):
        return True
    for part in _PART.finditer(text, start, end):
        value = unquote_to_bytes(part[0].strip(b".*"))
        look = look_of(value.decode(errors="replace"))
        if look is Look.HEX:
            is_in_a_url = b"://" in text[start:end]
            if is_in_a_url or not is_public(text, *part.span()):
                return True
        elif look is Look.NUMBERED_NAME:
            if re.fullmatch(rb"[A-Za-z]+\d{3,}", value):
                return True
        elif is_distinctive(value.decode(errors="replace")) and not _NO_PASSWORD.fullmatch(value):
            return True
    return False
