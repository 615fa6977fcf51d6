"""Which of another claude's arguments a new one takes over, when it goes on with that one's conversation."""

import os
from collections.abc import Sequence
from pathlib import Path

from wrapper.claude.arguments import for_resuming

# Only these are taken from a command line, since a word after any other could be a prompt.
_LISTS = (
    "--add-dir",
    "--allowedTools",
    "--allowed-tools",
    "--betas",
    "--disallowedTools",
    "--disallowed-tools",
    "--mcp-config",
    "--tools",
)
_WITH_A_VALUE = (
    "--agent",
    "--agents",
    "--append-system-prompt",
    "--append-system-prompt-file",
    "--autocompact",
    "--effort",
    "--fallback-model",
    "--model",
    "--permission-mode",
    "--plugin-dir",
    "--plugin-url",
    "--setting-sources",
    "--settings",
    "--system-prompt",
    "--system-prompt-file",
)
_SWITCHES = (
    "--allow-dangerously-skip-permissions",
    "--chrome",
    "--dangerously-skip-permissions",
    "--disable-slash-commands",
    "--no-chrome",
    "--restricted",
    "--strict-mcp-config",
)
_WITH_PATHS = (
    "--add-dir",
    "--agents",
    "--append-system-prompt-file",
    "--mcp-config",
    "--plugin-dir",
    "--settings",
    "--system-prompt-file",
)


def from_command_line(words: Sequence[str]) -> list[str]:
    """Those that say what claude may do, and with which model, tools and instructions."""
    kept = []
    awaiting = ""  # the option whose value may come next
    for word in words:
        option, equals, _ = word.partition("=")
        if awaiting in _WITH_A_VALUE:
            kept.append(word)
            awaiting = ""
        elif word == "--":
            break
        elif option in (*_LISTS, *_WITH_A_VALUE, *_SWITCHES):
            kept.append(word)
            awaiting = "" if equals else option
        elif word.startswith("-"):
            awaiting = ""
        elif awaiting in _LISTS:
            kept.append(word)
    return kept


def moved(arguments: Sequence[str], old_folder: Path, new_folder: Path) -> list[str]:
    """A relative path that leads nowhere from the new folder is given whole."""

    def findable(word: str) -> str:
        is_left_behind = os.path.exists(old_folder / word) and not os.path.exists(new_folder / word)
        leads_out = word.startswith(os.pardir) and os.path.exists(old_folder / word)
        return os.path.realpath(old_folder / word) if is_left_behind or leads_out else word

    result = []
    option = ""
    for word in for_resuming(arguments):
        if word.startswith("-"):
            option, equals, value = word.partition("=")
            result.append(f"{option}={findable(value)}" if equals and option in _WITH_PATHS else word)
        else:
            result.append(findable(word) if option in _WITH_PATHS else word)
    return result
