"""Fenced code, as people and models really write it.

Fences open mid-line, nest, close at the end of a line of code, and are mentioned in prose. One misread
marker swaps code and prose for the rest of the text. So each guess is remembered, and when the markers do
not pair up in the end, everything from the first guess on is removed.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

CODE_REDACTION = "[code redacted]"

MARKER = re.compile(r"```+|~~~+")
_LINE = re.compile(r"[^\r\n]*+")
_BLANK_LINE = re.compile(r"(?:\r\n?+|\n)[^\S\r\n]*+[\r\n]")
# Indentation, quote marks, and the bullet or number of a list item.
_MARGIN = re.compile(r"[\s>\ufeff\u200b]*+(?P<bullet>(?:[-*+]|\d{1,9}[.)])\s++)?")
_LANGUAGE_ONLY = re.compile(r"\s*+(?:\w[\w+#-]*+)?\s*+$")
# What follows a marker that is talked about, by what precedes it: an inline span, a quote, or neither.
_SPAN_END = re.compile(r"\w{0,20} ?`(?!`)")
_QUOTE_END = re.compile(r"""[\w ]{0,24}=?["')]""")
_PUNCTUATION = re.compile(r"[.,;:!?)]+(?:\s|$)")
_WORDS = re.compile(r"\w{0,20} +\(?[^\W\d]")
_CODE_SIGN = re.compile(r"[={}\[\]<>$|\\_]|\w\(|;$|\s--?\w")
_MARKDOWN = re.compile(r"\s*+(?:markdown|mdx?)\b", re.IGNORECASE)


@dataclass(slots=True)
class _Marker:
    run: str
    start: int
    end: int
    line: int
    paragraph: int
    margin: str | None  # What stands before it on its line; None when that is more than a margin.
    before: str  # Its neighbours on that line, cut short so that a long line stays linear.
    after: str
    ends_line: bool

    @property
    def is_glued(self) -> bool:
        """It touches the word before it, as at the end of a last line of code."""
        return self.margin is None and self.before[-1:].strip() not in ("", "(", ":")

    @property
    def is_announced(self) -> bool:
        return self.before.rstrip().endswith(":")

    def matches(self, opener: "_Marker") -> bool:
        return self.run.startswith(opener.run)


def redact_code_fences(text: str) -> tuple[str, int]:
    """Replace each fenced block with CODE_REDACTION, and count them. Inline spans stay."""
    # Looking for one character is ten times as fast as looking for three.
    if not (("`" in text and "```" in text) or ("~" in text and "~~~" in text)):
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
    paragraph = done = 0
    while first := MARKER.search(text, done):
        offset = max(text.rfind("\n", done, first.start()), text.rfind("\r", done, first.start())) + 1
        paragraph += bool(_BLANK_LINE.search(text, done, offset))
        whole = _LINE.match(text, offset)
        assert whole
        line, done = whole[0].rstrip(), whole.end()
        margin = _MARGIN.match(line)
        assert margin
        for run in MARKER.finditer(line):
            start, end = run.span()
            yield _Marker(
                run=run[0],
                start=offset + start,
                end=offset + end,
                line=offset,
                paragraph=paragraph,
                margin=margin[0].expandtabs(4) if start == margin.end() else None,
                before=line[max(start - 2, 0) : start],
                after=line[end : end + 40],
                ends_line=end == len(line),
            )


def _fenced_spans(markers: list[_Marker], length: int) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    opener: _Marker | None = None
    depth = 0
    first_guess = length
    # From here on, code and prose may have swapped even if the markers pair up.
    swapped_from = length
    document_at = length  # where the last block began, if it is a Markdown document

    for marker, following in pairwise([*markers, None]):
        assert marker
        if opener is None:
            if _opens(marker, following):
                opener, depth = marker, 1
                if marker.margin is None:
                    first_guess = min(first_guess, marker.start)
                if marker.is_glued and not marker.after[:1].isalpha():
                    swapped_from = min(swapped_from, first_guess)
                # A document has bare fences of its own: what seemed to close it may have opened one.
                if not marker.after.strip()[:1].isalpha():
                    swapped_from = min(swapped_from, document_at)
                is_document = len(marker.run) == 3 and _MARKDOWN.match(marker.after)
                if is_document or marker.run == "```":
                    document_at = marker.start if is_document else length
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
        return _merge_from(spans, min(first_guess, swapped_from, document_at, opener.start), length)
    if swapped_from < length:
        return _merge_from(spans, swapped_from, markers[-1].end)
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
    if _is_quoted(marker):
        return False
    if marker.is_glued or marker.is_announced:
        return True
    if _PUNCTUATION.match(marker.after):
        return False
    if not _WORDS.match(marker.after) or _CODE_SIGN.search(marker.after):
        return True
    # Plain words follow, so it is a mention, unless a marker in the same paragraph can close it.
    return (
        following is not None
        and following.matches(marker)
        and following.paragraph == marker.paragraph
        and following.margin is None
        and not following.is_announced
        and not following.after[:1].isalnum()
        and not _is_quoted(following)
    )


def _is_quoted(marker: _Marker) -> bool:
    if marker.before == "` ":
        return bool(_SPAN_END.match(marker.after))
    return marker.before.endswith(('"', "'", "(")) and bool(_QUOTE_END.match(marker.after))


def _closes(marker: _Marker, opener: _Marker, *, is_last: bool) -> bool:
    if marker.margin is None:
        if marker.is_announced or _is_quoted(marker) or marker.after[:1].isalnum():
            return False
        # People end a paste with the marker and type on, but code can hold one too.
        return marker.line == opener.line or (opener.margin is None and is_last)
    if not marker.ends_line and not (is_last and marker.after[0] == " " and " " in marker.after.strip()):
        return False
    # A marker that is bulleted, quoted or indented further than its opener is part of the code.
    margin = opener.margin or ""
    return (
        not marker.margin.strip("> ")
        and marker.margin.count(">") == margin.count(">")
        and len(marker.margin) < len(margin) + 4
    )
