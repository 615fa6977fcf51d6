"""Code that was pasted with no fence: diffs, traces, listings and runs of statements. Only the obvious."""

import json
import re

from wrapper.rationale.fences import CODE_REDACTION

# Each pattern matches one whole block. Every repeat is possessive or bounded, which keeps the search linear.
_REST = r"[^\n]*+"
_MARGIN = r"[ \t>]*+"
_GAP = r"\n(?:[ \t]*+\n){0,2}"

_DIFF_START = (
    r"(?:diff --(?:git|cc) |diff -[a-zA-Z]++ \S++ \S|@@@? -\d|@@(?=[ \n])"
    rf"|\*\*\* (?:Begin Patch|(?:Add|Update|Delete) File: )|--- \S{_REST}\n{_MARGIN}\+\+\+ "
    # With no header, only a sign of code tells a diff from a list of pros and cons.
    rf"|(?:-{_REST}\n){{1,50}}+\+(?=\t|  |[^\n`]{{0,200}}?(?:[=;{{}}]|\w\()))"
)
_DIFF_HEADER = (
    r"(?:diff -|index \w|@@|\*\*\* |(?:new|deleted|old) (?:file )?mode|similarity |rename |Binary files)"
)
# After a blank line, "- word" is taken for a list item, unless an added line follows.
_DIFF = (
    rf"{_DIFF_START}{_REST}(?:\n(?:[-+ \t\\>]|{_DIFF_HEADER}){_REST}|\n[^\n]++(?=\n[-+@])"
    rf"|{_GAP}(?:[+ \t]|-(?! \w)|-(?={_REST}\n\+)|{_DIFF_HEADER}){_REST})*+"
)
_INDENTED = rf"(?:\n>*+[ \t]{_REST})*+"
_PYTHON_TRACE = (
    rf'(?:Traceback \(most recent call last\):|File "[^"\n]++", line \d){_REST}{_INDENTED}'
    rf"(?:\n[\w.]++(?::{_REST}|$))?"
)
_PYTEST_FAILURE = (
    rf"(?:_{{3,}}+ \S{_REST}(?<=___)|E {{3,}}+\S{_REST}(?=\nE ))"
    rf"(?:{_GAP}(?:[ \t>]|E |_ _|\S{{1,300}}:\d++: |\w++ ++= ){_REST})++"
)
_FRAME_PLACE = r"(?::\d++\)?|\((?:Native Method|Unknown Source|<anonymous>|native)\)|:line \d++)[ {]*+$"
_FRAME = (
    rf"(?:at (?=[^\n]{{0,500}}?{_FRAME_PLACE})(?:async |new )?(?!\d)[^\s(]++(?: ?\(| \[as |$)"
    r"|from \S{1,300}:\d++:in |#\d++ ++0x[0-9a-f]++ |\.\.\. \d++ more$)"
)
_ERROR_LINE = r"(?:Uncaught |Caused by: |Exception in thread \S++ )?[\w.$]++(?:(?<=Error)|(?<=Exception))"
_STACK = rf"(?:{_ERROR_LINE}{_REST}\n{_MARGIN})?{_FRAME}{_REST}"
_GO_TRACE = rf"(?:panic: {_REST}{_GAP})?goroutine \d++ \[{_REST}(?:\n[^\n]++)*+"
_RUST_TRACE = rf"(?:stack backtrace:$|thread '[^'\n]*+' panicked at ){_REST}(?:\n[^\n]++)*+"
_CONFLICT = rf"<<<<<<< {_REST}(?:\n(?!>>>>>>> ){_REST})*+(?:\n{_REST})?"
# A file as the Read tool, `cat -n`, `grep -n` or a compiler shows it.
_DRAWN_BAR = (
    r"[\u2500-\u259f\u239c-\u23b9\u23d0\u2758-\u275a\u00a6\u01c0\u2016\u2223\u2225\u22ee\uff5c\uffe8]"
)
_LINE_NUMBER = r"(?:[^\x00-\x7f\w] *+){0,3}+\d++(?: ++\d++)?"  # after any border or pointer; a diff has two
_NUMBERED = (
    rf"(?:\d++\t|{_LINE_NUMBER} *+(?:\|(?: |$)|{_DRAWN_BAR})"
    r"|(?=[\w./-]++:\d)[\w./-]{1,200}\.\w++:\d++:(?! [^\W\d]))"
)
_GUTTER = rf"(?:[|·]|{_DRAWN_BAR})"  # a line with no number, which underlines or explains the one above
_LISTING = (
    rf"\d++→{_REST}|{_NUMBERED}{_REST}(?:\n{_MARGIN}(?:{_NUMBERED}|{_GUTTER}){_REST})++"
    rf"|{_LINE_NUMBER} *+{_DRAWN_BAR}{_REST}"
)

_NOT_LIST_ITEM = r"(?![-*+] |\d++[.)] |\[code redacted\])"
_DECLARATION = (
    r"(?=[a-z#])"  # which spares a sentence all the rest
    r"(?:(?:async )?def \w++[(\[]|class \w++(?:\([^\n)]*+\))?:$|func (?:\(|\w++[(\[])|#include ?[<\"]|#!/"
    r"|(?:pub )?fn \w++[(<]|(?:export )?(?:(?:async )?function\*? ?\w*+\(|(?:const|let|var) \w++ = )"
    r"|from [\w.]++ import \w|import (?:[\w.]++(?: as \w++)?;?$|[{(*\"]|\w++ from [\"'])|package [\w.]++;?$"
    r"|defp? \w++[^\n]{0,200} do$|defmodule )"
)
_STATEMENT = (
    rf"{_NOT_LIST_ITEM}(?:{_DECLARATION}{_REST}|[A-Za-z_][\w.\[\]]*+ (?::|[-+])?= \S{_REST}"
    r"|[\w.]++\([^\n]*+(?<=\))|[^\n]++(?:(?<=[{}])|(?<=[)\]}\"'\d];))|[\])}][\])},;]*+$|end$"
    r"|return\b[^\n]*+(?<!\.)|</?[a-zA-Z][^\n]*+(?<=>)|\"[^\"\n]++\": [^\n]++)"
)
# A statement, or any line that is indented further than the block's first.
_CODE_LINE = rf"(?:[ \t]*+{_STATEMENT}|(?P=margin)(?:\t|  )[ \t]*+{_NOT_LIST_ITEM}[^\n]++)"
_SOURCE = rf"{_STATEMENT}(?:{_GAP}{_CODE_LINE}){{2,}}+|{_DECLARATION}{_REST}(?:{_GAP}{_CODE_LINE})++"

_KINDS = (_DIFF, _PYTHON_TRACE, _PYTEST_FAILURE, _STACK, _GO_TRACE, _RUST_TRACE, _CONFLICT, _LISTING, _SOURCE)
# Starting at a literal newline, and not at ^, lets the search skip the inside of each line.
# No kind starts on a blank line, so none is tried there.
_BLOCK = re.compile(rf"\n(?P<margin>{_MARGIN})(?!\n)(?:{'|'.join(_KINDS)})", re.MULTILINE)
# A paste that starts on the line where the person was typing.
_MID_LINE = re.compile(
    r" (?<=\S )(?=diff --git a/|Traceback \(most recent call last\):\n|@@ -\d++,\d++ \+\d)"
)
# Markdown's other code block: four spaces, after a blank line and a paragraph that is no list item.
_INDENTED_BLOCK = re.compile(
    rf"^((?![-*+] |\d++[.)] )\S{_REST}\n\n++)(?:    |\t)[ \t]*+{_NOT_LIST_ITEM}[^\n]++"
    rf"(?:\n++(?:    |\t){_REST})*+",
    re.MULTILINE,
)
_REPEATED = re.compile(rf"{re.escape(CODE_REDACTION)}(?:\n{re.escape(CODE_REDACTION)})++")
# What follows a quote, up to the next one. Quotes are not paired, so a stray one changes nothing.
_QUOTED = re.compile(r'"(?:[^"\\\n]++|\\.)++')
_PADDED = re.compile(r"\n(?<=[^\S\n]\n)")

_decode = json.JSONDecoder(strict=False).decode


def remove_escaped(text: str) -> str:
    """Code in a JSON string has its line breaks escaped, so it lies on one line and would pass for prose."""
    return _QUOTED.sub(_unless_code, text) if "\\" in text and "\\n" in text else text


def _unless_code(quoted: re.Match[str]) -> str:
    if "\\" not in quoted[0]:
        return quoted[0]
    try:
        lines = _decode(f'{quoted[0]}"').replace("\r\n", "\n")
    except ValueError:
        return quoted[0]
    return f'"{CODE_REDACTION}' if "\n" in lines and remove_unfenced(lines) != lines else quoted[0]


def remove_unfenced(text: str) -> str:
    if "\n" not in text and "→" not in text:
        return text
    split = text
    if _PADDED.search(text) or text[-1].isspace():  # as text copied from a terminal is
        split = "\n".join([line.rstrip() or line for line in text.split("\n")])
    if "diff --git" in split or "Traceback (" in split or "@@ -" in split:
        split = _MID_LINE.sub("\n", split)
    cleaned = _BLOCK.sub(f"\n{CODE_REDACTION}", f"\n{split}")[1:]
    if "\n\n    " in cleaned or "\n\n\t" in cleaned:
        cleaned = _INDENTED_BLOCK.sub(rf"\1{CODE_REDACTION}", cleaned)
    return text if cleaned == split else _REPEATED.sub(CODE_REDACTION, cleaned)
