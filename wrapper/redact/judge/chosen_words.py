"""Recognises a password by its words, however they are joined or disguised.

People choose everyday words, or else any that code has no use for.
"""

import re
from functools import cache, lru_cache

from wrapper.redact.judge.randomness import COMMON_NUMBERS, WORD
from wrapper.redact.names import claim_of
from wrapper.redact.patterns import Lazy
from wrapper.redact.rules import code_words, everyday_words

MIN_LENGTH = 8
MAX_LENGTH = 64
_MIN_WORD = 3
_MAX_WORD = 12

_CHARACTERS = Lazy(r"(?!--|[._]|\$\D*$)[\w!@#$%^&*+?~.-]+|(?:[A-Z][a-z]+[=/:()]+)+[A-Za-z]*\d+!?")
_AS_LETTERS = str.maketrans("013457@$", "oieastas")
# What a person adds to a word: a number, a mark, or a digit for a letter.
_ORNAMENT = Lazy(r"\d\d|\d.*[!@#$%^&*?]|[!@#$%^&*].*\d|[A-Za-z][013457@$][A-Za-z]")
_STANDS_FOR_A_LETTER = Lazy(r"[A-Za-z][013457@$]{1,2}[a-z]")
_WORDS_AND_AN_ENDING = Lazy(
    r"(?P<words>(?:[A-Za-z][A-Za-z013457]{2,20}+[_.-]){0,5}[A-Za-z][A-Za-z013457]{2,30}?)"
    r"[_.-]?(?P<number>\d{0,4})(?P<mark>[!@#$%*?]?)"
)
_IN_CAPITALS = Lazy(r"[A-Z]{4}")
_PRONOUNCEABLE = Lazy(r"(?=[a-z]{4,10}$)(?:[^aeiouy]{0,3}+[aeiouy]{1,2}+)++[^aeiouy]{0,3}")
# Where a word may start: after what is no letter, or at a capital.
_WORD_START = Lazy(r"(?<![A-Za-z])[\w$@]|[A-Z]")


@lru_cache(maxsize=4096)
def is_of_chosen_words(value: str) -> bool:
    if not MIN_LENGTH <= len(value) <= MAX_LENGTH or not value.isascii() or not _CHARACTERS.fullmatch(value):
        return False
    return _is_of_uncommon_words(value) or _is_of_everyday_words(value) or _is_in_disguise(value)


def count_everyday_words(value: str) -> int:
    return len(_take_words(value, everyday_words())[0])


def _is_in_disguise(value: str) -> bool:
    """Common words with digits or marks for letters, as in `t0ps3cr3t` and `db_Pr0d_2031`."""
    if not _STANDS_FOR_A_LETTER.search(value):
        return False
    words, rest = _take_words(value, _any_words())
    is_disguised = any(len(word) > 3 and word not in value.lower() for word in words)
    return is_disguised and sum(map(str.isalpha, rest)) <= 2


def _is_of_uncommon_words(value: str) -> bool:
    """As are `plinth1063`, `Gizm0.cobble22` and `plinth-cobble-gizmo`, but not `parser2031`."""
    parts = _WORDS_AND_AN_ENDING.fullmatch(value)
    if not parts or _IN_CAPITALS.search(value):
        return False
    words = [word for piece in re.split("[_.-]", parts["words"]) for word in _words_in(piece)]
    if not all(map(_is_uncommon, words)):
        return False
    number = parts["number"]
    if len(words) == 1:
        return len(number) == 4 or bool(number and parts["mark"])
    if number:
        is_a_version = len(number) == 1 and value.islower()
        return not is_a_version and number not in COMMON_NUMBERS
    # The parts of a package's name are often several words run together.
    are_short = max(map(len, words)) <= 8
    return len(words) > 2 and are_short and value.count("-") == len(words) - 1


def _words_in(piece: str) -> list[str]:
    """With digits for letters, a capital need not start a word."""
    if piece.isalpha():
        return [word.lower() for word in WORD.findall(piece)]
    return [piece.lower().translate(_AS_LETTERS)]


def _is_uncommon(word: str) -> bool:
    if not _PRONOUNCEABLE.fullmatch(word) or claim_of(word):
        return False
    if word in everyday_words():
        return True
    stems = {word, re.sub("(?:s|e[sdr]|ing)$", "", word), re.sub("(?<=e)[dr]$|s$", "", word)}
    return code_words().isdisjoint(stems)


def _is_of_everyday_words(value: str) -> bool:
    """As are `otter29`, `M4ple.Harbor7` and `amber-falcon-maple`, but not `RedButton2` or `tiger`."""
    words, rest = _take_words(value, everyday_words())
    others = re.findall(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}", rest)
    if len("".join(words)) < max(4, len("".join(others)) - 3):
        return False
    if len(words) + len(others) >= 3 and len(words) > max(1, len(others)):
        return True
    if len(words) > 1:
        is_long = len("".join(words)) == len(value) >= 12
        return is_long or re.search(r"[\d!@#$%^&*]", value) is not None
    # One such word among several words of code is a name, as in `tiger_hash_size_192`.
    # So is a module and its member, as in `falcon.HTTP_200`.
    is_a_name = sum(word.lower() in code_words() for word in others) > (0 if "." in value else 1)
    only_starts_a_word = len(words[0]) < 6 and re.search(" [a-z]", rest)  # as in `Windows11`
    return not (is_a_name or only_starts_a_word) and _ORNAMENT.search(value) is not None


@cache
def _any_words() -> frozenset[str]:
    return everyday_words() | code_words()


def _take_words(value: str, vocabulary: frozenset[str]) -> tuple[list[str], str]:
    """The words of the vocabulary, and the value with a space in place of each."""
    words = []
    rest = ""
    at = 0
    while at < len(value):
        may_start = rest.endswith(" ") or _WORD_START.match(value, at)
        word = _longest_word(value[at : at + _MAX_WORD], vocabulary) if may_start else ""
        if word:
            words.append(word)
        rest += " " if word else value[at]
        at += len(word) or 1
    return words, rest


def _longest_word(spelled: str, vocabulary: frozenset[str]) -> str:
    # A 1 stands for an l as often as for an i.
    with_i = spelled.lower().translate(_AS_LETTERS)
    with_l = spelled.lower().replace("1", "l").translate(_AS_LETTERS)
    for length in range(len(spelled), _MIN_WORD - 1, -1):
        for word in (with_i[:length], with_l[:length]):
            if word in vocabulary:
                return word
    return ""
