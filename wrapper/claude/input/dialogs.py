"""What it means when a slash command opens a dialog."""

import re

SIDE_QUESTION = "/btw "
_API_ERROR = re.compile(r"^ *\((API error: .*)", re.MULTILINE)


def has_arguments(command: str) -> bool:
    return len(command.split()) > 1


def is_answer_to(command: str) -> bool:
    """With arguments, other commands stay in a dialog only when they cannot act without a person."""
    return command.startswith(SIDE_QUESTION) or not has_arguments(command)


def api_error_in(dialog: str, command: str) -> str:
    found = _API_ERROR.search(dialog) if command.startswith(SIDE_QUESTION) else None
    return found[1].removesuffix(")") if found else ""
