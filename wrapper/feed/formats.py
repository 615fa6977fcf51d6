"""From masked NDJSON to the bytes that stdout gets."""

import os
import re
from collections.abc import Callable

import msgspec

from wrapper.config.settings import Settings
from wrapper.feed.parts import split_line

LEVELS = {"debug": 10, "info": 20, "warning": 30, "error": 40}
# The start of what GitHub Actions would take for a command: `::` first on a line, or `##[` anywhere.
_COMMAND = re.compile(rb"^[ \t\x80-\xff]*:(?=:)|##(?=\[)", re.MULTILINE)


class _Levelled(msgspec.Struct):
    level: str


def is_pretty(settings: Settings) -> bool:
    return settings.log_format == "pretty" or (os.isatty(1) and not settings.log_format)


def shows_live_words(settings: Settings) -> bool:
    if not is_pretty(settings):
        return False
    from wrapper.text.display import can_redraw

    return can_redraw(1)


def stdout_format(settings: Settings) -> Callable[[bytes], bytes]:
    steps: list[Callable[[bytes], bytes]] = []
    in_actions = os.environ.get("GITHUB_ACTIONS") == "true"
    # Debug events are dropped before they are numbered. Info events are always kept for the journal.
    if (floor := LEVELS[settings.log_level]) > LEVELS["info"]:
        decode = msgspec.json.Decoder(_Levelled).decode
        steps.append(lambda line: line if LEVELS[decode(line).level] >= floor else b"")
    if is_pretty(settings):
        from wrapper.protocol import decoding
        from wrapper.text.display import wants_colour
        from wrapper.text.pretty import Pretty
        from wrapper.text.preview import Preview

        pretty, preview = Pretty(colour=wants_colour(1)), Preview(1)
        steps.append(lambda line: preview.show(decoding.decode(line), pretty.render).encode())
        if in_actions:
            steps.append(lambda lines: _COMMAND.sub(rb"\g<0>\\", lines))
    else:
        if in_actions:
            steps.append(lambda line: line.replace(b"##[", b"##\\u005b"))  # the same string, in JSON
        if settings.max_event_bytes:
            steps.append(lambda line: split_line(line, settings.max_event_bytes))

    def format_line(line: bytes) -> bytes:
        for step in steps:
            line = line and step(line)
        return line

    def format_lines(lines: bytes) -> bytes:
        # JSON escapes CR and LF, which are all that bytes are split on.
        return b"".join(map(format_line, lines.splitlines(keepends=True))) if steps else lines

    return format_lines
