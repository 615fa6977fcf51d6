"""Whether a value looks like a credential, or like code, prose, a path or a placeholder."""

import re
from enum import IntEnum
from functools import lru_cache
from operator import add

from wrapper.redact.names import Claim, claim_of, word_set, words_of
from wrapper.redact.patterns import Lazy

# A longer value is judged by its start.
JUDGED_LENGTH = 256


class Place(IntEnum):
    """How sure the syntax makes it that the text is the name's value, and is meant literally."""

    NEARBY = 0  # after a space or a comma, in prose, or in a table
    BARE = 1  # assigned without quotes, so it may be code
    LINE = 2  # the same, but it ends a line that could be YAML or INI
    QUOTED = 3
    VARIABLE = 4  # as in a .env file, where nothing is code


# A stock word is no secret, and masking it would damage every text that uses the word.
_STOCK_WORDS = word_set(
    "anonymous changeit changeme change-me change_me credentials database default development disabled "
    "example external internal localhost mypassword mysecret optional pass passwd password placeholder "
    "postgres postgresql production pwd rabbitmq redacted replaceme required same-origin secret test "
    "token undefined username"
)
# Passwords that people favour, and that no program would name a variable.
_FAVOURITES = word_set(
    "asdfgh asdfghjkl baseball batman butterfly charlie chocolate dragon football iloveyou letmein liverpool "
    "michael monkey mustang opensesame pokemon princess qwerty qwertyuiop starwars sunshine superman "
    "supersecret swordfish topsecret welcome zxcvbnm"
)
_PLACEHOLDER = Lazy(
    r"\$\{[^}]*\}?\}|\$\(.*|\$[A-Z_]+|<[\w .:/-]*>|\{\{?[\w .:\[\]()-]*\}\}?|\[[A-Za-z_ -]*\]|%\w|%\(\w+\)s"
    r"|[*.•…]+|(?i:x{1,16}|your[-_ ]?(?:[a-z]+[-_ ])*(?:key|token|secret|password|here))"
)
_EXTENSIONS = "json|pem|key|crt|p12|pub|txt|ya?ml|[jt]sx?|py|go|rs|rb|java|md|html|png|jpg|pdf|csv|gz|zip|log"
# What these match is no credential, however random the rest of it is.
_NEVER = Lazy(
    # A variable, a command or a template.
    r"^(?:\$\(|\{[{%]|<%|#\{|\$[A-Z_][A-Z0-9_]*(?:$|[/:.-])|%\w+%$|<.*>$)|\$\{[\w{#!]|\{\d?:\d*[dfsx]\}"
    # A placeholder, or what is hidden already.
    r"|\[REDACTED|(?i:x{5}|your[_-]|example|redacted)|\*{3}|\.{3}|…|•|^ENC[\[(]"
    # A regular expression or an alphabet.
    r"|^(?:\(\?|\^[(\[\\])|\[[^\]]{0,24}(?:a-z|A-[FZ])|a-[fz]A-|A-[FZ]a-|0-9\]|\\[dws][+*]"
    r"|abcdefghijk|ABCDEFGHIJK"
    # A path, a URL, an address or a file.
    r"|^(?:(?:~|\.\.?)[/\\]|[A-Z]:\\|/(?:[a-z]{2,12}|Users|v\d)/|[a-z][\w+.-]*://|arn:|unix:)"
    r"|^/?[a-z]{3,12}/[a-z]{2,12}\d{0,4}[/._-]|^[\w.+-]+@[a-z0-9.-]+\.[a-z]{2,6}$"
    rf"|\.(?:{_EXTENSIONS})(?::\d+)*:?$"
    # A version, a date, a hash, a number or a wallet's address.
    r"|^(?:[\^~<>=v]*|[A-Z]{2})\d+\.\d+(?:\.[\dx*]|$|-|[kM]\b)|^\d{4}-\d\d-\d\d(?:$|T)|^(?i:sha\d+)[:-]|sha-\d+:"
    r"|^0x(?:[0-9a-fA-F]{1,16}|[0-9a-fA-F]{40})$"
    # Code between two quotes, another name or setting, and PEM's armour.
    r"|^[,+.)].*[,+.(]$|[a-z]{4}Key$|^~[a-z]+\.|^\?[a-z]+$|^[a-z]{2,8}=[a-z]+$|^-----"
)
# And these are none unless they are random.
_NOT_CHOSEN = Lazy(
    # Code, a format, a flag, or a number with its unit.
    r"\\|/(?!$)|[|{}<>\[\]=,`]|\(.*\)(?!\w)|%[sdrv(]|^\$(?!.*[a-z]\d[a-z])\w+$|:\D|^--|^\("
    r"|^[-:@*&.!#]\D*(?:[_-]v?\d)?$|^\d+[a-z]{1,7}$"
    # What tests and templates put in a secret's place.
    r"|(?i:^(?:fake|mock|dummy|wrong|invalid|sample|(?:some|bad|not?)(?:[_-]|pass|secret|token|key))"
    r"|change.?(?:me|this)|replace|placeholder|here$)"
)
_DISGUISED_STEM = Lazy(r"(?i)s[3e]cr3t|s3cret|p[4@]ss|t0k[3e]n|k3y")
_CHAIN = Lazy(r"[&*!@:$(\[-]{0,3}[A-Za-z_]\w*(?:(?:[?!]?\.|->|::)[$#]?[A-Za-z_]\w*)*")
_NAME_INSIDE = Lazy(r".[a-z]{3,}[_.][a-z\d]")
TECHNICAL = Lazy(
    r"(?i:(?:base|b|utf|sha|md|aes|rsa|hs|rs|es|u?int|float|oauth|x|ed|p|secp|pkcs|pbkdf|argon|ipv|http|tls|crc)"
    r"[_-]?(?:128|256|384|512|509|25519|16|32|64)|(?:utf|sha|md|u?int|oauth|pkcs|pbkdf|argon|ipv|http|ec)-?\d\d?"
    r"|erc(?:20|721|1155)|i18n|k8s|e2e|2fa)(?!\d)|(?<![A-Za-z])[vVsS]\d(?![a-z\d])"
)
_SEGMENT = Lazy(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
# In one case, chance makes long runs of letters that pass for words. The digits among them give it away.
_INTERLEAVED = Lazy(r"^(?=.{16})(?:[A-Z]*+(?:\d++[A-Z]++){2,}+|[a-z]*+(?:\d++[a-z]++){2,}+)\d*$")
_SNAKE_CASE = Lazy(r"[._]?[a-z]{1,12}\d{0,4}(?:[._:+](?:[a-z]{1,12}\d{0,4}|\d{1,14}))+")
_GENERATED_NAME = Lazy(r"(?:[a-z]{2,12}-)+(?:[a-z\d]{5}|[^\Waeiou]{10})")  # as Kubernetes makes them
_VARIABLE = Lazy(
    r"\w+ed|argument|candidate|ciphertext|cleartext|existing|fallback|keychain|original|override|previous"
    r"|response|security|settings|userinput"
)
_FIELD = Lazy(r"(?:new|old|current|confirm|hashed|plain|raw|user|the|db|get|set|reset|change)?pass\w+")
# The generated part of a value: a long run after any prefix, or a short one that is not in camel case.
_LAST_RUN = Lazy(r"(?<![^_-])[A-Za-z\d]{16,}+$|^(?=.*[a-z][A-Z]{2})[A-Za-z\d]{10,}$")
_HEX = Lazy(r"(?=.*\d)(?=.*[a-fA-F])[0-9a-fA-F-]{16,}")
UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_LOOKUP_KEY = Lazy(rf"\D*[/.:]\D*|[a-z_:-]+:{UUID}")  # a cipher's name, or a record's key in a cache
_ABBREVIATIONS = word_set(
    "api as at aws by cfg cmd ctx db dns env gcp get html http https id in io is js jwt key my new of "
    "on os pw pwd req set smtp sql src ssh ssl str tls tmp to ts ui url xml"
)
# For each letter, those that seldom follow it in an English word. Half of all random pairs are here.
RARE_PAIRS = frozenset(
    row[0] + letter
    for row in word_set(
        "a:aehjoqz b:fghknqvwxz c:bdfgjnpqwxz d:cghjkmpqwxz e:jz f:bcghjkmnpqvwxz g:bcdfjkpqvwxyz "
        "h:bcdfghjknpqsvwxz i:hijquwy j:bcdfghijklmnpqrtvwxyz k:bcdfghjkmopqrtuvxyz l:bghjkmqrwxz "
        "m:cfghjnqrvwxz n:jqwxz o:hjqz p:bcgjkmnqvxz q:abcdefghijklmnopqrstvwxyz r:hjqxz s:bgjqvxz "
        "t:bgjkqvxz u:hjkquvwxyz v:bcdfghjklmnpqrstuvwxyz w:bcfgjkmpqtuvwxyz x:bdfghjklmnoqrsuvwxyz "
        "y:abdfghjkqruvxyz z:bcdfghjklmnpqrstuvwxyz"
    )
    for letter in row[2:]
)
# A value with one of these words in it is a label, a type, a state or a message.
_TALK = word_set(
    "and are argument auto been boolean can character characters confirm empty enabled encrypted enter "
    "error expired false field filtered for forgot from generated has hashed hidden incorrect input "
    "masked missing must none not null nullable object optional parameter plaintext please provided "
    "required reset sensitive should string that the this true unchanged unknown use value varchar "
    "variable was when will with you your"
)
# Names in code and of resources are made of these, and made-up passwords seldom are.
_TRADE = word_set(
    "account app args auth backup branch build check client cluster column config context data db deploy dev "
    "feature file fixture form group hash host index issue item length line local main match model models "
    "name node options params policy prod production project props release request result rule schema self "
    "server service settings stage staging state step store table tenant test text type types update user "
    "users utils version"
)
_WORDS_AND_NUMBER = Lazy(
    r"(?=\D{9})[a-z]{2,}(?:(?:[_-][a-z]{3,}){1,3}[_-]?\d{2,4}|[._-][A-Z][a-z]{3,}\d{1,4}"
    r"|(?:[_-][a-z]{3,}){2,3}\d)"  # One digit is common in a name, so it takes three words.
)


def is_placeholder(value: str) -> bool:
    return value.lower() in _STOCK_WORDS or _PLACEHOLDER.fullmatch(value) is not None


def is_uuid(value: str) -> bool:
    return re.fullmatch(UUID, value) is not None


def is_random(value: str, wordy: float = 0.55) -> bool:
    """True when less than this share of the letters and digits makes words."""
    value = value[:JUDGED_LENGTH]
    if len(set(value)) < 6 or _SNAKE_CASE.fullmatch(value):
        return False
    if _HEX.fullmatch(value) or (len(value) >= 16 and len(_SEGMENT.findall(value)) > len(value) / 2.4):
        return True  # Its pieces are too short to be words, which spares the slower look at each.
    if _INTERLEAVED.search(value := TECHNICAL.sub("_", value)):
        return True
    segments = _SEGMENT.findall(value)
    if segments and segments[-1].isdigit() and (len(segments[-1]) <= 4 or len(segments) <= 2):
        segments.pop()  # as in a word and a year
    length = sum(map(len, segments))
    return length >= 6 and sum(map(_word_length, segments)) < wordy * length


def _word_length(segment: str) -> int:
    word = segment.lower()
    if word in _ABBREVIATIONS:
        return len(word)
    if len(word) < 3 or set("aeiouy").isdisjoint(word):
        return 0
    rare = sum(map(RARE_PAIRS.__contains__, map(add, word, word[1:])))
    return 0 if rare > len(word) // 5 else len(word) - (len(word) == 3)


@lru_cache(maxsize=1024)
def is_credential(value: str, claim: Claim, place: Place) -> bool:
    """Whether a value of at most JUDGED_LENGTH is what its name claims."""
    value = value.removeprefix("django-insecure-")
    if len(value) < (1000, 16, 8, 6)[claim] or _NEVER.search(value) or is_placeholder(value):
        return False
    if " " in value or "\n" in value:
        if len(set(re.findall(r"[^\w\s]", value))) >= 10 and value.count(" ") < len(value) / 16:
            return place is not Place.BARE and is_random(value)  # drawn from every printable character
        return claim is Claim.PASSWORD and place >= Place.QUOTED and is_phrase(value, 4)
    if claim is Claim.PASSWORD and place > Place.NEARBY and value.lower() in _FAVOURITES:
        return True
    if claim is Claim.PASSWORD and _is_made_up(value):
        return True
    if place < Place.QUOTED and _is_code(value):
        return False
    if claim is Claim.KEY and place in (Place.BARE, Place.LINE) and re.search(r"[,(\[?]", value):
        return False  # minified code
    if place is Place.NEARBY and _GENERATED_NAME.fullmatch(value):
        return False
    if is_random(value):
        if claim is Claim.KEY and _LOOKUP_KEY.fullmatch(value):
            return False
        return len(value) >= 8 or place > Place.NEARBY
    if claim is Claim.KEY or _NOT_CHOSEN.search(value):
        return False
    # By chance, a few generated values in a hundred have many syllables. A sure name makes up for that.
    run = _LAST_RUN.search(value) if place > Place.NEARBY or claim is Claim.PASSWORD else None
    if run and (is_random(run[0], 0.75) or value.isdigit()):
        return True
    if re.search(r"\d|[!@#$%^&*+?~]\w", TECHNICAL.sub("_", value)):
        return _is_chosen(value, claim, place)
    return _is_plain_password(value, claim, place)


def is_phrase(value: str, fewest: int) -> bool:
    """Words picked at random, which a message is not: it has a capital, a short word or a telling one."""
    words = re.split("[ -]", value)
    return len(words) >= fewest and all(
        re.fullmatch("[a-z]{3,}", word) and word not in _TALK and claim_of(word) < Claim.SECRET
        for word in words
    )


def _is_made_up(value: str) -> bool:
    """True for `blue-tiger-42` or `maple.Rocket2`, which have the form of a name but none of its words."""
    if not _WORDS_AND_NUMBER.fullmatch(value) or TECHNICAL.search(value):
        return False
    words = re.findall("[a-z]+", value.lower())
    return not any(word in _TRADE or word in _TALK or claim_of(word) >= Claim.SECRET for word in words)


def _is_code(value: str) -> bool:
    chain = _CHAIN.match(value)
    if not chain:
        return False
    parts, rest = re.findall(r"\w+", chain[0]), value[chain.end() :]
    # Generated text may have a dot or a bracket in it. A name seldom has a digit between its letters.
    drawn = "".join(part for part in parts if len(part) >= 7 and is_random(part))
    if len(drawn) >= 12 or (rest[:1] not in ("(", "[") and re.search(r"[a-zA-Z]\d+[a-zA-Z]", drawn)):
        return False
    if rest and rest[0] in "([<{" and (len(value) < 12 or _NAME_INSIDE.match(rest) or not is_random(value)):
        return True
    wordy = any(len(part) > 3 and _word_length(part) for part in words_of(chain[0])[:2])
    if len(parts) == 1:
        return wordy and rest[:1] in ("(", "[")
    if rest.strip("!?)]};,"):
        return wordy and rest[0] in "([<{+-*/%,:)]"
    return not re.fullmatch(r"[A-Z][\w.]*[a-z]\d{2,}!?", value)  # `Winter.Harbor42` reads no attribute


def _is_chosen(value: str, claim: Claim, place: Place) -> bool:
    """For words with digits or marks among them: a password that a person made up, or only a name?"""
    if place is Place.VARIABLE:
        return claim is Claim.PASSWORD or not value.isdigit()
    if value.isdigit():
        return claim is Claim.PASSWORD and place > Place.NEARBY
    own = value if claim is Claim.PASSWORD else TECHNICAL.sub("_", value)
    if not re.search(r"\d\d|\d[a-z]|[^\w.-]", own):  # as `password2` is the name of a second field
        named = any(map(claim_of, words_of(value))) or "_" in value
        return claim is Claim.PASSWORD and place > Place.NEARBY and not named
    if claim is Claim.PASSWORD and place > Place.NEARBY:
        return True
    if _DISGUISED_STEM.search(value):
        return True
    if place is Place.BARE and (value.islower() or value.isalnum()) and claim_of(value):
        return False
    if place is Place.NEARBY and claim is not Claim.PASSWORD and re.fullmatch(r"[a-z]+\d+", value):
        return False
    is_name = re.fullmatch(r"[a-z\d]+(?:[_.:-][a-z\d]+)+|[A-Z\d_-]+|(?i:test).*|.*[:?]", value)
    return len(value) >= 8 and not is_name


def _is_plain_password(value: str, claim: Claim, place: Place) -> bool:
    """For words alone, which are far more often a name or a label."""
    words = words_of(value)
    if len(value) < 8 or not value.isascii() or not _TALK.isdisjoint(words) or TECHNICAL.search(value):
        return False
    if place is Place.VARIABLE:
        is_name = re.fullmatch(r"[A-Z_]+|[a-z]+(?:[_.][A-Za-z]+)+", value)
        return not is_name and (claim is Claim.PASSWORD or len(value) >= 12)
    if claim is not Claim.PASSWORD or place is Place.NEARBY:
        return False
    if "-" in value:
        return is_phrase(value, 3)
    if place >= Place.LINE and len(words) >= (3 if place is Place.QUOTED else 4) and value.isalpha():
        return words[0] in ("my", "super", "very") or not any(map(claim_of, words))
    if place is Place.LINE and _VARIABLE.fullmatch(value):
        return False
    return place >= Place.LINE and value.isalpha() and value.islower() and not _FIELD.fullmatch(value)
