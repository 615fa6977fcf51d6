"""Merges two edits of a file line by line. Unlike git's merge, it takes both where they only touch.

That is the usual case when a person adds a line below the one that the agent has added.
"""

import re
from typing import NamedTuple

_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")


class Edit(NamedTuple):
    """Puts `lines` in place of those from `first` up to `end`, counted from 0."""

    first: int
    end: int
    lines: list[bytes]


def edits_in(diff: bytes, result: bytes) -> list[Edit]:
    """`diff` has no lines of context, and `result` is the file after it."""
    lines = _LINE.findall(result)
    edits = []
    for old_first, old_count, new_first, new_count in _HUNK.findall(diff):
        old = _range(old_first, old_count)
        new = _range(new_first, new_count)
        edits.append(Edit(old.start, old.stop, lines[new]))
    return edits


def merged(original: bytes, winning: list[Edit], others: list[Edit]) -> bytes:
    """Of two edits that change the same line, only the winning one is made."""
    lines = _LINE.findall(original)
    pieces: list[bytes] = []
    position = 0
    for edit in sorted(winning + _clear_of(winning, others), key=lambda edit: (edit.first, edit.end)):
        pieces += lines[position : edit.first] + edit.lines
        position = edit.end
    return b"".join(pieces + lines[position:])


def _clear_of(winning: list[Edit], others: list[Edit]) -> list[Edit]:
    """Both lists are in order, so one pass over each is enough."""
    clear = []
    index = 0
    for edit in others:
        while index < len(winning) and winning[index].end <= edit.first:
            index += 1
        if index == len(winning) or edit.end <= winning[index].first:
            clear.append(edit)
    return clear


def _range(first: bytes, count: bytes) -> slice:
    length = int(count or b"1")
    start = int(first) - 1 if length else int(first)  # A hunk with no lines names the line before it.
    return slice(start, start + length)
