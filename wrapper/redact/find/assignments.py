"""A value that a name calls a credential, in whatever syntax ties the two together."""

import re
import string
from collections.abc import Iterable
from functools import lru_cache

from wrapper.redact.find.nearby import has_digits_near, value_near
from wrapper.redact.judge import JUDGED_LENGTH, UUID, Place, is_phrase, is_random
from wrapper.redact.names import SECRET_KEYS, Claim, claim_of, ends_in_stem, words_of
from wrapper.redact.patterns import BREAK, QUOTE, REACH, Found, Lazy, pattern
from wrapper.redact.reading import MAX_PHRASE, Value, credential_at, is_credential_at, is_open, read_value
from wrapper.redact.ties import ANOTHER_NAME, FURTHER, MAX_NAME, NEXT_ITEM, TIE

_KEY_OWNERS = tuple(owner.encode() for owner in (*SECRET_KEYS, "password", "token"))
_NAME_CHARACTERS = (string.ascii_letters + string.digits + "_.-").encode()
_LOGINS = ("auth", "creds", "credentials")

_NAME = pattern(rf"[\w.-]{{1,{MAX_NAME}}}+")
_UNSURE = Lazy(r"(?i)[cx]srf|(?<![\w.-])pass\.*$")  # Every page has such a token, and tests pass.
_BASE64 = pattern(r"[A-Za-z0-9+/]{24}")
_LOGIN = pattern(r"[\w.@-]{1,32}+[:/]")
# What makes the next line a name's value: a command that shows a file, or a part of a form.
_SHOWN = pattern(r"(?:(?:cat|echo|printenv|type|Get-Content) |form-data; name=)[^\n|>]{0,80}\Z")
_ESCAPE = pattern(r"(?<=\\)(?:u00\w\w|[nrtbf])|(?<=%)[0-9A-F]{2}|(?<=[\[;])\d{0,3}[mK](?=[A-Za-z-])")
_WORD_BEFORE = pattern(r"[A-Za-z]{2,16}[ /]\Z")
_LINE_END = pattern(rf"{BREAK}|\Z")
_OUTPUT_END = pattern(rf'{BREAK}|\Z|\\*+"')
_SETTING_END = pattern(rf'{BREAK}|\Z|\\*+"\}}|`')
_INDENTED = pattern(r"(?: |(?<!\d)\t|(?<!\d)\\t)\Z")
_ALTERNATIVE = pattern(rf"{QUOTE} (?:->|to|with|:) (?={QUOTE})")
_OPEN_ELEMENT = pattern(
    rf"([\w.-]{{1,{MAX_NAME}}}+)[^<>\n]{{0,400}}>(?:<!\[CDATA\[)?([a-z ]{{1,{MAX_PHRASE}}})\Z"
)
# A UUID, a GPG key's id, or words and a hash.
_KEY_OF_A_THING = Lazy(
    rf"{UUID}|^[0-9A-F]{{16}}(?:[0-9A-F]{{24}})?$|(?:(?<![^\W_])[A-Za-z][a-z]{{3,12}}(?![^\W_]).*){{2}}"
    r"|[a-z\d][-:][a-z]{3,12}[-:][0-9a-f]{16}"
)
# The start of the map that a bare `key` is in.
_OWNS_A_KEY = pattern(rf"(?i)(?:jwt|api|auth)(?:{QUOTE})?:(?: ?\{{|{BREAK})[^{{}}]*+\Z")
_PHRASE = pattern(rf"[a-z ]{{1,{MAX_PHRASE}}}+")


def values_at(text: bytes, at: int) -> Iterable[Found]:
    name = _NAME.match(text, at)
    claim, is_sure = at_most(text, at, name[0]) if name else (Claim.NONE, False)
    if claim and (tie := TIE.match(text, at)) and (found := tied(text, at, tie)):
        return found
    return (further(text, at) or near(text, at)) if is_sure else ()


def tied(text: bytes, at: int, tie: re.Match[bytes]) -> Iterable[Found]:
    start, name = name_at(text, at, tie.end("name"))
    claim = claim_of(name)
    if not claim or text.endswith(b"[REDACTED:", 0, start) or text.startswith(b":secret:", start - 1):
        return ()
    value = _value(text, tie)
    if (fewest := _fewest_words(name, tie)) and (phrase := _phrase_in(text, value, fewest)):
        return [(*phrase, "password")]
    place = _place(text, start, name, tie, value)
    if tie["below"] is not None and not (value.quoted or name[0] == "-"):
        is_shown = _SHOWN.search(text, max(0, start - 96), start) and _OUTPUT_END.match(text, value.end)
        claim, place = (claim, Place.NEARBY) if is_shown else _below(text, tie["below"], value, claim, place)
    if place is Place.NEARBY and tie["nearby"] is not None and not ends_in_stem(name):
        return ()
    values = _with_alternative(text, value)
    if (tie["wrapped"] or b"").startswith((b"[", b"(", b"{")) or re.search(rb"- |\[", tie["below"] or b""):
        values += _later_items(text, value)
    elif tie["assigned"] == b" = " and text.endswith(b", ", 0, start):  # user, password = "a", "x"
        values = _later_items(text, value)[-1:] or values
    if (tie["assigned"] or tie["field"]) and (span := _password_of_login(text, name, values[-1])):
        return [(*span, "password")]
    spans = filter(None, [credential_at(text, value, claim, place) for value in values])
    return [(*span, kind_of(claim)) for span in spans if not _is_identifier(text, start, name, span)]


def undecided_from(text: bytes, at: int) -> int:
    tie = TIE.match(text, at)
    if tie and claim_of(name := name_at(text, at, tie.end("name"))[1]):
        words = _fewest_words(name, tie) and _PHRASE.match(text, tie.end())
        if is_open(text, tie.end()) or (words and words.end() == len(text)):
            return tie.end()
    element = _OPEN_ELEMENT.match(text, at)
    return element.start(2) if element and claim_of(name_at(text, at, element.end(1))[1]) else len(text)


def at_most(text: bytes, at: int, rest: bytes) -> tuple[Claim, bool]:
    """Quickly, the most that the name around a stem can claim, and whether it may leave no doubt."""
    before = text[at - MAX_NAME if at > MAX_NAME else 0 : at]
    name = before[len(before.rstrip(_NAME_CHARACTERS)) :] + rest
    if len(name) == 3 and name.lower() == b"key" and not before[:-1].lower().endswith(_KEY_OWNERS):
        return Claim.KEY, False
    return _most_of(name)


@lru_cache(maxsize=4096)
def _most_of(spelled: bytes) -> tuple[Claim, bool]:
    name = spelled.decode().removesuffix(".txt")
    # Its start may be the end of an escape or a colour, and a lone word may have `API` before it.
    bare = re.sub(r"^(?:u00\w\w|[nrtbf]|[0-9A-F]{2}|\d{0,3}[mK])", "", name)
    names = {name, bare, *(f"api {word}" for word in (name, bare) if word.isalpha())}
    claim = max(map(claim_of, names))
    if claim is Claim.KEY and name.lower().endswith(_LOGINS):
        return Claim.PASSWORD, False
    return claim, claim >= Claim.SECRET and any(map(ends_in_stem, names)) and not _UNSURE.search(bare)


def further(text: bytes, at: int) -> list[Found]:
    tie = FURTHER.match(text, at)
    if not tie or ANOTHER_NAME.search(tie["code"]):
        return []
    claim = _sure_claim(text, at, tie.end("name"))
    values = _with_alternative(text, read_value(text, tie.end())) if claim else []
    spans = filter(None, [credential_at(text, value, claim, Place.NEARBY) for value in values])
    return [(*span, kind_of(claim)) for span in spans]


def _with_alternative(text: bytes, value: Value) -> list[Value]:
    """A plan or a sentence gives the new value after the old, and a condition gives two."""
    other = _ALTERNATIVE.match(text, value.end)
    return [value, read_value(text, other.end())] if other else [value]


def near(text: bytes, at: int) -> list[Found]:
    if not (name := _NAME.match(text, at)) or not has_digits_near(text, name.end()):
        return []
    claim = _sure_claim(text, at, name.end())
    span = claim and value_near(text, name.end(), claim)
    if span and name[0].endswith(b".txt") and text[span[0] - 1] not in b"\"'":
        return []  # After a file's name, a literal is written to it, and a bare word is its hash.
    return [(*span, kind_of(claim))] if span else []


def _sure_claim(text: bytes, at: int, end: int) -> Claim:
    """Where no syntax ties a value to it, a name must leave no doubt."""
    start, name = name_at(text, at, end)
    claim = claim_of(name := name.removesuffix(".txt"))
    is_sure = claim >= Claim.SECRET and ends_in_stem(name) and not text.endswith(b"[REDACTED:", 0, start)
    if not is_sure or _UNSURE.search(name):
        return Claim.NONE
    is_chance = len(words_of(name)[-1]) < 5 and _BASE64.match(text, at)  # Long base64 has any short stem.
    return Claim.NONE if is_chance or is_random(name) else claim


def _password_of_login(text: bytes, name: str, value: Value) -> tuple[int, int] | None:
    """`auth` may hold a password, alone or after its user. What is long and random is taken whole."""
    if not name.lower().endswith(_LOGINS) or is_credential_at(text, value, Claim.KEY, Place.NEARBY):
        return None
    user = _LOGIN.match(text, value.start, value.end)
    return credential_at(
        text, value._replace(start=user.end()) if user else value, Claim.PASSWORD, Place.NEARBY
    )


def _later_items(text: bytes, item: Value) -> list[Value]:
    items, limit = [], item.start + REACH // 2
    while item.end < limit and (separator := NEXT_ITEM.match(text, item.end)):
        item = read_value(text, separator.end())
        if text.startswith(b":", item.end):
            break
        items.append(item)
    return items


def kind_of(claim: Claim) -> str:
    return "password" if claim is Claim.PASSWORD else "credential"


def name_at(text: bytes, at: int, end: int) -> tuple[int, str]:
    """The start of the name around a stem, and the name. A lone word gets the one before it: `API key`."""
    before = text[max(0, at - MAX_NAME) : at]
    start = at - len(before) + len(before.rstrip(_NAME_CHARACTERS))
    if start < at and (escape := _ESCAPE.match(text, start)) and escape.end() <= at:
        start = escape.end()
    name = text[start:end]
    if name.isalpha() and (word := _WORD_BEFORE.search(text, max(0, start - 17), start)):
        escape = _ESCAPE.match(text, word.start())
        name = text[escape.end() if escape else word.start() : start - 1] + b" " + name
    return start, name.decode()


def _value(text: bytes, tie: re.Match[bytes]) -> Value:
    if tie["element"] is None:
        return read_value(text, tie.end())
    end = text.index(b"</", tie.end())
    return Value(tie.end(), end - 3 * text.endswith(b"]]>", 0, end), True)


def _place(text: bytes, start: int, name: str, tie: re.Match[bytes], value: Value) -> Place:
    assigned, is_flag = tie["assigned"], name.startswith("-")
    if tie["wrapped"] or (tie["argument"] is not None and not is_flag and not name.startswith("set")):
        return Place.NEARBY
    if assigned is None and not is_flag and tie["field"] is None and tie["element"] is None:
        alone = tie["nearby"] is not None and not tie["nearby"].strip() and not tie["close"]
        # `password x` as a line of its own is a setting, and `PASSWORD 'x'` is one anywhere.
        is_setting = alone and (value.quoted or (" " not in name and _SETTING_END.match(text, value.end)))
        if not is_setting and tie["below"] is None:
            return Place.NEARBY
    ends_call = text[value.end + value.quoted : value.end + value.quoted + 1] in (b",", b")")
    if assigned == b"=" and (name.isupper() or is_flag) and not ends_call:
        return Place.VARIABLE
    if value.quoted or (assigned == b"=" and text[start - 1 : start] in (b";", b"&", b"?")):
        return Place.QUOTED
    # Code that copies a variable is indented, and a line of INI is not.
    is_ini = assigned == b" = " and "." not in name and not _INDENTED.search(text, max(0, start - 2), start)
    is_line = (is_ini or assigned in (b"=", b": ")) and " " not in name and _LINE_END.match(text, value.end)
    return Place.LINE if is_line else Place.BARE


def _below(text: bytes, tie: bytes, value: Value, claim: Claim, place: Place) -> tuple[Claim, Place]:
    """Unless a block was announced, the next line is more often the first of a nested one."""
    if re.match(rb"[^\n\\]*[|><]", tie):
        return claim, place
    if text[value.end : value.end + 1] in (b":", b"(") or not tie.strip().startswith((b":", b"=", b"is")):
        return Claim.NONE, place
    return (claim, Place.NEARBY) if _LINE_END.match(text, value.end) else (Claim.KEY, place)


def _is_identifier(text: bytes, start: int, name: str, span: tuple[int, int]) -> bool:
    """Outside a query, what is only called `key` may identify a row, a cache or a signer."""
    is_bare = re.search(r"(?i)(?:^|[ .]|primary_?)key$", name) and claim_of(name) is Claim.KEY
    if not is_bare or text[start - 1 : start] in (b"&", b"?") or span[1] - span[0] > JUDGED_LENGTH:
        return False
    value = text[span[0] : span[1]].decode(errors="replace")
    if "+" in value or value.endswith("=") or _OWNS_A_KEY.search(text, max(0, start - 160), start):
        return False
    return bool(_KEY_OF_A_THING.search(value)) or b"cache" in text[max(0, start - 24) : start].lower()


def _fewest_words(name: str, tie: re.Match[bytes]) -> int:
    """How many plain words make a credential under this name, or 0 if none do."""
    if name.lower().endswith(("phrase", "mnemonic")):
        return 3
    return (
        4
        if tie["assigned"] and " " not in name and name.lower().endswith(("password", "_pass", "secret"))
        else 0
    )


def _phrase_in(text: bytes, value: Value, fewest: int) -> tuple[int, int] | None:
    words = _PHRASE.match(text, value.start)
    if not words or not (words.end() == value.end if value.quoted else _LINE_END.match(text, words.end())):
        return None
    return words.span() if " " in (phrase := words[0].decode()) and is_phrase(phrase, fewest) else None
