"""What a slash command printed, and whether it failed.

claude marks an error only when a command throws. For a bad argument, or a feature that is not available, it
writes ordinary output, and even `claude -p` reports success. So this goes by how the output opens.
"""

import re

_OPENING = re.compile(
    r"\u2718|(?:Error|Failed|Unknown|Invalid|Unsupported|Unable|Expected|Could not|Couldn't|Cannot|Can't)\b"
    r"|Not enough |Nothing (?:to|excluded)\b|Only \d+ |No .{1,60}?(?: found| to copy| to branch)\b"
    r"|Usage: .*(?:<|\Z)"  # the help that was asked for has several lines, and no required argument
    r"|```text\n(?s:.*)\n\u2718 Validation failed"
)
_PREDICATE = re.compile(
    r"\b(?:not found|isn't|is not|can't|cannot|failed|unavailable|does(?:n't| not) (?:take|exist)"
    r"|takes (?:one of|true|an?)|needs an?|has been removed|is disabled)\b"
)
# What follows these is mostly the user's own words, as in "Session renamed to: Why it failed".
_END_OF_CLAUSE = re.compile(r": |\. | to |\n")
_QUOTED = re.compile(r'"[^"\n]*"|`[^`\n]*`')
_SETTINGS_THAT_WERE_SET = re.compile(r"(?:Set .*\n)*")  # `/config` answers each with a line
# grep follows each colour with `[K`, and tput ends one with `(B`.
_COLOUR = re.compile(r"\x1b(?:\[[\d;:]*[mK]|\(B)")
MAX_READ = 1 << 16


def without_colours(output: str) -> str:
    return _COLOUR.sub("", output)


def has_failed(output: str, command: object = "") -> bool:
    """`command` is its name, where the record gives that."""
    if command == "recap" and "recap" not in output[:40]:  # the model wrote this
        return False
    words = _SETTINGS_THAT_WERE_SET.sub("", output[:MAX_READ].replace("\u2019", "'"), count=1)
    clause = _END_OF_CLAUSE.split(_QUOTED.sub("", words), maxsplit=1)[0]
    return bool(_OPENING.match(words) or _PREDICATE.search(clause))
