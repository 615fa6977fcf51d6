"""The one test of whether a word was drawn by chance or written by a person.

It compares two ways to spell the word out. As a drawn word, each character costs the same number of bits.
As a name, a common word or pair of letters is cheap, and each switch of case or to a digit is dear.
"""

import math
from collections import Counter
from functools import cache, lru_cache
from itertools import pairwise
from string import ascii_lowercase

from wrapper.redact.patterns import Lazy
from wrapper.redact.rules import code_words

_PIECE = Lazy(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+|[_.-]")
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
