"""What a value looks like by itself, whatever stands around it."""

import re
from enum import Enum, auto
from functools import lru_cache

from wrapper.redact.judge.chosen_words import is_of_chosen_words
from wrapper.redact.judge.harmless import is_a_stand_in, is_harmless
from wrapper.redact.judge.made_up import Written, is_a_passphrase, is_in_leet
from wrapper.redact.judge.randomness import (
    CLEARLY_DRAWN,
    HEX,
    MIN_GENERATED,
    has_both_cases,
    is_drawn,
    randomness,
)
from wrapper.redact.patterns import Lazy

JUDGED_LENGTH = 256  # A longer value is judged by its start.
MIN_EVIDENTLY_DRAWN = 10

# In one case, and no short hash.
_DIGITS_AMONG_LETTERS = Lazy(r"(?=.*[g-z])(?=.*\d[a-z]+\d)[a-z\d]+")


class Look(Enum):
    HARMLESS = auto()  # a placeholder, a path, a version, a message
    NAME = auto()  # oauth_token, something
    NUMBERED_NAME = auto()  # admin123, prod_db_2031
    NUMBER = auto()  # 492817
    WORDS = auto()  # meadowlark, amber falcon maple river
    WEAK_PASSWORD = auto()  # hunter2, gable42x
    EVIDENT_PASSWORD = auto()  # HarborFinch5120!, amber-falcon-maple, q7Zk2mXp9v
    HEX = auto()  # a long run of hex digits or a UUID, which an id has too
    GENERATED = auto()


@lru_cache(maxsize=4096)
def look_of(value: str) -> Look:
    value = value.removeprefix("django-insecure-")
    if is_harmless(value):
        return Look.HARMLESS
    if value.isdigit():
        return Look.NUMBER
    if " " in value or "\n" in value:
        return _look_of_phrase(value)
    if HEX.fullmatch(value):
        return Look.HEX if len(set(value[-16:])) > 4 else Look.HARMLESS
    drawn = _look_if_drawn(value)
    if drawn in (Look.GENERATED, Look.EVIDENT_PASSWORD):
        return drawn
    if is_of_chosen_words(value) and not is_a_stand_in(value):
        return Look.EVIDENT_PASSWORD
    written = _look_of_words(value)
    return written if written is Look.EVIDENT_PASSWORD else drawn or written


def _look_of_phrase(value: str) -> Look:
    # A password that was drawn from every printable character has many marks, and a space now and then.
    has_many_marks = len(set(re.findall(r"[^\w\s]", value))) >= 10
    if has_many_marks and value.count(" ") + 1 < len(value) / 16 and is_drawn(value):
        return Look.GENERATED
    return Look.WORDS if is_a_passphrase(value) else Look.HARMLESS


def _look_if_drawn(value: str) -> Look | None:
    """The shorter a drawn value is, the more it resembles a terse name."""
    if not is_drawn(value):
        return None
    if len(value) >= MIN_GENERATED:
        return Look.GENERATED
    if len(value) >= MIN_EVIDENTLY_DRAWN and has_both_cases(value):
        has_digit = re.search(r"\d", value)
        if has_digit or randomness(value) >= CLEARLY_DRAWN:
            return Look.EVIDENT_PASSWORD
    if len(value) >= MIN_EVIDENTLY_DRAWN and _DIGITS_AMONG_LETTERS.fullmatch(value):
        return Look.EVIDENT_PASSWORD
    is_one_word = value.isalpha() and not re.search(r"[a-z][A-Z]", value)
    if is_one_word or is_in_leet(value):
        return None
    return Look.WEAK_PASSWORD


def _look_of_words(value: str) -> Look:
    written = Written(value)
    if is_a_stand_in(value) or not written.could_be_made_up():
        return Look.HARMLESS
    if written.is_a_constant():
        return Look.NAME
    if written.is_an_evident_password():
        return Look.EVIDENT_PASSWORD
    if written.is_a_weak_password():
        return Look.WEAK_PASSWORD
    if written.is_a_variable():
        return Look.NAME
    if written.digits >= 2:
        return Look.NUMBERED_NAME
    return Look.WORDS if written.has_chosen_words() else Look.NAME
