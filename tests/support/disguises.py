"""Texts that the terminal and the page must treat alike."""

import sys
import unicodedata

# The signs that span Arabic, Syriac and Kaithi numbers are format characters, but they are drawn.
DRAWN = {*range(0x600, 0x606), 0x6DD, 0x70F, 0x890, 0x891, 0x8E2, 0x110BD, 0x110CD}
BLANK_LETTERS = "\u034f\u115f\u1160\u2800\u3164\uffa0\ufe0f\U000e0100"

ORDINARY = [
    "👩\u200d👩\u200d👧 ❤\ufe0f\u200d🔥 🧑🏽\u200d💻 ✔\ufe0e 1\ufe0f\u20e3 🇸🇪",
    "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
    "\u0645\u06cc\u200c\u0631\u0648\u0645 \u0915\u094d\u200d\u0937 葛\U000e0100",
]
ONLY_IN_PROSE = ["\u05d8\u05d5\u05d1!\u200f", "Oui\u202f! 10\xa0km", "一\u3000二"]
# Each with how many of its characters must be marked, even in prose.
DISGUISED = {
    "mv \u200f1 2": 1,
    "mv\u200f 1 2 # \u05d8\u05d5\u05d1": 1,
    "r\u200dm a\u200cb": 2,
    "🙂\ufe0f\ufe0f\ufe01\u200d": 3,
    "🏴\U000e0072\U000e006d\U000e007f": 3,
    "a\u2028b\u2029c\xadd": 3,
}


def hidden_characters():
    kinds = ("Cc", "Cf", "Zl", "Zp", "Zs")
    codes = (code for code in range(sys.maxunicode + 1) if unicodedata.category(chr(code)) in kinds)
    return [chr(code) for code in codes if code not in DRAWN and chr(code) not in " \t\n"] + [*BLANK_LETTERS]
