"""claude's permission modes, and how to start it again in no looser one."""

import re
from collections.abc import Sequence

from wrapper.claude.arguments import take

# The strictest first, each with what the screen's last lines say in it.
FOOTERS = {
    "plan": "plan mode on",
    "dontAsk": "don't ask on",
    "default": "manual mode on",
    "acceptEdits": "accept edits on",
    "auto": "auto mode on",
    "bypassPermissions": "bypass permissions on",
}
OPTION, SKIP = "--permission-mode", "--dangerously-skip-permissions"
SWITCH_KEY = re.compile(rb"\x1b\[(?:Z|9;2u|27;2;9~)")  # Shift-Tab
_RANKS = {mode: rank for rank, mode in enumerate(FOOTERS)} | {"manual": list(FOOTERS).index("default")}


def is_stricter(mode: str, than: str) -> bool:
    """An unknown mode counts as the loosest."""
    loosest = len(FOOTERS) - 1
    return _RANKS.get(mode, loosest) < _RANKS.get(than, loosest)


def is_chosen(arguments: Sequence[str]) -> bool:
    return SKIP in arguments or bool(take(arguments, [OPTION])[0])


def shown_on(screen: str) -> str:
    """The mode that is named below the input box, or ""."""
    footer = screen.rpartition("\u2500" * 10)[2]
    return next((mode for mode, words in FOOTERS.items() if words in footer), "")


def no_looser_than(mode: str, arguments: Sequence[str]) -> list[str]:
    """claude's arguments override the mode that a conversation was in, so they are tightened to it."""
    given, others = take(arguments, [OPTION])
    if not is_stricter(mode, given[-1] if given and SKIP not in others else ""):
        return list(arguments)
    return [OPTION, mode, *(f"--allow-{SKIP[2:]}" if other == SKIP else other for other in others)]
