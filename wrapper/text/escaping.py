"""Other people's text, made safe to print on a terminal.

The page's `invisible_chars.js` marks the same characters.
"""

import re

_PLAIN = b"\t\n" + bytes(range(0x20, 0x7F))
_CONTROLS = "\x00-\x08\x0b-\x1f\x7f-\x9f"
# Format characters, line separators, all else that a font may leave out, and halves of surrogate pairs.
_UNSEEN = (
    "\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2028-\u202e\u2060-\u206f\u3164"
    "\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U00013430-\U0001343f\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_LIKE_A_SPACE = "\xa0\u1680\u2000-\u200a\u202f\u205f\u2800\u3000"

_SYMBOL = "[\xa9\xae\u203c\u2049\u2122-\u27bf\u2934-\u2b55\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]"
_JOINING = "[\u0620-\u109f\u1780-\u17b3\u17b6-\u17ff]"  # the scripts from Arabic to Myanmar, and Khmer
# The hidden characters that ordinary text needs, each with what it must follow.
_ORDINARY = (
    "\U0001f3f4\U000e0067\U000e0062"  # the flags of England, Scotland and Wales
    "(?:\U000e0065\U000e006e\U000e0067|\U000e0073\U000e0063\U000e0074|\U000e0077\U000e006c\U000e0073)\U000e007f"
    f"|{_SYMBOL}(?:\ufe0f?\u200d(?={_SYMBOL})|[\ufe0e\ufe0f])|[0-9#*]\ufe0f\u20e3"
    f"|{_JOINING}[\u200b-\u200d](?={_JOINING})"
    "|[\u3400-\u9fff][\ufe00-\ufe02\U000e0100-\U000e01ef]|[\u1820-\u18aa][\u180b-\u180f]"
)
_DIRECTION_IN_PROSE = "[\u05d0-\u05f2\u0620-\u06d3][.,:;!?)\"'\u060c\u061b\u061f]{0,3}[\u061c\u200e\u200f]"

# These are compiled at first use, which plain ASCII never needs.
_IN_ASCII = f"([{_CONTROLS}])"
_ANY_IN_PROSE = f"[{_CONTROLS}{_UNSEEN}]"
_IN_PROSE = f"{_DIRECTION_IN_PROSE}|{_ORDINARY}|([{_CONTROLS}{_UNSEEN}])"
_IN_EXACT = f"{_ORDINARY}|([{_CONTROLS}{_UNSEEN}{_LIKE_A_SPACE}])"


def neutralise(text: str, *, exact: bool = False) -> str:
    r"""Spell out each character that a terminal would act on or hide (`\x1b`, `\u200f`), so that it is seen.

    `exact` is for commands and paths, where a no-break space or any direction mark would mislead too.
    """
    # After a backslash the return matters: a shell then runs the next line as a command of its own.
    text = re.sub(r"\r(?<!\\\r)\n", "\n", text) if "\r" in text else text
    is_ascii = text.isascii()
    rest = text.encode(errors="surrogatepass").translate(None, _PLAIN).decode(errors="surrogatepass")
    if not rest or not (is_ascii or exact or re.search(_ANY_IN_PROSE, rest)):
        return text  # nearly all text, and these tests are many times faster than the patterns
    pattern = _IN_ASCII if is_ascii else _IN_EXACT if exact else _IN_PROSE
    return re.sub(pattern, _spelled, text)


def fenced(text: str) -> str:
    """A Markdown code block that nothing in the text can close."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(longest + 1, 3)
    return f"{fence}text\n{text}\n{fence}"


def _spelled(found: re.Match[str]) -> str:
    return found[1].encode("unicode_escape").decode() if found[1] else found[0]
