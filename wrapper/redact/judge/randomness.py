"""The one test of whether a word was drawn by chance or written by a person.

It compares two ways to spell the word out. As a drawn word, each character costs the same number of bits.
As a name, a common word or pair of letters is cheap, and each switch of case or to a digit is dear.
"""

import math
import re
from collections import Counter
from functools import cache, lru_cache
from itertools import pairwise
from string import ascii_lowercase

from wrapper.redact.patterns import Lazy
from wrapper.redact.rules import code_words

MIN_GENERATED = 16
# The randomness, in bits, from which a value counts as drawn. Names that mix both cases with digits are
# made of long words, so they score lower than terse ones do. What may be code must score the most.
DRAWN_IF_MIXED = -2
DRAWN = 5
CLEARLY_DRAWN = 16

HEX = Lazy(r"(?:[a-z]{2,8}[_-]){0,2}(?:0x)?(?=.*\d)(?=.*[a-fA-F])[0-9a-fA-F][0-9a-fA-F-]{15,}")
WORD = Lazy(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_a-zA-Z]+")
# The characters that most password generators draw from.
_OF_A_GENERATOR = Lazy(r"(?=.*[A-Za-z])(?=.*\d)[\w!#$%&()*+.=?@^~-]+")
_AS_IN_CODE = Lazy(r"&&.*&&|\(\?|%\d\w%|[\s\"'\\]")
_PIECE = Lazy(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+|[_.-]")
_CHANGE = Lazy(r"[a-z](?=[A-Z\d])|\d(?=[A-Za-z])")
_LIKE_A_WORD = Lazy(r"[A-Za-z](?:[aeiouy][a-z]{2}|[a-z][aeiouy][a-z])")
_OTHER = Lazy(r"[^A-Za-z0-9]")
# The sizes and standards in names such as `Int32`, `sha256` and `X509`.
COMMON_NUMBERS = frozenset({"8", "16", "32", "64", "128", "224", "256", "384", "509", "512", "25519"})

# What each thing costs in a name, in bits.
_NEW_PIECE = 4.0
_FIRST_LETTER = 4.7
_COMMON_WORD = 7.0
_COMMON_NUMBER = 2.0
_DIGIT = 3.3
_RAREST_PAIR = 9.5
_SEPARATOR = -5.0  # It announces the next piece, and a drawn word has few.


def is_drawn(value: str) -> bool:
    if not value.isascii() or len(set(value)) < 6:
        return False
    if has_drawn_marks(value) or is_plainly_drawn(value):
        return True
    # A vendor's prefix is written, and would hide that the rest is drawn.
    longest = max(re.split(r"[_.:|-]", value), key=len)
    if len(longest) >= MIN_GENERATED and longest.isalnum():
        if HEX.fullmatch(longest):
            return True
        value = longest
    if _is_mostly_words(value) or _is_a_slug(value):
        return False
    # Terse names and dense code have short pieces between many marks.
    if not re.search(r"[a-z][A-Z]|[A-Z]\d+[a-z]|[a-z]\d+[A-Z]|[A-Za-z\d]{8}|[!#$%&@^*].*[!#$%&@^*]", value):
        return False
    if has_both_cases(value) and re.search(r"\d", value):
        return randomness(value) >= DRAWN_IF_MIXED
    return randomness(value) >= DRAWN


def is_plainly_drawn(value: str) -> bool:
    """A quick answer for most keys: in no name do the cases and digits change so often."""
    if len(value) < MIN_GENERATED or not value.isalnum() or not value.isascii():
        return False
    changes = len(_CHANGE.findall(value))
    return 4 * changes >= len(value) and has_both_cases(value) and not _LIKE_A_WORD.search(value)


def _is_a_slug(value: str) -> bool:
    """As in `php-symfony-iqsms-notifier`. A drawn code has groups of one length."""
    groups = value.split("-")
    return value.islower() and "".join(groups).isalpha() and len(set(map(len, groups))) > 2


def _is_mostly_words(value: str) -> bool:
    """As in `ChaCha20Poly1305Cipher`, whose acronyms and numbers would pass for chance."""
    if re.fullmatch(r"(?:[A-Z][a-z]{2,}+\d{0,3}){3,}[A-Z\d]{0,6}", value):
        return True
    common = [word for word in WORD.findall(value) if word.lower() in code_words()]
    return len(common) > 1 and len("".join(common)) >= 0.4 * len(value)


def has_drawn_marks(value: str) -> bool:
    """Code has as many kinds of mark, but also commas, brackets or words."""
    odd_marks = set(value).intersection("!#$%&*?@^~")
    if len(value) < 12 or not odd_marks or _AS_IN_CODE.search(value):
        return False
    is_usual = _OF_A_GENERATOR.fullmatch(value) and len(odd_marks) >= (2 if has_both_cases(value) else 3)
    if not is_usual and not _is_jumbled(value):
        return False
    has_word = any(word.lower() in code_words() for word in re.findall("[A-Za-z][a-z]{3,}", value))
    return len(value) >= 40 or not has_word


def _is_jumbled(value: str) -> bool:
    """It has several kinds of mark, few characters twice, and letters that spell nothing."""
    marks = set(_OTHER.findall(value)) - set("_.-")
    is_varied = len(marks) >= 3 and 4 * len(set(value[:20])) >= 3 * len(value[:20])
    return is_varied and randomness(value) >= CLEARLY_DRAWN


def has_both_cases(value: str) -> bool:
    return value != value.lower() and value != value.upper()


@lru_cache(maxsize=4096)
def randomness(word: str) -> float:
    """How many bits cheaper the word is as a drawn one. Each drawn character adds about 2, on average."""
    letters_and_digits = _OTHER.sub("", word)
    if not letters_and_digits:
        return 0.0
    alphabet = (
        26 * (word != word.upper()) + 26 * (word != word.lower()) + 10 * (not letters_and_digits.isalpha())
    )
    as_drawn = math.log2(alphabet) * len(letters_and_digits)
    as_a_name = sum(map(_cost_in_a_name, _PIECE.findall(word))) - _NEW_PIECE
    return as_a_name - as_drawn


@lru_cache(maxsize=8192)
def _cost_in_a_name(piece: str) -> float:
    if piece in "_.-":
        return _SEPARATOR
    if piece in COMMON_NUMBERS:
        return _NEW_PIECE + _COMMON_NUMBER
    if piece.isdigit():
        return _NEW_PIECE + _DIGIT * len(piece)
    letters = piece.lower()
    if len(letters) > 2 and letters in code_words():
        return _NEW_PIECE + _COMMON_WORD
    costs = _pair_costs()
    return _NEW_PIECE + _FIRST_LETTER + sum(costs[pair] for pair in pairwise(letters))


@cache
def _pair_costs() -> dict[tuple[str, str], float]:
    """What a letter costs after another, by how often the common words have that pair."""
    pairs = Counter(pairwise(" ".join(word for word in code_words() if len(word) > 3)))
    costs = {}
    for first in ascii_lowercase:
        total = sum(pairs[first, second] for second in ascii_lowercase)
        for second in ascii_lowercase:
            count = pairs[first, second]
            costs[first, second] = min(_RAREST_PAIR, math.log2(total / count)) if count else _RAREST_PAIR
    return costs
