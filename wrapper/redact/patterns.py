"""What the rules share: their interface, and the pieces of their patterns.

Tools print JSON inside JSON, and the lines worth decoding are chosen while they are still JSON.
So a quote, a tab or a line break in a pattern is also accepted behind any number of backslashes.
"""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, AnyStr

# No rule looks further than this from its anchor for the start of a secret.
REACH = 8192

COLOUR = r"(?:\x1b|\\++u001b)\[[\d;]{0,12}[mK]"
QUOTE = r"""(?:\\*+["'`]|\\++u0022|&quot;)"""
BLANK = rf"(?:[ \t]|\\++t|{COLOUR})"
BREAK = r"(?:\r?\n|(?:\\++r)?\\++n)"
# A line break, and what `cat -n`, `grep -n`, compose's log or a diff puts before the next line.
NEXT_LINE = (
    rf"{BREAK}(?: {{0,8}}\d{{1,7}}(?:\t|\\++t|→|[:-])|[\w./-]{{1,120}}[:-]\d{{1,7}}(?:[:-]| ++\| )|[+-])?"
)

_ESCAPE_END = rb"(?:\\[a-z]|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|%[0-9a-fA-F]{2}|\[[0-9;]*[mK])\Z"

# Start, end and kind. One that is empty only says where the rule may look again.
Found = tuple[int, int, str]

if TYPE_CHECKING:

    def Lazy(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]: ...

else:

    class Lazy:
        """A pattern that is compiled at its first use. Compiling them all would slow every start."""

        def __init__(self, source: AnyStr, flags: int = 0) -> None:
            self._arguments = source, flags

        def __getattr__(self, name: str) -> Any:
            setattr(self, name, found := getattr(re.compile(*self._arguments), name))
            return found


def pattern(source: str, flags: int = 0) -> re.Pattern[bytes]:
    return Lazy(source.encode(), flags)


def starts_word(text: bytes, at: int) -> bool:
    """The last letter of an escape (\\n, \\u0020, %20, a colour) belongs to no word."""
    if not (at and text[at - 1 : at].isalnum()):
        return True
    return re.search(_ESCAPE_END, text[max(0, at - 16) : at]) is not None


class Rule:
    """One way to recognise a secret. It is tried only where the scanner has seen one of its anchors."""

    anchors: Sequence[bytes]
    any_case = False
    # True when the value alone would not be recognised again, so that it has to be remembered.
    by_context = True

    def may_match(self, rendered: bytes, at: int) -> bool:
        """Must be true for a string's JSON rendering wherever `find` finds something in the string."""
        return True

    def find(self, text: bytes, at: int) -> Iterable[Found]:
        raise NotImplementedError

    def undecided_from(self, text: bytes, at: int) -> int:
        """For a text that ends between two words: from where on more words could change what is masked."""
        return len(text)
