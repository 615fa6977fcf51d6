"""Other people's text, made safe to print on a terminal."""

import re

# Controls other than tab and newline, the overrides that reorder a line, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def neutralise(text: str) -> str:
    r"""Spell out each character that a terminal would act on (`\x1b`), so that it is seen and not obeyed."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))
