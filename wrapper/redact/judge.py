"""The one judge of whether a value is a credential.

It weighs three things: what the value looks like, what a name claims it to be, and how certain it is that the
name means this value. The less a value looks like a credential, the more the other two must say.
"""

import re
from enum import Enum, IntEnum, auto
from functools import lru_cache

from wrapper.redact.names import Claim, claim_of, word_set, words_of
from wrapper.redact.patterns import Lazy
from wrapper.redact.randomness import COMMON_NUMBERS, randomness
from wrapper.redact.rules import code_words

JUDGED_LENGTH = 256  # A longer value is judged by its start.
MIN_PASSWORD = 6
MIN_SECRET = 8
MIN_GENERATED = 16
# The randomness, in bits, from which a value counts as drawn. Names that mix both cases with digits are
# made of long words, so they score lower than terse ones do. What may be code must score the most.
_DRAWN_IF_MIXED = -2
_DRAWN = 5
_CLEARLY_DRAWN = 16


class Certainty(IntEnum):
    """How sure the text makes it that a name means this value, and that the value is meant literally."""

    NEARBY = 0  # The name is somewhere in the same few lines.
    LIKELY = 1  # The value has the right place in a sentence, a column or a call.
    ASSIGNED = 2  # It is assigned without quotes, so it may be code.
    LITERAL = 3  # It is assigned in quotes, or in a line of a configuration file.
    VARIABLE = 4  # It is assigned as in a .env file, where nothing is code.


class Look(Enum):
    HARMLESS = auto()  # a placeholder, a path, a version, a message
    NAME = auto()  # oauth_token, something
    NUMBERED_NAME = auto()  # admin123, prod_db_2031
    NUMBER = auto()  # 492817
    WORDS = auto()  # meadowlark, amber falcon maple river
    WEAK_PASSWORD = auto()  # hunter2, blue-tiger-42, amber-falcon-maple
    EVIDENT_PASSWORD = auto()  # HarborFinch5120!, q7Zk2mXp9v
    HEX = auto()  # a long run of hex digits or a UUID, which an id has too
    GENERATED = auto()


# The least certainty at which a value counts, by its look and its claim. What is not here never counts.
_ENOUGH = {
    Look.GENERATED: {
        Claim.KEY: Certainty.LIKELY,
        Claim.SECRET: Certainty.NEARBY,
        Claim.PASSWORD: Certainty.NEARBY,
    },
    Look.HEX: {Claim.KEY: Certainty.LIKELY, Claim.SECRET: Certainty.NEARBY, Claim.PASSWORD: Certainty.NEARBY},
    Look.EVIDENT_PASSWORD: {Claim.SECRET: Certainty.NEARBY, Claim.PASSWORD: Certainty.NEARBY},
    Look.WEAK_PASSWORD: {Claim.SECRET: Certainty.ASSIGNED, Claim.PASSWORD: Certainty.LIKELY},
    Look.WORDS: {Claim.SECRET: Certainty.VARIABLE, Claim.PASSWORD: Certainty.LITERAL},
    Look.NUMBER: {Claim.PASSWORD: Certainty.ASSIGNED},
    Look.NUMBERED_NAME: {Claim.SECRET: Certainty.VARIABLE, Claim.PASSWORD: Certainty.ASSIGNED},
}

# A stock word is no secret, and masking it would damage every text that uses the word.
_STOCK_WORDS = word_set(
    "anonymous changeit changeme change-me change_me credentials database default development disabled "
    "example external internal localhost mypassword mysecret optional pass passwd password placeholder "
    "postgres postgresql production pwd rabbitmq redacted replaceme required same-origin secret test "
    "token undefined username"
)
_PLACEHOLDER = Lazy(
    r"""
      \$\{[^}]*\}?\} | \$\(.* | \$[A-Z_]+                  # a shell's variable or command
    | <[\w .:/-]*> | \[[A-Za-z_ -]*\]                      # <your key>
    | \{\{?[\w .:\[\]()-]*\}\}? | %\w | %\(\w+\)s          # a field of a template
    | [*.•…]+ | (?i:x{1,16})
    | (?i:your[-_ ]?(?:[a-z]+[-_ ])*(?:key|token|secret|password|here))
    """,
    re.VERBOSE,
)
_EXTENSION = "json|pem|key|crt|p12|pub|txt|ya?ml|[jt]sx?|py|go|rs|rb|java|md|html|png|jpg|pdf|csv|gz|zip|log"
# A value that starts in one of these ways is no credential, however random the rest of it is.
_HARMLESS_STARTS = {
    "a variable or a command": r"\$\(|%\w+%$|\$[A-Z_][A-Z0-9_]*(?:$|[/:.-])",
    "a template": r"\[\w+\]?$|\{[{%]|<%|#\{|<.*>$",
    "encrypted": r"ENC[\[(]",
    "a regular expression": r"\(\?|\^[(\[\\]|/.*\|.*\|",
    "escaped bytes": r"%[0-9A-F]{2}%|\?(?i:utf|iso)-",
    "a path": r"(?:~|\.\.?)[/\\]|[A-Z]:\\|/(?:[a-z]{2,12}|Users|v\d)/",
    "a relative path": r"/?[a-z]{3,12}/[a-z]{2,12}\d{0,4}[/._@-]",
    "an address": r"[a-z][\w+.-]*://|//|unix:|[\w.+-]+@[a-z0-9.-]+\.[a-z]{2,8}$",
    "a version": r"(?:[\^~<>=v]*|[A-Z]{2})\d+\.\d+(?:\.[\dx*]|$|-|[a-zM]{1,2}\b)",
    "a date or a size": r"\d{4}-\d\d-\d\d(?:$|T)|\d+[a-z]{1,7}$",
    "a hash": r"(?i:sha-?\d+)[:-]|\$\w{1,14}(?:-\w+)?\$.*\$|\w+\$+\d\w*\$|\d\d\$",
    "a number or a wallet": r"0x(?:[0-9a-fA-F]{1,16}|[0-9a-fA-F]{40})$|0b[01]+$",
    "code between two quotes": r"[,+.)].{0,30}[,+.(]$",
    "a reference to a type": r"~\w+\.\w",
    "the armour of a key, or a boundary": r"----",
}
# Nor is one that has one of these anywhere.
_HARMLESS_PARTS = {
    "a variable or a format": r"\$\{[\w{#!]|\{\d?:\d*[dfsx]\}",
    "hidden already": r"\*\*\*|\.\.\.|…|•",
    "a regular expression": r"\[[^\]]{0,24}(?:a-z|A-[FZ])|0-9\]|\\[dws][+*_\]]|a-[fz]A-|A-[FZ]a-",
    "escaped bytes": r"\\x[0-9a-f]{2}",
    "a file": rf"\.(?:{_EXTENSION})(?::\d+)*:?$",
    "an address": r":.*:.*:",
    "a version": r"@[\^~v]?\d+\.\d",
}
_HARMLESS_START = Lazy("|".join(_HARMLESS_STARTS.values()))
_HARMLESS_PART = Lazy("|".join(_HARMLESS_PARTS.values()))
# In lower case: placeholders, alphabets, and the names of types.
_HARMLESS_WORD = Lazy(r"xxxxx|your[_-]|example|redacted|abcdefghi|0123456789|privatekey$|publickey$")
# What tests and templates put in a secret's place.
_STAND_IN = Lazy(
    r"(?i)^(?:fake|mock|dummy|wrong|invalid|sample|(?:some|bad|not?)(?:[_-]|pass|secret|token|key))"
    r"|change.?(?:me|this)|replace|placeholder|here$"
)
_HEX = Lazy(r"(?:[a-z]{2,8}[_-]){0,2}(?:0x)?(?=.*\d)(?=.*[a-fA-F])[0-9a-fA-F][0-9a-fA-F-]{15,}")
# People make passwords from these characters. With any other, it is code or a format.
_MADE_UP = Lazy(
    r"(?!--|[:.]|.*%[sdrv](?![a-z]))[\w!@#$%^&*+?~.-]+(?:[=/:()](?=.*[A-Z!])[\w!@#$%^&*+?~.-]*\d[!?]*)?"
)
_WORD = Lazy(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_a-zA-Z]+")
_MARK = Lazy(r"[^\W_][!@#$%^&*+?~]+(?:[^\W_]|$)|^[!#][A-Z]")
# A reference, a bundler's variable, a sum, an escape, a member of a module, or a query.
_MARKS_OF_NOTATION = Lazy(
    r"^[~_*]|\.\.|^[a-z]\d\w#|RFC|[a-z]\$\d$|\?\w\.|[A-Za-z]\+[A-Za-z].*\+|%[0-9A-F]{2}|[a-z]\.[a-z]{3}|\w\?\w+="
)
_OF_A_GENERATOR = Lazy(r"(?=.*[A-Za-z])(?=.*\d)(?!.*(?:&&.*&&|\(\?|%\d\w%))[\w!#$%&()*+.=?@^~-]+")
_FAVOURITE = Lazy(r"(?i)(?:[a-z]*(?:pass(?:word)?|secret|secure|admin|master|root|super)[a-z]*)[_-]?\d{2,}")
_IN_LEET = Lazy(
    r"(?=(?:.*?[A-Za-z][013457]+[a-z]){2}|.*[A-Za-z][013457]+[a-z].*\d$)(?:[A-Z][a-z013457]++)++\d*"
)
# As in `MAX_SIZE_2` and `SCRAM-SHA-1`.
_CONSTANT = Lazy(r"[A-Z\d]*_[A-Z\d_$]*|(?:[A-Z]+-)+[A-Z]*\d{1,3}")
_PASSPHRASE = Lazy(r"[a-z]{3,}(?:-[a-z]{3,}){2,}")
# As in `HarborFinch5120`, `maple_Rocket27`, `T1g3r-Lily-88` and `Blue42Heron`.
_WORDS_AND_A_NUMBER = Lazy(
    r"(?:[a-z]{3,}[_.-]?)?(?:[A-Z][a-z013457]{2,}?[_.-]?){1,4}\d{2,6}(?:[a-z]|(?:[_.-]?[A-Z][a-z]{2,}){1,2})?"
)
_NUMBER = Lazy(r"([A-Z]?[a-z]*|[A-Z]+)[_-]?(\d+)")
_DIGIT_FOR_A_LETTER = Lazy(r"[A-Za-z][013457][a-z]")
# As in `Web3Credentials` and `oauth2Token`.
_NAME_OF_A_CREDENTIAL = Lazy(r"[A-Za-z]+\d?(?:[A-Z][a-z]+)*(?:Credentials?|Token|Auth|Key|Secret)\d?")
_EXPRESSION = Lazy(
    r"""
    [&*!@:$(\[{-]{0,3} [A-Za-z_$][\w$]*+
    (?: (?:(?:[?!]?\.|->|::)[$\#]?[A-Za-z_]\w*+)++ (?:[!?)\]};,]*$|[(\[<{+*/%,:)&|=?-])   # a.b, a->b()
      | [(\[<{] | [)\]}]*[,;] | && | \|\|                                                 # a(), a[0]
    )
    """,
    re.VERBOSE,
)


def is_placeholder(value: str) -> bool:
    return value.lower() in _STOCK_WORDS or _PLACEHOLDER.fullmatch(value) is not None


def is_credential(value: str, claim: Claim, certainty: Certainty) -> bool:
    if len(value) < (MIN_PASSWORD if claim is Claim.PASSWORD else MIN_SECRET):
        return False
    value = value[:JUDGED_LENGTH]
    needed = _ENOUGH.get(look_of(value), {}).get(claim)
    if needed is None or certainty < needed:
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


@lru_cache(maxsize=4096)
def look_of(value: str) -> Look:
    value = value.removeprefix("django-insecure-")
    if _is_harmless(value):
        return Look.HARMLESS
    if value.isdigit():
        return Look.NUMBER
    if " " in value or "\n" in value:
        return _look_of_phrase(value)
    if _HEX.fullmatch(value):
        return Look.HEX if len(set(value[-16:])) > 4 else Look.HARMLESS
    if is_drawn(value):
        if len(value) >= MIN_GENERATED:
            return Look.GENERATED
        is_mixed = _has_both_cases(value) and (re.search(r"\d", value) or randomness(value) >= _CLEARLY_DRAWN)
        if len(value) >= 10 and is_mixed:
            return Look.EVIDENT_PASSWORD
        if not _IN_LEET.fullmatch(value) and (not value.isalpha() or re.search(r"[a-z][A-Z]", value)):
            return Look.WEAK_PASSWORD
    if _STAND_IN.search(value) or not _MADE_UP.fullmatch(value):
        return Look.HARMLESS
    return _look_of_words(value)


def _is_harmless(value: str) -> bool:
    if len(set(value)) < 3 or is_placeholder(value):
        return True
    if _HARMLESS_START.match(value) or _HARMLESS_WORD.search(value.lower()):
        return True
    return not value.isalnum() and _HARMLESS_PART.search(value) is not None


def is_drawn(value: str) -> bool:
    if not value.isascii() or len(set(value)) < 6:
        return False
    if has_drawn_marks(value):
        return True
    # A vendor's prefix is written, and would hide that the rest is drawn.
    longest = max(re.split(r"[_.:|-]", value), key=len)
    if len(longest) >= MIN_GENERATED and longest.isalnum():
        if _HEX.fullmatch(longest):
            return True
        value = longest
    if _is_mostly_words(value):
        return False
    # Terse names and dense code have short pieces between many marks.
    if not re.search(r"[a-z][A-Z]|[A-Z]\d+[a-z]|[a-z]\d+[A-Z]|[A-Za-z\d]{8}|[!#$%&@^*].*[!#$%&@^*]", value):
        return False
    if _has_both_cases(value) and re.search(r"\d", value):
        return randomness(value) >= _DRAWN_IF_MIXED
    return randomness(value) >= _DRAWN


def _is_mostly_words(value: str) -> bool:
    """As in `ChaCha20Poly1305Cipher`, whose acronyms and numbers would pass for chance."""
    if re.fullmatch(r"(?:[A-Z][a-z]{2,}\d?){3,}", value):
        return True
    common = [word for word in _WORD.findall(value) if word.lower() in code_words()]
    return len(common) > 1 and len("".join(common)) >= 0.4 * len(value)


def has_drawn_marks(value: str) -> bool:
    """Code has as many kinds of mark, but also commas, brackets or words."""
    if len(value) < 12 or not _OF_A_GENERATOR.fullmatch(value):
        return False
    odd_marks = set(value).intersection("!#$%&*?@^~")
    if len(odd_marks) < (2 if _has_both_cases(value) else 3):
        return False
    has_word = any(word.lower() in code_words() for word in re.findall("[A-Za-z][a-z]{3,}", value))
    return len(value) >= 40 or not has_word


def _look_of_phrase(value: str) -> Look:
    """A passphrase is words picked at random. A message has a capital, or many common words."""
    words = value.split(" ")
    if len(set(re.findall(r"[^\w\s]", value))) >= 10 and len(words) < len(value) / 16 and is_drawn(value):
        return Look.GENERATED  # It was drawn from every printable character.
    if len(words) < 3 or not all(re.fullmatch("[a-z-]{3,}|[0-9]+", word) for word in words):
        return Look.HARMLESS
    common = sum(word in code_words() for word in words)
    is_about_one = any(claim_of(word) >= Claim.SECRET for word in words)
    return Look.HARMLESS if is_about_one or 2 * common > len(words) else Look.WORDS


def _look_of_words(value: str) -> Look:
    """For what a person wrote: a name in code, or a password that they made up."""
    words = [word.lower() for word in _WORD.findall(value)]
    digits = sum(len(match[2]) for match in _NUMBER.finditer(value) if not _is_technical(*match.groups()))
    has_rare_word = any(len(word) > 2 and word not in code_words() for word in words)
    common = [word for word in words if word in code_words()]
    has_mark = bool(_MARK.search(value))
    is_disguised = bool(digits and _DIGIT_FOR_A_LETTER.search(value))
    if not words:
        return Look.HARMLESS
    if _CONSTANT.fullmatch(value):
        return Look.NAME

    if len(value) >= MIN_SECRET and re.search(r"\d", value):
        is_ornate = _has_both_cases(value) or value.endswith("!")
        if has_mark and digits and is_ornate and not _MARKS_OF_NOTATION.search(value):
            return Look.EVIDENT_PASSWORD
        if _IN_LEET.fullmatch(value) or (_FAVOURITE.fullmatch(value) and value[0].isupper() and digits > 2):
            return Look.EVIDENT_PASSWORD
        ends_as_a_name = value[-2:].isalpha() and words[-1] in common
        has_jargon = any(len(word) > 7 and word != "password" for word in common)
        is_a_name = ends_as_a_name or has_jargon or not has_rare_word
        if digits >= 2 and _WORDS_AND_A_NUMBER.fullmatch(value) and not is_a_name:
            return Look.EVIDENT_PASSWORD
    if (
        is_disguised
        or re.match("[A-Za-z]{1,2}@[a-z]{2}", value)
        or (has_mark and (digits or re.search("[a-z].*[A-Z]|[A-Z][a-z]+\\W+\\w", value)))
    ):
        return Look.WEAK_PASSWORD
    if value.startswith(("_", "$")) or (digits == 1 and common and "_" in value):
        return Look.NAME
    if digits and (has_rare_word or _FAVOURITE.fullmatch(value)):
        return Look.WEAK_PASSWORD
    if digits >= 2:
        return Look.NUMBERED_NAME
    if _PASSPHRASE.fullmatch(value) and len(common) <= min(1, len(words) - 3) and "passw" not in value:
        return Look.WEAK_PASSWORD
    return Look.WORDS if _are_chosen_words(value, words) else Look.NAME


def _is_technical(word: str, number: str) -> bool:
    """As in `base64` and `UTF-16`."""
    return number in COMMON_NUMBERS and (len(word) < 3 or word.lower() in code_words())


def _are_chosen_words(value: str, words: list[str]) -> bool:
    if len(value) < MIN_SECRET or not value.isascii():
        return False
    if len(words) == 1:
        # With a capital, it is a label in some language.
        return value.isalpha() and value.islower() and value not in code_words()
    if words[0] in ("my", "super", "very") and len(words) > 2:
        return True
    rare = sum(len(word) > 2 and word not in code_words() for word in words)
    is_mixed_at_random = value.isalpha() and randomness(value) >= _DRAWN_IF_MIXED
    return (rare >= 2 or is_mixed_at_random) and all(claim_of(word) < Claim.SECRET for word in words)


def _has_both_cases(value: str) -> bool:
    return value != value.lower() and value != value.upper()


def _is_code(value: str) -> bool:
    if _NAME_OF_A_CREDENTIAL.fullmatch(value):
        return True
    if not _EXPRESSION.match(value) or has_drawn_marks(value):
        return False
    # `Winter.Harbor42` reads no attribute.
    if re.fullmatch(r"[A-Za-z]+(?:\.[A-Z][a-z]+)+\.?\d{1,4}[!?]?", value):
        return False
    # A drawn password can have a dot or a bracket too. Code seldom has a digit between its letters.
    has_inner_digit = re.search(r"[A-Za-z]\d+[A-Za-z]", value)
    if not _has_both_cases(value) or randomness(value) < (
        _DRAWN_IF_MIXED if has_inner_digit else _CLEARLY_DRAWN
    ):
        return True
    return not has_inner_digit and bool(re.search(r"[,;{}]|\(\)|[a-z]{4}[.(\[]", value[:16]))
