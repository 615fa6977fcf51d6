"""Whether a place is in source code or its documentation, or else in what a program printed.

A program prints a secret in any layout. An author writes one as a string, beside its name, and fills the rest
of the page with names, ids and test data that only look like secrets.
"""

import re
from functools import lru_cache

from wrapper.redact.find.candidates import Candidate
from wrapper.redact.find.values import line_start
from wrapper.redact.judge import JUDGED_LENGTH, Certainty, Look, look_of
from wrapper.redact.patterns import pattern

MIN_LINES = 8  # Fewer say too little, and a shell or an agent quotes so many.
# All places in a block get one answer, from the text this far around it.
_BLOCK = 512
_REACH = 1024
# A table of test data can fill that much, and then the code around it decides.
_WIDE_BLOCK = 4096
_WIDE_REACH = 4096

_WRITTEN_LINE = pattern(
    r"""
    \n [ \t]*+ (?:
        # A comment, or markup.
        // | /\* | \*[ /\n] | \#(?:[ \t\n\#]|define|if|include|endif) | \"\"\" | ``` | \\& | \.[A-Z]\w\b
      | (?:def|class|import|from|return|if|elif|else|for|while|try|with|assert|raise|end|func|fn|let|const|var
          |public|private|static|function|use|my|self|this|it|describe)\b
      | [\w$.,\[\] ]{1,60}? [ ]:?=[ ] | [\w$.:>-]{1,60}+\(                # An assignment, or a call.
      | (?:[-*][ ])? [A-Za-z]++ ,? (?:[ ][a-z]++,?){4}                    # A sentence.
      | [^\n]{0,200}+ (?: (?<=[;)+\\]) | (?<=\),) | (?<=[)\w][ ]\{) ) (?=\n)
    )
    """,
    re.VERBOSE,
)
# A file of settings may have as many comments as any code, but its values need no quotes.
_SETTING = pattern(
    r"""
    [ \t]*+ (?: -[ ] | (?:-[ ]|export[ ])? [\w.-]++ (?:[ \t]*+[:=][ \t]*+|[ \t]++) )
    [^\s"'(),;]++ (?:\n|[ ]++\#)
    """,
    re.VERBOSE,
)
# A bundle has all of its code in one line.
_MINIFIED = pattern(r"[;{}](?:return|var|let|const|function|if|for|this)\b|\)\{|=>[{(a-z]|\)[;}][a-z}]")
# A line that says nothing, since data has it too.
_NEUTRAL_LINE = pattern(r"\n[ \t\[\]{},]*+(?=\n)")
# How a program starts a line when it fails, logs or is traced. Its report may quote any amount of source.
_PRINTED_LINE = pattern(
    r"""
    \n (?:
        E[ ]{2} | [$+][ ][a-z] | \+\+[ ] | Traceback | FAIL | not[ ]ok[ ] | panic | thread[ ]'
      | [\w.]*+ (?:(?<=Error)|(?<=Exception)|(?<=ERROR)|(?<=error)) (?:[ ]?\[\w+\])? :[ ]
      | \[?\d{4}-\d\d-\d\d[T ]\d | [^\w\n]{0,8}+ (?:DEBUG|INFO|WARN)\b                  # A log.
      | [ \t]*+ (?: File[ ]" | (?:Received|Expected):[ ] | [ |~]*+\^[~^]*+\n )
      | \xe2[\x94\x95]                                                                 # A box.
    )
    | \.[a-z]{1,4} :\d++ (?: :\d++\b | :[ ] | :in[ ] | \)\n )                          # A place in a file.
    """,
    re.VERBOSE,
)


def is_a_name_in_source(text: bytes, candidate: Candidate) -> bool:
    """There, a word without quotes is a name, unless it is plainly none."""
    start, end, _, certainty, _ = candidate
    if certainty >= Certainty.LITERAL or text[start - 1] in b"\"'`":
        return False
    look = look_of(text[start : min(end, start + JUDGED_LENGTH)].decode(errors="replace"))
    return look in (Look.WEAK_PASSWORD, Look.NUMBERED_NAME) and is_in_source(text, start)


def is_in_source(text: bytes, at: int) -> bool:
    if _SETTING.match(text, line_start(text, at, _REACH)):
        return False
    page = _page_around(text, at)
    if _is_a_report(page):
        return False
    return _is_source(page) or _is_source(_page_around(text, at, _WIDE_BLOCK, _WIDE_REACH))


def is_in_a_report(text: bytes, at: int) -> bool:
    return _is_a_report(_page_around(text, at))


def _page_around(text: bytes, at: int, block: int = _BLOCK, reach: int = _REACH) -> bytes:
    start = at - at % block
    return text[max(0, start - reach) : start + block + reach]


@lru_cache(maxsize=8)
def _is_a_report(page: bytes) -> bool:
    return _PRINTED_LINE.search(page) is not None


@lru_cache(maxsize=8)
def _is_source(page: bytes) -> bool:
    if _is_a_report(page):
        return False
    if page.count(b"\n") < MIN_LINES:
        return len(_MINIFIED.findall(page)) >= MIN_LINES
    written = len(_WRITTEN_LINE.findall(page))
    telling = page.count(b"\n") - len(_NEUTRAL_LINE.findall(page))
    return written >= MIN_LINES and 3 * written >= telling
