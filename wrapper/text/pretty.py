"""Events as lines for people. The `pretty` log format, `ccw watch` and `ccw send` all print with this.

Only an entry's first line starts at the margin, so nothing that an agent writes can pass for an entry.
"""

import os
import re
import textwrap
from datetime import datetime

from wrapper.protocol import events as ev
from wrapper.text.display import BOLD, CYAN, DIM, MASKED, clip, one_line, paint, width
from wrapper.text.entries import Entries, Entry
from wrapper.text.escaping import neutralise

PIPE_COLUMNS, MIN_COLUMNS = 160, 20
MAX_WRAPPED = 100_000  # textwrap takes quadratic time on one long word
_MASK = re.compile(r"\[REDACTED:[^\]\s]{1,80}\]|\[code redacted\]")


class Pretty:
    """One for each stream of events, since it remembers what it has shown."""

    def __init__(self, *, colour: bool, fd: int = 1, shorten: bool = True) -> None:
        self._colour = colour
        self._fd = fd
        self._shorten = shorten
        self._entries = Entries(shorten=shorten)

    def render(self, event: ev.AnyEvent, label: str = "", label_style: str = "") -> str:
        """Whole lines, or "" for an event that tells a person nothing."""
        clock = _clock((isinstance(event, ev.StreamEvent) and event.ts) or event.time)
        margin = " " * (len(clock) + 1)
        shown_label = f"{self._paint(label, label_style)} " if label else ""
        indent = "  ┆ " if isinstance(event, ev.OfAnAgent) and event.agent_id else ""
        taken = len(margin) + len(label) + bool(label) + len(indent) + 2
        out: list[str] = []
        for entry in self._entries.of(event):
            for number, line in enumerate(self._lines(entry, taken)):
                start = margin if out or entry.rail != " " else f"{self._paint(clock, DIM)} "
                mark = self._paint(entry.rail.strip() if number else entry.mark, entry.style) or " "
                out.append(f"{start}{shown_label}{self._paint(indent, DIM)}{mark} {line}".rstrip() + "\n")
        return "".join(out)

    def note_other_lines(self) -> None:
        """Another stream has written below this one's last line."""
        self._entries.calls.note_other_lines()

    def _lines(self, entry: Entry, taken: int) -> list[str]:
        columns = self._terminal_columns()
        room = max((columns or PIPE_COLUMNS) - taken, MIN_COLUMNS)
        shorten = self._shorten and entry.lines > 0
        title = one_line(entry.title)
        source = f"{title} {entry.text}".rstrip() if title else entry.text.strip("\n").rstrip()
        pieces = source.split("\n", entry.lines if shorten else -1)
        left_out = pieces.pop().count("\n") + 1 if shorten and len(pieces) > entry.lines else 0
        lines: list[str] = []
        for piece in pieces:
            if shorten and len(lines) >= entry.lines:
                left_out += 1
                continue
            if shorten:
                piece = clip(piece, room * entry.lines * 2)  # bounds the work on one huge line
            line = neutralise(piece.removesuffix("\r")).expandtabs(4)
            if shorten and not entry.wraps:
                lines.append(clip(line, room))
            else:
                lines += _wrap(line, room) if columns and len(line) < MAX_WRAPPED else [line]
        if shorten and len(lines) > entry.lines:
            left_out += len(lines) - entry.lines
            del lines[entry.lines :]
        # A tool call is told by its mark and its name. The rest of its line stays plain.
        style = "" if entry.style == CYAN else entry.style
        shown = [self._paint_text(line, style) for line in lines]
        if title and lines[0].startswith(title):
            rest = self._paint_text(lines[0].removeprefix(title), style)
            shown[0] = self._paint(title, f"{BOLD};{entry.style}") + rest
        more = f"… {left_out:,} more line{'s' * (left_out > 1)}"
        return [*shown, self._paint(more, DIM)] if left_out else shown

    def _terminal_columns(self) -> int:
        try:
            return os.get_terminal_size(self._fd).columns
        except OSError:
            return 0

    def _paint(self, text: str, style: str) -> str:
        return paint(text, style) if self._colour else text

    def _paint_text(self, line: str, style: str) -> str:
        if not self._colour:
            return line
        resume = f"\x1b[{style}m" if style else ""
        return paint(_MASK.sub(lambda mask: f"\x1b[0m{paint(mask[0], MASKED)}{resume}", line), style)


def _wrap(line: str, room: int) -> list[str]:
    if width(line) <= room:
        return [line]
    hang = " " * min(len(line) - len(line.lstrip(" ")), room // 2)
    if width(line) == len(line):
        return textwrap.wrap(line, room, subsequent_indent=hang, break_on_hyphens=False) or [""]
    import wcwidth  # slower than textwrap, and only wide text needs it

    return wcwidth.wrap(line, room, subsequent_indent=hang, break_on_hyphens=False) or [""]


def _clock(timestamp: str) -> str:
    try:
        return f"{datetime.fromisoformat(timestamp).astimezone():%H:%M:%S}"
    except (ValueError, OverflowError):  # a transcript can hold anything
        return "--:--:--"
