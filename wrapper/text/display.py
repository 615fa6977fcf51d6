"""The small pieces of what people read: colours, counts, durations, and tool calls in words."""

import json
import math
import os
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from wrapper.text.escaping import neutralise
from wrapper.transcript.records.questions import Question, questions_in

BOLD, DIM, RED, GREEN, YELLOW, CYAN, MASKED = "1", "2", "31", "32", "33", "36", "1;35"

GUESSES = "~ marks a guess: claude does not know the model's price or context size"


def can_redraw(fd: int) -> bool:
    return os.isatty(fd) and os.environ.get("TERM") != "dumb"


def wants_colour(fd: int) -> bool:
    return can_redraw(fd) and not os.environ.get("NO_COLOR")


def paint(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if style and text else text


def one_line(text: str) -> str:
    return " ".join(neutralise(text, exact=True).split())


def from_home(folder: str) -> str:
    home = os.path.expanduser("~")
    return "~" + folder.removeprefix(home) if f"{folder}/".startswith(f"{home}/") else folder


def width(line: str) -> int:
    """In a terminal's columns, of which a CJK character or an emoji takes two."""
    if line.isascii():
        return len(line)
    import wcwidth  # slow to import

    return wcwidth.width(line)


def clip(line: str, columns: int) -> str:
    if len(line) <= columns and width(line) <= columns:
        return line
    kept = line[: columns - 1]
    while (excess := width(kept) - (columns - 1)) > 0:
        kept = kept[: -((excess + 1) // 2)]
    return kept + "…"


# The page has these four in `model/format.js`, and tests/text/formats.json holds both to the same examples.


def count(number: int) -> str:
    if number < 1000:
        return str(number)
    if number < 999_950:
        return f"{_rounded(number / 1e3, 1):.1f}k"
    return f"{_rounded(number / 1e6, 1):.1f}M"


def dollars(amount: float | None, *, is_guess: bool = False) -> str:
    if amount is None:
        return "-"
    places = 4 if 0 < amount < 0.01 else 2
    mark = "~" if is_guess else ""
    return f"{mark}${_rounded(amount, places):,.{places}f}"


def cost_in_words(amount: float, *, is_guess: bool) -> str:
    """For running text. A table marks the figure, and has `GUESSES` below it."""
    return f"~{dollars(amount)} (a guess: claude does not know the model)" if is_guess else dollars(amount)


def duration(seconds: float) -> str:
    whole = max(int(seconds), 0)
    for large, small, size, part in (("d", "h", 86400, 3600), ("h", "m", 3600, 60), ("m", "s", 60, 1)):
        if whole >= size:
            return f"{whole // size}{large}{whole % size // part:02}{small}"
    return f"{whole}s"


def elapsed(seconds: float) -> str:
    """How long something took. A short time gets its tenths."""
    return f"{_rounded(max(seconds, 0), 1):.1f}s" if seconds < 10 else duration(seconds)


def _rounded(number: float, places: int) -> float:
    """A half goes up, as on the page. Python's own formats would round it to the even digit."""
    scale = 10.0**places
    return math.floor(number * scale + 0.5) / scale


def aligned(rows: Sequence[Sequence[str]], right_from: int = 99) -> list[list[str]]:
    """The cells, padded into columns. Those from `right_from` on are numbers."""
    widths = [max(map(width, column)) + 2 for column in zip(*rows, strict=True)]
    gaps = [[" " * (room - width(cell)) for cell, room in zip(row, widths, strict=True)] for row in rows]
    return [
        [cell + gap[n] if n < right_from else gap[n] + cell for n, cell in enumerate(row)]
        for row, gap in zip(rows, gaps, strict=True)
    ]


def tokens(usage: Mapping[str, int]) -> str:
    out = usage.get("output_tokens", 0)
    return f"{count(sum(usage.values()) - out)} tokens in, {count(out)} out"


def uses_secrets(names: Sequence[str]) -> str:
    return f" uses the secret{'s' * (len(names) > 1)} {one_line(', '.join(names))}" if names else ""


def request_text(kind: object, tool_input: Mapping[str, Any]) -> str:
    """All that an approval would allow, or all that a question asks."""
    if kind != "question":
        fields = "\n".join(_field(name, value) for name, value in tool_input.items())
        return neutralise(fields, exact=kind != "plan")
    return "\n".join(map(question_text, questions_in(tool_input)))


def question_text(question: Question) -> str:
    choices = [f"  {n}. {': '.join(filter(None, choice))}" for n, choice in enumerate(question.choices, 1)]
    heading = question.text
    if question.takes_several:
        heading += " (one or more)"
    if question.is_optional:
        heading += " (optional)"
    # A field with no title of its own has its name as one, and the question ends in that already.
    title = "" if question.text.endswith(f"({question.title})") else question.title
    about = ": ".join(filter(None, [title, question.description]))
    return "\n".join([heading, f"  {about}", *choices] if about else [heading, *choices])


def _field(name: str, value: object) -> str:
    text = as_text(value)
    return f"{name}:\n{textwrap.indent(text, '  ')}" if "\n" in text else f"{name}: {text}"


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def gap_in_words(cause: str) -> str:
    return (
        f"claude could not write its transcript ({one_line(cause)}), so the log and the token count "
        "lack some of this turn, and so will the conversation once it is resumed"
    )
