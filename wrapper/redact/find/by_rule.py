"""Applies the rules that are data: vendors' tokens, programs' options and other layouts."""

import re
from collections.abc import Iterable, Iterator

from wrapper.redact.find.candidates import Candidate, Evidence, Span
from wrapper.redact.find.values import line_start, read_value
from wrapper.redact.judge import Certainty, is_placeholder
from wrapper.redact.names import Claim
from wrapper.redact.patterns import pattern
from wrapper.redact.rules import Layout, Option, TokenRule

MAX_COMMAND = 400
# A layout starts at most this far before its anchor, and one search serves the anchors this far after it.
_BEFORE = 200
_AFTER = 600

# Anything but a line break that ends the command.
_IN_A_RENDERED_COMMAND = r"(?:(?!(?<![\\,])(?<!\\r)\\n(?!(?:[^\\]|\\t){0,40}? - )).)"
_WRITTEN_PART = pattern(r"(?:[a-z]{0,15}(?:[A-Z][a-z]{2,15}|Id){0,6}|[A-Z]{1,15})\d{0,3}")
# Variables, format fields and character classes are code, and a few letters are an example.
_CODE = pattern(r"\$\{|\{\w*\}|\[\^|^\[|\]\]$|^.{1,4}$|^\$[A-Za-z_]+\\?$|;(?i:auth)=")


class TokenFinder:
    def __init__(self, rule: TokenRule, prefix: str) -> None:
        self._label = rule.label or rule.id
        self._prefix_length = len(prefix)
        # A short or plain prefix is also the end of many words, as `sk-` is of `task-`.
        may_end_a_word = len(prefix) < 4 or prefix.isalnum()
        start = r"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-F]{2}))" if may_end_a_word else ""
        self._pattern = pattern(f"{start}{re.escape(prefix)}(?:{rule.body})")

    def __call__(self, text: bytes, anchor_ends: Iterable[int]) -> Iterator[Span]:
        read_to = 0
        for anchor_end in anchor_ends:
            start = anchor_end - self._prefix_length
            token = self._pattern.match(text, start) if start >= read_to else None
            if token:
                read_to = token.end()
                if not _is_an_example(token[0]):
                    yield Span(*token.span(), self._label, Evidence.SHAPE)


def _is_an_example(token: bytes) -> bool:
    """True for `xxxx`, `your-token-here`, `SOME_CONSTANT` and a vendor's `...EXAMPLE`."""
    if len(set(token[len(token) // 3 :])) < 5 or token.endswith((b"EXAMPLE", b"EXAMPLEKEY")):
        return True
    return all(map(_WRITTEN_PART.fullmatch, re.split(rb"[_.:/-]", token)))


class LayoutFinder:
    def __init__(self, rule: Layout) -> None:
        self._rule = rule
        self._pattern = pattern(rule.pattern)
        self._claim = Claim[rule.claim.upper()]
        self._certainty = Certainty[rule.certainty.upper()]

    def __call__(self, text: bytes, anchor_ends: Iterable[int]) -> Iterator[Candidate | Span]:
        searched_to = read_to = 0
        for anchor_end in anchor_ends:
            if anchor_end < max(searched_to, read_to):
                continue
            searched_to = anchor_end + _AFTER
            start = max(read_to, line_start(text, anchor_end - 1, _BEFORE))
            for match in self._pattern.finditer(text, start, searched_to + 2 * _AFTER):
                if match.start() > searched_to:
                    break
                if match.end() >= read_to:
                    found = self._value_of(text, match)
                    read_to = found.end
                    if isinstance(found, Candidate) or _is_a_value(text[found.start : found.end]):
                        yield found

    def _value_of(self, text: bytes, match: re.Match[bytes]) -> Candidate | Span:
        certainty = self._certainty
        if match.lastindex:
            start, end = match.span(match.lastindex)
        else:
            start, end, is_quoted = read_value(text, match.end())
            if is_quoted and certainty is Certainty.ASSIGNED:
                certainty = Certainty.LITERAL
        if self._rule.takes_any_value:
            return Span(start, end, self._rule.label, Evidence.STATED)
        return Candidate(start, end, self._claim, certainty, self._rule.label)


def _is_a_value(value: bytes) -> bool:
    return not is_placeholder(value.decode(errors="replace")) and not _CODE.search(value)


def as_layout(rule: Option) -> Layout:
    programs = "|".join(map(re.escape, rule.programs))
    # A command may go on in the next line, or be a list of strings. Where the program is named again,
    # that match takes over, so that no stretch is read twice.
    rest = rf"(?:(?!{programs})(?:[^\n|;&]|(?<=[\\,])\n|\n(?=[ ]++- )|&(?!&))){{0,{MAX_COMMAND}}}?"
    gap = "" if rule.is_glued else r"""(?:\n[ ]++- |[ =:]++|["'],\s{0,40}+(?=["'])|(?<=-\w)(?![a-z]))"""
    return Layout(
        id=rule.id,
        masks=rule.masks,
        keeps=rule.keeps,
        anchors=rule.programs,
        sign=rf"""{_IN_A_RENDERED_COMMAND}{{0,{2 * MAX_COMMAND}}}?(?<=[\s"'nt;])(?:{rule.flag})""",
        pattern=rf"""(?:{programs}){rest}(?<=[\s"'])(?:{rule.flag}){gap}(?![-\s]){rule.lead}""",
        claim=rule.claim,
    )
