"""Fenced code, as people and models really write it.

Fences open mid-line, nest, close at the end of a line of code, and are mentioned in prose. One misread marker
swaps code and prose for the rest of the text. So each guess is remembered, and when the markers do not pair up
in the end, everything from the first guess on is removed.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

CODE_REDACTION = "[code redacted]"

MARKER = re.compile(r"```+|~~~+")
_LINE = re.compile(r"[^\r\n]+")
# Indentation, quote marks, and the bullet or number of a list item.
_MARGIN = re.compile(r"[\s>\ufeff\u200b]*+(?P<bullet>(?:[-*+]|\d{1,9}[.)])\s++)?")
_LANGUAGE_ONLY = re.compile(r"\s*+(?:\w[\w+#-]*+)?\s*+$")
# What follows a marker that is talked about: the end of an inline span, punctuation, or plain words.
_MENTION = re.compile(
    r"""\w{0,20} ?`(?!`)|\w{0,20}["')](?:[\s.,;:)]|$)|[.,;:!?](?:\s|$)|\w{0,20} +\(?[^\W\d]"""
)
_CODE_SIGN = re.compile(r"[={}\[\]<>$|\\_]|\w\(|;$|\s--?\w")
_MARKDOWN = re.compile(r"\s*+(?:markdown|mdx?)\b", re.IGNORECASE)


@dataclass(slots=True)
class _Marker:
    run: str
    start: int
    end: int
    line: int
    margin: str | None  # What stands before it on its line; None when that is more than a margin.
    after: str  # The first of what follows it on its line.
    ends_line: bool

    def matches(self, opener: "_Marker") -> bool:
        return self.run.startswith(opener.run)


def redact_code_fences(text: str) -> tuple[str, int]:
    """Replace each fenced block with CODE_REDACTION, and count them. Inline spans stay."""
    if "```" not in text and "~~~" not in text:
        return text, 0
    spans = _fenced_spans(list(_markers(text)), len(text))
    return replace_spans(text, spans), len(spans)


def replace_spans(text: str, spans: Iterable[tuple[int, int]]) -> str:
    kept, position = [], 0
    for start, end in spans:
        kept.append(text[position:start])
        position = end
    return CODE_REDACTION.join([*kept, text[position:]])


def _markers(text: str) -> Iterator[_Marker]:
    for found in _LINE.finditer(text):
        line, offset = found[0].rstrip(), found.start()
        if "```" not in line and "~~~" not in line:
            continue
        margin = _MARGIN.match(line)
        assert margin
        for run in MARKER.finditer(line):
            start, end = run.span()
            yield _Marker(
                run=run[0],
                start=offset + start,
                end=offset + end,
                line=offset,
                margin=margin[0].expandtabs(4) if start == margin.end() else None,
                after=line[end : end + 200],
                ends_line=end == len(line),
            )


def _fenced_spans(markers: list[_Marker], length: int) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    opener: _Marker | None = None
    depth = 0
    first_guess = length
    # From here on, code and prose may have swapped even if the markers pair up.
    swapped_from = length

    for marker, following in pairwise([*markers, None]):
        assert marker
        if opener is None:
            if _opens(marker, following):
                opener, depth = marker, 1
                if marker.margin is None:
                    first_guess = min(first_guess, marker.start)
                if len(marker.run) == 3 and _MARKDOWN.match(marker.after):
                    swapped_from = min(swapped_from, marker.start)  # A document has bare fences of its own.
            elif marker.run[0] == "`":
                first_guess = min(first_guess, marker.start)
        elif not marker.matches(opener):
            continue
        elif _closes(marker, opener, is_last=following is None):
            depth -= 1
            if depth == 0:
                spans.append((opener.start, marker.end))
                opener = None
        elif marker.margin is not None and marker.after[:1].isalpha():
            depth += 1
        else:
            first_guess = min(first_guess, opener.start)
            if marker.ends_line or marker.after[0].isspace():
                swapped_from = min(swapped_from, first_guess)

    if opener is not None:
        return _merge_from(spans, min(first_guess, swapped_from, opener.start), length)
    if swapped_from < length:
        return _merge_from(spans, swapped_from, spans[-1][1])
    return spans


def _merge_from(spans: list[tuple[int, int]], start: int, end: int) -> list[tuple[int, int]]:
    return [*(span for span in spans if span[1] <= start), (start, end)]


def _opens(marker: _Marker, following: _Marker | None) -> bool:
    if marker.run[0] == "~":
        # Tildes also underline words, in compiler messages and Python's traces.
        if marker.margin is None:
            return not marker.ends_line and bool(_LANGUAGE_ONLY.match(marker.after))
        return not marker.after.startswith("^")
    if marker.margin is not None or _LANGUAGE_ONLY.match(marker.after):
        return True
    mention = _MENTION.match(marker.after)
    if not mention:
        return True
    if mention[0].endswith("`") or not mention[0][-1].isalpha():
        return False
    paired = following is not None and following.line == marker.line and not following.after[:1].isalnum()
    return paired or bool(_CODE_SIGN.search(marker.after))


def _closes(marker: _Marker, opener: _Marker, *, is_last: bool) -> bool:
    if marker.line == opener.line:
        return not marker.after[:1].isalnum()
    if marker.margin is None:
        # People end a paste with the marker and type on. Code that holds a marker has it in quotes.
        return opener.margin is None and is_last and not marker.after[:1].strip()
    if not marker.ends_line and not (is_last and marker.after[0] == " " and " " in marker.after.strip()):
        return False
    # A marker that is bulleted, quoted or indented further than its opener is part of the code.
    margin = opener.margin or ""
    return (
        not marker.margin.strip("> ")
        and marker.margin.count(">") == margin.count(">")
        and len(marker.margin) < len(margin) + 4
    )
