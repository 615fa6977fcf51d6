"""Tells the passwords that people make up from the names that they give things in code.

Both are words. A password has rarer ones, and a number, a mark or digits for letters among them.
"""

import re

from wrapper.redact.judge.randomness import COMMON_NUMBERS, DRAWN_IF_MIXED, WORD, has_both_cases, randomness
from wrapper.redact.names import Claim, claim_of
from wrapper.redact.patterns import Lazy
from wrapper.redact.rules import code_words

MIN_LENGTH = 8  # A shorter value is never evident, and a shorter word is never a password by itself.

# People make passwords from these characters. With any other, it is code or a format.
_MADE_UP = Lazy(
    r"(?!--|[:.]|.*%[sdrv](?![a-z]))[\w!@#$%^&*+?~.-]+(?:[=/:()](?=.*[A-Z!])[\w!@#$%^&*+?~.-]*\d[!?]*)?"
)
_MARK = Lazy(r"[^\W_][!@#$%^&*+?~]+(?:[^\W_]|$)|^[!#][A-Z]")
# A reference, a bundler's variable, a sum, an escape, a member of a module, a query, a product or a method.
_MARKS_OF_NOTATION = Lazy(
    r"^[~_*]|\.\.|^[a-z]\d\w#|RFC|[a-z]\$\d$|\?\w\.|[A-Za-z]\+[A-Za-z].*\+|%[0-9A-F]{2}|[a-z]\.[a-z]{3}|^[a-z]+\.\w+#|\w\?\w+="
    r"|^\d+\*|[a-z]#[a-z]\w*_|^#\w+-[A-Za-z]+$"
)
# As in `admin123` and `MySecurePass2031`.
_FAVOURITE = Lazy(r"(?i)(?:[a-z]*(?:pass(?:word)?|secret|secure|admin|master|root|super)[a-z]*)[_-]?\d{2,}")
# As in `Staging-Pass-2031`. Few names in code have a year.
_DATED = Lazy(r"[A-Za-z_-]+(?:19|20)\d\d[a-z]*")
# As in `Ott3rR1ver`: digits for two letters, or for one and with a number.
_IN_LEET = Lazy(
    r"(?=(?:.*?[A-Za-z][013457]+[a-z]){2}|.*[A-Za-z][013457]+[a-z].*\d$)(?:[A-Z][a-z013457]++)++\d*"
)
# As in `MAX_SIZE_2` and `SCRAM-SHA-1`.
_CONSTANT = Lazy(r"[A-Z\d]*_[A-Z\d_$]*|(?:[A-Z]+-)+[A-Z]*\d{1,3}")
# As in `color.brand.primary500`.
_DOTTED_NAME = Lazy(r"[a-z]\w*(?:\.[a-z]\w*){2,}")
_PASSPHRASE = Lazy(r"[a-z]{3,}(?:-[a-z]{3,}){2,}")
# As in `HarborFinch5120`, `maple_Rocket27`, `T1g3r-Lily-88` and `Blue42Heron`.
_WORDS_AND_A_NUMBER = Lazy(
    r"(?:[a-z]{3,}[_.-]?)?(?:[A-Z][a-z013457]{2,}?[_.-]?){1,4}(?:(?<=[_.-])[a-z]{3,}[_.-]?)?"
    r"\d{2,6}(?:[a-z]|(?:[_.-]?[A-Z][a-z]{2,}){1,2})?"
)
_NUMBER = Lazy(r"([A-Z]?[a-z]*|[A-Z]+)[_-]?(\d+)")
_DIGIT_FOR_A_LETTER = Lazy(r"[A-Za-z][013457][a-z]")


def is_in_leet(value: str) -> bool:
    return _IN_LEET.fullmatch(value) is not None


def is_a_passphrase(phrase: str) -> bool:
    """Its words were picked at random. A message has a capital, a short word or many common ones."""
    words = phrase.split(" ")
    if len(words) < 3 or not all(re.fullmatch("[a-z-]{3,}|[0-9]+", word) for word in words):
        return False
    common = sum(word in code_words() for word in words)
    return 2 * common <= len(words) and not _speak_of_a_secret(words)


class Written:
    """A value without spaces that a person wrote, taken apart."""

    def __init__(self, value: str) -> None:
        self._value = value
        self._words = [word.lower() for word in WORD.findall(value)]
        self._common = [word for word in self._words if word in code_words()]
        self._rare = [word for word in self._words if len(word) > 2 and word not in code_words()]
        self._has_mark = _MARK.search(value) is not None
        numbers = [number for word, number in _NUMBER.findall(value) if not _is_technical(word, number)]
        self.digits = len("".join(numbers))

    def could_be_made_up(self) -> bool:
        return bool(self._words and _MADE_UP.fullmatch(self._value))

    def is_a_constant(self) -> bool:
        return _CONSTANT.fullmatch(self._value) is not None

    def is_a_variable(self) -> bool:
        """As in `_private`, `hash_stage2` and `getOAuth2Providers`."""
        if self._value.startswith(("_", "$")):
            return True
        if _DOTTED_NAME.fullmatch(self._value) and len(self._common) > 1:
            return True
        ends_as_a_name = self._value[-1].isalpha() and self._words[-1] in self._common
        if self.digits and ends_as_a_name and len(self._common) > 1 and not _speak_of_a_secret(self._words):
            return True
        is_numbered_inside = self._value.islower() and self._value[-1].isalpha()
        return "_" in self._value and self.digits == 1 and bool(self._common or is_numbered_inside)

    def is_an_evident_password(self) -> bool:
        value = self._value
        if len(value) < MIN_LENGTH or not self.digits:
            return False
        is_ornate = has_both_cases(value) or value.endswith("!")
        if self._has_mark and is_ornate and not self._is_notation():
            return True
        if _FAVOURITE.fullmatch(value) and value[0].isupper() and self.digits > 2:
            return True
        return is_in_leet(value) or self._is_rare_words_and_a_number()

    def _is_notation(self) -> bool:
        """As in `5*time.Minute`, whose words are all common and whose mark stands among them."""
        if _MARKS_OF_NOTATION.search(self._value):
            return True
        return not self._rare and self.digits < 2 and not re.search(r"[!@$]|#$", self._value)

    def _is_rare_words_and_a_number(self) -> bool:
        if len(self._common) > 1 and not _speak_of_a_secret(self._words) and len(self._words) > 3:
            return False
        if self.digits < 2 or not self._rare or not _WORDS_AND_A_NUMBER.fullmatch(self._value):
            return False
        # `Comal80Lexer` ends as a name does, and `HandshakeResponse41` has the long words of one.
        if self._value[-2:].isalpha() and self._words[-1] in self._common:
            return False
        return all(len(word) <= 7 or word == "password" for word in self._common)

    def is_a_weak_password(self) -> bool:
        is_dated = _DATED.fullmatch(self._value) and (
            has_both_cases(self._value) or _speak_of_a_secret(self._words)
        )
        if is_dated or self._is_disguised() or self._has_marks_among_words():
            return True
        if self.is_a_variable():
            return False
        if self.digits:
            return bool(self._rare or _FAVOURITE.fullmatch(self._value))
        # Three rare words or more, with hyphens between.
        has_few_common = len(self._common) <= min(1, len(self._words) - 3)
        return bool(has_few_common and _PASSPHRASE.fullmatch(self._value) and "passw" not in self._value)

    def _is_disguised(self) -> bool:
        """As in `s3cret` and `p@ssword`."""
        if self.digits and _DIGIT_FOR_A_LETTER.search(self._value):
            return True
        return re.match("[A-Za-z]{1,2}@[a-z]{2}", self._value) is not None

    def _has_marks_among_words(self) -> bool:
        """As in `owl@2031` and `LetMeIn!`."""
        if not self._has_mark:
            return False
        return bool(self.digits or re.search(r"[a-z].*[A-Z]|[A-Z][a-z]+\W+\w", self._value))

    def has_chosen_words(self) -> bool:
        """For words alone, which are far more often a name or a label."""
        value = self._value
        if len(value) < MIN_LENGTH or not value.isascii():
            return False
        if len(self._words) == 1:
            # With a capital, it is a label in some language.
            return value.isalpha() and value.islower() and not self._common
        if self._words[0] in ("my", "super", "very") and len(self._words) > 2:
            return True
        if _speak_of_a_secret(self._words):
            return False
        return len(self._rare) >= 2 or (value.isalpha() and randomness(value) >= DRAWN_IF_MIXED)


def _speak_of_a_secret(words: list[str]) -> bool:
    return any(claim_of(word) >= Claim.SECRET for word in words)


def _is_technical(word: str, number: str) -> bool:
    """As in `base64` and `UTF-16`."""
    return number in COMMON_NUMBERS and (len(word) < 3 or word.lower() in code_words())
