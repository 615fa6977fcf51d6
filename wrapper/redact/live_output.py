"""Masks what a command has printed so far.

The rest may never come, so nothing can wait for it as live words do. Whatever the rest could show to be a
secret is masked now, and the command's result later gives the exact text.
"""

import re
from collections.abc import Iterator

from wrapper.redact.events import StringContext
from wrapper.redact.find.candidates import Evidence, Span
from wrapper.redact.find.outputs import Waiting
from wrapper.redact.holdback import first_doubt, open_value
from wrapper.redact.judge import Look, look_of
from wrapper.redact.judge.chosen_words import count_everyday_words
from wrapper.redact.known.memory import Memory
from wrapper.redact.known.open_ends import OpenEnds, joined, open_end
from wrapper.redact.learning import values_to_remember
from wrapper.redact.masks import merged, to_bytes, with_masks
from wrapper.redact.patterns import pattern
from wrapper.redact.plain_text import without_colours
from wrapper.redact.redactor import Redactor

LABEL = "unsure"
# Fewer characters than this are a part of some secret by chance.
MIN_PIECE = 5
# It stands for the rest of a value that is still being printed.
_MADE_UP_REST = b"q7Zk2mXp9vB4nT6wH3sJ8dL5cR1yF0gA7eU2iN9o"
_WORD = pattern(r"[!-~]{6,}")
_MAX_WORD = 256
_IN_A_WORD = bytes(range(ord("!"), ord("~") + 1))
_PIECE = pattern(rf"""[^"'`>:=|]{{{MIN_PIECE},}}""")
# Plain steps with a file's ending, or with a folder in lower case. Base64 has neither.
_PATH = pattern(r"(?=.{,256}\Z)(?=.*/)(?=.*\.[a-z]{1,5}\b|(?:.*/)?[a-z._-]{3,}/)[\w./~-]+(?:::?[\w.]+)*")
_STEP = pattern(r"[\w-]{8,}")
_STRONG_LOOKS = (Look.GENERATED, Look.EVIDENT_PASSWORD)
_NAME_IN_CODE = pattern(
    r"""
      [A-Za-z_]{2,60}+ (?:(?:\.|::)[A-Za-z_]{2,60}+)++
    | [A-Z][A-Za-z]{,60} (?:Error|Exception|Test)
    | (?:Test[A-Z]|test_) [A-Za-z_/]{,120}+
    | [a-z][\w-]{,60}+ ==\d+\.[\d.]+
    """,
    re.VERBOSE,
)
_PARAMETER = pattern(r"[?&]\w{1,40}=\Z")
_OPEN_QUOTE = pattern(r"""[:=(,] ?["']([^"'\n]+)\Z""")
_OPENS_A_VALUE = pattern(r"""["'`>:=]\Z|\| \Z""")
# The last word stands where the rest of the line, or the next one, can make a secret of it.
_OPEN_LAST_WORD = pattern(
    rf"""
    (?: ://[\w.-]{{,64}}: | (?:echo|printf)[ ](?:-[ne]{{1,2}}[ ])? | (?i:value):[ ] )
    ([!-~]{{{MIN_PIECE},}})\Z
    """,
    re.VERBOSE,
)
_SECRET_NAME = pattern(r"(?i:pass(?:word|wd|phrase)|secret|mnemonic)")
# What stands around a function in a stack trace, and after a package that is being built.
_BEFORE_A_FRAME = pattern(r"(?m:^)\s+at (?:async |new )?\Z")
_AFTER_A_PACKAGE = pattern(r" v\d+\.\d+\.\d")
_UNLIKE_PROSE = pattern(r"[A-Za-z]\d|\d-?[A-Za-z]{3}|[a-z]-?[A-Z]|[A-Z]{2}[a-z]|[A-Z]/[A-Z]{3}|^A[KS]IA")


class OutputMasker:
    """For one command, in any thread. It teaches the redactor nothing, or a reader would change the log."""

    def __init__(self, redactor: Redactor, command: str) -> None:
        self._redactor = redactor
        self._memory = Memory()
        self._open_ends: OpenEnds | None = None
        calls = Waiting()
        calls.note("", "", command)
        self._context = StringContext(call=calls.get(""))

    def mask(self, new: str, lead: str = "") -> str:
        """`lead` was printed just before. The last line may be unfinished. Colours are left out."""
        before = without_colours(to_bytes(lead)).text
        text = before + without_colours(to_bytes(new)).text
        start = len(before)
        spans = self._secrets(text)
        spans += _doubtful_words(text, start, spans)
        spans += self._starts_of_known_secrets(text, start)
        if not text.endswith(b"\n"):
            spans += self._unfinished_value(text, start)
        return with_masks(text, merged(text, spans), start, len(text))

    def _secrets(self, text: bytes) -> list[Span]:
        # A result has no final line break, and some rules read the last line differently.
        spans = self._redactor.find(text.rstrip(b"\r\n"), self._context)
        for value, label in values_to_remember(text, spans):
            self._memory.add(value, label)
        for memory in (self._redactor.memory, self._memory):
            spans += self._redactor.recalled(text, memory)
        return spans

    def _starts_of_known_secrets(self, text: bytes, start: int) -> Iterator[Span]:
        """A secret can be wrapped over several lines, or cut by the end of what has been printed."""
        seeds = self._redactor.known.seeds
        if not self._open_ends or self._open_ends.seeds is not seeds:
            self._open_ends = OpenEnds(seeds)
        new = text[start:].rstrip()
        values = [*self._redactor.memory.values(), *self._memory.values()]
        known_from = self._open_ends.held_from(new.lower(), len(new), [])
        remembered_from = open_end(new, len(new), joined(value for value, _ in values))
        cut = min(known_from, remembered_from)
        if len(joined([new[cut:]])) >= MIN_PIECE:
            yield _unsure(start + cut, start + len(new))

    def _unfinished_value(self, text: bytes, start: int) -> Iterator[Span]:
        """The end of the text, if more characters could make a secret of it."""
        completed = self._redactor.find(text + _MADE_UP_REST, self._context)
        reaching_on = [span for span in completed if span.start < len(text) < span.end]
        for span in reaching_on:
            if span.evidence <= Evidence.STATED:
                yield span._replace(end=len(text))
        words_end = text.rfind(b" ") + 1
        value_start = open_value(text[:words_end], start)
        if max(start, text.rfind(b"\n")) <= value_start < words_end:
            yield _unsure(value_start, len(text))
        quoted = _OPEN_QUOTE.search(text, max(0, len(text) - _MAX_WORD))
        if quoted:
            stated = [span for span in completed if span.evidence <= Evidence.STATED]
            holds_a_secret = any(span.end > quoted.start(1) for span in stated)
            if holds_a_secret or _follows_a_secret_name(text, quoted.start(1)):
                yield _unsure(quoted.start(1), len(text))
        open_word = _OPEN_LAST_WORD.search(text, max(0, len(text) - _MAX_WORD))
        if open_word:
            yield _unsure(*open_word.span(1))
        is_near_a_name = any(span.evidence is Evidence.NEARBY for span in reaching_on)
        last_word = max(len(text.rstrip(_IN_A_WORD)), len(text) - _MAX_WORD)
        for piece in _PIECE.finditer(text, last_word):
            is_open = piece.end() == len(text) and _may_become_a_secret(text, piece, is_near_a_name)
            if is_open or _UNLIKE_PROSE.search(piece[0]):
                yield _unsure(piece.start(), len(text))


def _may_become_a_secret(text: bytes, piece: re.Match[bytes], is_near_a_name: bool) -> bool:
    before = text[max(0, piece.start() - 2) : piece.start()]
    if _OPENS_A_VALUE.search(before):
        return True
    if piece[0][-1:].isalnum() and _follows_a_secret_name(text, piece.start()):
        return True
    is_in_a_sentence = re.fullmatch(rb"[a-z] [a-z]+\W*", before + piece[0])
    last_word = piece[0].rpartition(b" ")[2].decode(errors="replace")
    return (is_near_a_name or count_everyday_words(last_word) > 0) and not is_in_a_sentence


def _follows_a_secret_name(text: bytes, position: int) -> bool:
    """On the same line."""
    line_start = text.rfind(b"\n", 0, position) + 1
    return bool(_SECRET_NAME.search(text, max(line_start, position - _MAX_WORD), position))


def _doubtful_words(text: bytes, start: int, spans: list[Span]) -> list[Span]:
    """Those that a name on a later line could show to be a secret."""
    rest = bytearray(text)
    for span in spans:
        rest[span.start : span.end] = b" " * (span.end - span.start)
    doubtful = []
    for word in _WORD.finditer(rest, max(0, start - _MAX_WORD)):  # A long line can be cut inside a word.
        end = word.end()
        leads_to_a_mask = rest[end : end + 1] != text[end : end + 1]
        name = _PARAMETER.search(text, word.start(), end)
        if name and leads_to_a_mask:  # Its marks would make a URL look like a password.
            end = name.start()
        doubtful += _doubts_in_word(text, word.start(), end)
    return doubtful


def _doubts_in_word(text: bytes, start: int, end: int) -> list[Span]:
    """Commands print far more paths and names of code than a model's prose has, so those are spared."""
    word = text[start:end].strip(b"\"'`#()[]<>,.;:")
    if _NAME_IN_CODE.fullmatch(word) or _is_frame_or_package(text, start, end):
        return []
    # Live words let any word with a percent sign pass, as a format or a figure.
    if b"%" in word and _UNLIKE_PROSE.search(word) and look_of(word.decode()) in _STRONG_LOOKS:
        return [_unsure(start, end)]
    if _PATH.fullmatch(word):
        steps = _STEP.finditer(text, start, end)
        return [_unsure(*step.span()) for step in steps if look_of(step[0].decode()) in _STRONG_LOOKS]
    # Only the word's surroundings are passed, as each call copies its text.
    offset = max(0, start - _MAX_WORD)
    around = text[offset : end + _MAX_WORD]
    is_doubtful = first_doubt(around, [], start - offset, end - offset) < end - offset
    return [_unsure(start, end)] if is_doubtful else []


def _is_frame_or_package(text: bytes, start: int, end: int) -> bool:
    if text[start:end].isalpha() and text.startswith(b" (", end):
        return bool(_BEFORE_A_FRAME.search(text, max(0, start - _MAX_WORD), start))
    return text[start:end].islower() and bool(_AFTER_A_PACKAGE.match(text, end))


def _unsure(start: int, end: int) -> Span:
    return Span(start, end, LABEL, Evidence.RANDOM)
