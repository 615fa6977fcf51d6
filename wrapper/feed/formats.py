"""From masked NDJSON to the bytes that stdout gets."""

import os
import re
from collections.abc import Callable

import msgspec

from wrapper.config.settings import Settings
from wrapper.feed.parts import split_line

STDOUT = 1
LEVELS = {"debug": 10, "info": 20, "warning": 30, "error": 40}
# The start of what GitHub Actions would take for a command: `::` first on a line, or `##[` anywhere.
_COMMAND = re.compile(rb"^[ \t\x80-\xff]*:(?=:)|##(?=\[)", re.MULTILINE)

Step = Callable[[bytes], bytes]


class _Levelled(msgspec.Struct):
    level: str


def is_pretty(settings: Settings) -> bool:
    if settings.log_format:
        return settings.log_format == "pretty"
    return os.isatty(STDOUT)


def shows_live_words(settings: Settings) -> bool:
    if not is_pretty(settings):
        return False
    from wrapper.text.display import can_redraw

    return can_redraw(STDOUT)


def stdout_format(settings: Settings) -> Step:
    """The function from any number of masked lines to what is printed for them."""
    steps = []
    # Debug events are dropped before they are numbered. Info events are always kept for the journal.
    if LEVELS[settings.log_level] > LEVELS["info"]:
        steps.append(_dropping_below(settings.log_level))
    in_actions = os.environ.get("GITHUB_ACTIONS") == "true"
    if is_pretty(settings):
        steps.append(_for_people())
        if in_actions:
            steps.append(_defuse_commands_in_text)
    else:
        if in_actions:
            steps.append(_defuse_commands_in_json)
        if settings.max_event_bytes:
            steps.append(lambda line: split_line(line, settings.max_event_bytes))

    def format_line(line: bytes) -> bytes:
        for step in steps:
            if line:
                line = step(line)
        return line

    def format_lines(lines: bytes) -> bytes:
        if not steps:
            return lines
        # JSON escapes CR and LF, which are all that bytes are split on.
        return b"".join(map(format_line, lines.splitlines(keepends=True)))

    return format_lines


def _dropping_below(level: str) -> Step:
    decode = msgspec.json.Decoder(_Levelled).decode
    return lambda line: line if LEVELS[decode(line).level] >= LEVELS[level] else b""


def _for_people() -> Step:
    # A stream of JSON starts sooner without these.
    from wrapper.protocol.decoding import decode
    from wrapper.text.display import wants_colour
    from wrapper.text.pretty import Pretty
    from wrapper.text.preview import Preview

    pretty = Pretty(colour=wants_colour(STDOUT))
    preview = Preview(STDOUT)
    return lambda line: preview.show(decode(line), pretty.render).encode()


def _defuse_commands_in_text(lines: bytes) -> bytes:
    return _COMMAND.sub(rb"\g<0>\\", lines)


def _defuse_commands_in_json(line: bytes) -> bytes:
    """A line of JSON never starts with `::`. The escape leaves the decoded string as it was."""
    return line.replace(b"##[", b"##\\u005b")
