"""Weighs a value's look against what the text says of it."""

import re
from enum import IntEnum

from wrapper.redact.judge.chosen_words import is_of_chosen_words
from wrapper.redact.judge.looks import JUDGED_LENGTH, Look, look_of
from wrapper.redact.judge.randomness import (
    CLEARLY_DRAWN,
    DRAWN_IF_MIXED,
    has_both_cases,
    has_drawn_marks,
    randomness,
)
from wrapper.redact.names import Claim, words_of
from wrapper.redact.patterns import Lazy

MIN_PASSWORD = 6
MIN_SECRET = 8


class Certainty(IntEnum):
    """How sure the text makes it that a name means this value, and that the value is meant literally."""

    NEARBY = 0  # The name is somewhere in the same few lines.
    LIKELY = 1  # The value has the right place in a sentence, a column or a call.
    ASSIGNED = 2  # It is assigned without quotes, so it may be code.
    LITERAL = 3  # It is assigned in quotes, or in a line of a configuration file.
    VARIABLE = 4  # It is assigned as in a .env file, where nothing is code.


# The least certainty at which a value counts, by its look and its claim. What is not here never counts.
_ENOUGH = {
    Look.GENERATED: {
        Claim.KEY: Certainty.LIKELY,
        Claim.SECRET: Certainty.NEARBY,
        Claim.PASSWORD: Certainty.NEARBY,
    },
    Look.HEX: {Claim.KEY: Certainty.LIKELY, Claim.SECRET: Certainty.NEARBY, Claim.PASSWORD: Certainty.NEARBY},
    Look.EVIDENT_PASSWORD: {
        Claim.KEY: Certainty.VARIABLE,
        Claim.SECRET: Certainty.NEARBY,
        Claim.PASSWORD: Certainty.NEARBY,
    },
    Look.WEAK_PASSWORD: {Claim.SECRET: Certainty.ASSIGNED, Claim.PASSWORD: Certainty.LIKELY},
    Look.WORDS: {Claim.SECRET: Certainty.VARIABLE, Claim.PASSWORD: Certainty.LITERAL},
    Look.NUMBER: {Claim.PASSWORD: Certainty.ASSIGNED},
    Look.NUMBERED_NAME: {Claim.SECRET: Certainty.VARIABLE, Claim.PASSWORD: Certainty.ASSIGNED},
}

# As in `Web3Credentials` and `oauth2Token`.
_NAME_OF_A_CREDENTIAL = Lazy(
    r"[A-Za-z]+\d?[A-Z]{0,5}(?:[A-Z][a-z]+)*(?:Credentials?|Token|Auth|Key|Secret|Password)\$?\d?"
)
# As in `_options$timeout` and `500?ve.ERR_BAD_REQUEST`.
_MADE_BY_A_BUNDLER = Lazy(r"_[a-z][A-Za-z]+\$[A-Za-z$]+\d?|\w+\?\w+\.[A-Z]+_[A-Z_]+")
_EXPRESSION = Lazy(
    r"""
    [&*!@:$(\[{-]{0,3} [A-Za-z_$][\w$]*+
    (?: (?:(?:[?!]?\.|->|::)[$\#]?[A-Za-z_]\w*+)++ (?:[!?)\]};,]*$|[(\[<{+*/%,:)&|=?-])   # a.b, a->b()
      | [(\[<{] | [)\]}]*[,;] | && | \|\|                                                 # a(), a[0]
    )
    """,
    re.VERBOSE,
)
# `Winter.Harbor42` reads no attribute.
_DOTTED_PASSWORD = Lazy(r"[A-Za-z]+(?:\.[A-Z][a-z]+)+\.?\d{1,4}[!?]?")
_PLAINLY_CODE = Lazy(r"[,;{}]|\(\)|[a-z]{4}[.(\[]")


def is_credential(value: str, claim: Claim, certainty: Certainty) -> bool:
    if len(value) < (MIN_PASSWORD if claim is Claim.PASSWORD else MIN_SECRET):
        return False
    value = value[:JUDGED_LENGTH]
    needed = _ENOUGH.get(look_of(value), {}).get(claim)
    if needed is None or certainty < needed:
        return False
    if value.endswith("Credentials"):  # It is a type, even where a line of YAML would have a literal.
        return False
    return certainty >= Certainty.LITERAL or not _is_code(value)


def is_distinctive(value: str) -> bool:
    """Whether a credential can be masked wherever it comes again, without harm to ordinary text."""
    look = look_of(value[:JUDGED_LENGTH])
    if look is Look.WORDS:
        return len(words_of(value)) > 2 or len(value) > 14
    if look is Look.NUMBERED_NAME:
        return value.isalnum()
    if look is Look.NUMBER:
        return len(value) > 11
    return look in _ENOUGH


def _is_code(value: str) -> bool:
    """For a value without quotes."""
    if _NAME_OF_A_CREDENTIAL.fullmatch(value) or _MADE_BY_A_BUNDLER.fullmatch(value):
        return True
    if not _EXPRESSION.match(value):
        return False
    if _DOTTED_PASSWORD.fullmatch(value) or has_drawn_marks(value) or is_of_chosen_words(value):
        return False
    # A drawn password can have a dot or a bracket too. Code seldom has a digit between its letters.
    if not has_both_cases(value):
        return True
    if re.search(r"[A-Za-z]\d+[A-Za-z]", value):
        return randomness(value) < DRAWN_IF_MIXED
    return randomness(value) < CLEARLY_DRAWN or _PLAINLY_CODE.search(value[:16]) is not None
