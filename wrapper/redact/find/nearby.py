"""A value within a few lines of a secret name, in whatever layout.

This is the evidence in a failed assertion, a validation error, a traceback, a shell trace or a debug page.
Only a value that looks the part counts, and none that its own surroundings call something else.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator

from wrapper.redact.find.candidates import Candidate
from wrapper.redact.find.mentions import Mention
from wrapper.redact.find.public_values import is_public, label_before
from wrapper.redact.find.setting import is_in_a_report, is_in_source
from wrapper.redact.find.values import Value, line_end, line_start
from wrapper.redact.judge import JUDGED_LENGTH, Certainty, Look, look_of
from wrapper.redact.judge.chosen_words import is_of_chosen_words
from wrapper.redact.judge.randomness import has_drawn_marks
from wrapper.redact.names import Claim, claim_of, ends_in_stem, word_set, words_of
from wrapper.redact.patterns import pattern
from wrapper.redact.rules import code_words

CLOSE_LINES = 2
NEAR_LINES = 7
# A failed test or a traceback can show a value this far from its name. It then stands in quotes.
REPORT_LINES = 25
BYTES_PER_LINE = 100  # What a line counts as, in text whose lines are long.

# Unlike a name, or long enough for a passphrase.
_WORTH_JUDGING = r"(?:[\d!@#&$]|-[a-z]{3,}-|[a-z][A-Z][a-z]?[A-Z]|[A-Za-z_.]{14})"
_TIME = r"\[?\d[\d:.,/TZ+-]++\]?\s"  # Each line of a log has one.
# All that is between two quotes, or else a word.
_VALUE = pattern(
    rf"""
      (?<=["'`>]) (?=[^\s"'`<]{{0,64}}?{_WORTH_JUDGING})
      (?P<quoted>[^\s"'`<]{{8,{JUDGED_LENGTH}}}+) (?=["'`<])
    | (?<![^\s"'`<>]) (?=[^\s"'`<>]{{8}}) (?!{_TIME}) (?=[^\s"'`<>]{{0,{JUDGED_LENGTH}}}?{_WORTH_JUDGING})
      [^\s"'`<>]++
    """,
    re.VERBOSE,
)
_SUSPECT_LOOKS = (Look.GENERATED, Look.HEX, Look.EVIDENT_PASSWORD, Look.WEAK_PASSWORD)
_PIECE = pattern(r"(?:[\w!@#$%^*+/.~-]|[&?](?!\w+=)){8,}+(?:={1,2}(?!\w))?")
_ASSIGNMENT = pattern(r"[A-Za-z_]{4,}=")
_SEVERAL_WORDS = pattern(r"[a-z]{3}[=:(\[]|[,;|]|^[(\[{]|\w=\w{12}")
# The weak passwords that few names resemble: long words and a number, or a word and a mark.
_CHOSEN = pattern(r"(?:[a-z]{8,}|[a-z]{3,}(?:[_-][a-z]{3,}){1,2}[_-]?)\d{2,4}|[a-z]{3,}[!@#$]\d{2,4}")
_ONLY_WORDS = pattern(r"(?!.*[a-z][A-Z][a-z]?[A-Z])[A-Za-z_.]+")
_SLUG = pattern(r"[a-z\d]+(?:[_-][a-z\d]+)+")
_NUMBERED_ONCE = pattern(r"[A-Za-z_]+\d")
# As in `encodebase64`.
_SIZED = pattern(r"[a-z]_?(?:16|32|64|128|256|512)\Z")
_HASH_WORD = pattern(r"(?i)hash|digest|checksum|md5|\bsha-?\d")
_FAILURE = pattern(
    r"\n(?:E   |\s*(?:Received|actual ?|got): |\s*\+ actual|[\w.]+(?:Error|Exception|\.Invalid\w+): )"
)
_END_OF_A_STATEMENT = pattern(r"(?:[;})]|\) \{)\n")
_LONG_LINE = 500
# An id that is labelled within this distance is known for one.
_ID_REACH = 1 << 12
# A call, an index or a declaration, but not the type that a database's log puts after a value.
_IS_CALLED = pattern(r"\[|\((?![A-Z][a-z]+\))| := ")
_VAGUE_WORDS = word_set(
    "actual arg args argument body candidate com content current data default error exception expected given "
    "got header input item message msg new old original output param parameter plain provided raw received "
    "result left right stdout str string text val value values"
)
# The name is among the columns that a query asks for, and the UUID is its parameter.
_LOOKUP_BY_ID = pattern(r"""(?i) from \S+\s+where \S*id["`]? ?= ?[?$%:]""")
_GIT_HASH = pattern(r"[0-9a-f]{40}|[0-9a-f]{7,19}")
_OF_GIT = pattern(r"\bgit |[Cc]ommit|\bHEAD\b|\[ahead|\b(?:fix|feat\w*|refs)\b")
_WORDS_AND_A_NUMBER = pattern(r"[A-Za-z_.-]+\d+[A-Za-z_.-]*")
_PLAIN_WORD = re.compile(r"(?:\w+[ .])?(?:[Tt]oken|[Ss]ecret|[Cc]redential)s?\.?")


def nearby_values(text: bytes, mentions: Iterable[Mention], taken: Container[int]) -> Iterator[Candidate]:
    """`taken` has the starts of the values that are masked already."""
    by_kind = defaultdict(list)
    for mention in mentions:
        if mention.claim_nearby:
            by_kind[mention.claim_nearby, _is_a_plain_word(mention.name)].append(mention)
    for (claim, _), alike in by_kind.items():
        for value in _values_around(text, alike):
            if value.start in taken:
                continue
            certainty = _certainty(text, value, _nearest(alike, value))
            if certainty is not None:
                yield Candidate(value.start, value.end, max(Claim.SECRET, claim), certainty)


def _values_around(text: bytes, mentions: list[Mention]) -> Iterator[Value]:
    """Nothing is read twice."""
    read_to = 0
    for mention in mentions:
        start, end = _lines_around(text, mention, _reach_of(text, mention))
        if end > read_to:
            yield from _values_between(text, max(start, read_to), end)
            read_to = end


def _nearest(mentions: list[Mention], value: Value) -> Mention:
    following = bisect_left(mentions, (value.start,))
    neighbours = mentions[max(0, following - 1) : following + 1]
    return min(neighbours, key=lambda mention: abs(mention.start - value.start))


def _is_a_plain_word(name: str) -> bool:
    """A name in code is written for a reason. The same word in a sentence may be about anything."""
    return _PLAIN_WORD.fullmatch(name) is not None


def _reach_of(text: bytes, mention: Mention) -> int:
    """In lines."""
    if mention.claim_nearby is Claim.KEY:
        return CLOSE_LINES
    has_failed = _FAILURE.search(text, mention.start, mention.end + REPORT_LINES * BYTES_PER_LINE)
    return REPORT_LINES if has_failed else NEAR_LINES


def _values_between(text: bytes, start: int, end: int) -> Iterator[Value]:
    """Those that start there. The last may end later."""
    for match in _VALUE.finditer(text, start, end + JUDGED_LENGTH):
        if match.start() >= end:
            return
        yield from _pieces(text, match)


def _lines_around(text: bytes, mention: Mention, count: int) -> tuple[int, int]:
    """`count` lines after it, and no more than NEAR_LINES before."""
    above = min(count, NEAR_LINES)
    before = text[max(0, mention.start - above * BYTES_PER_LINE) : mention.start].rsplit(b"\n", above + 1)
    # In one very long line, neighbouring names get the same limit, so that they share one search.
    limit = (mention.end // BYTES_PER_LINE + count + 1) * BYTES_PER_LINE
    after = text[mention.end : limit].split(b"\n", count + 1)
    start = mention.start - len(b"\n".join(before[-above - 1 :]))
    return start, mention.end + len(b"\n".join(after[: count + 1]))


def _pieces(text: bytes, value: re.Match[bytes]) -> Iterator[Value]:
    """`user=anna,pw=x` is several words, unless its marks are those of one drawn password."""
    is_quoted = value["quoted"] is not None
    is_one_word = is_quoted and not _SEVERAL_WORDS.search(value[0])
    is_assignment = _ASSIGNMENT.match(value[0])
    if is_assignment or not (is_one_word or has_drawn_marks(value[0].decode(errors="replace"))):
        for piece in _PIECE.finditer(text, *value.span()):
            word = piece[0].rstrip(b".?")
            if text[piece.start() - 1] == ord(":"):
                word = re.sub(rb"@[a-z][a-z.-]+\Z", b"", word)  # as in `user:password@host`
            yield Value(piece.start(), piece.start() + len(word), is_quoted=False)
    else:
        yield Value(*value.span(), is_quoted)


def _certainty(text: bytes, value: Value, mention: Mention) -> Certainty | None:
    """None for a value that the name is not about."""
    word = text[value.start : min(value.end, value.start + JUDGED_LENGTH)]
    is_source = is_in_source(text, value.start)
    if value.start <= mention.start < value.end or (is_source and not value.is_quoted):
        return None
    if _ONLY_WORDS.fullmatch(word) and (is_source or mention.claim_nearby is Claim.KEY):
        return None
    if is_public(text, value.start, value.end):
        return None
    look = look_of(word.decode(errors="replace"))
    if look not in _SUSPECT_LOOKS or _is_something_else(text, value, look, mention):
        return None
    is_any_key = mention.claim_nearby is Claim.KEY and mention.name.lower().endswith("key")
    if is_any_key and not _is_a_printed_key(text, value, mention):
        return None
    if is_source and not _is_a_literal_of(text, value, look, mention):
        return None
    if not value.is_quoted and _is_too_loose_without_quotes(text, value, look, mention):
        return None
    is_weak = (
        look is Look.WEAK_PASSWORD and mention.claim_nearby is Claim.PASSWORD and not _SIZED.search(word)
    )
    if is_weak and (_CHOSEN.fullmatch(word) or _is_printed_as_a_string(text, value)):
        return Certainty.LIKELY
    return Certainty.NEARBY


def _is_a_printed_key(text: bytes, value: Value, mention: Mention) -> bool:
    """Code has keys of many kinds. One that a program reports, or a variable holds, is more often secret."""
    if mention.name.isupper():
        return not is_in_source(text, value.start)
    return is_in_a_report(text, value.start)


def _is_printed_as_a_string(text: bytes, value: Value) -> bool:
    """With no label of its own, and not in a source map, whose one line has every name in quotes."""
    is_in_a_map = b"\n" not in text[max(0, value.start - _LONG_LINE) : value.start + _LONG_LINE]
    is_set_apart = value.is_quoted or _borders(text, value) in (b"\n\n", b"<>", b"[]")
    if not is_set_apart or is_in_a_map:
        return False
    if _NUMBERED_ONCE.fullmatch(text, value.start, value.end) and not is_in_a_report(text, value.start):
        return False
    return not is_in_source(text, value.start) and not _has_its_own_name(text, value.start)


def _borders(text: bytes, value: Value) -> bytes:
    return text[value.start - 1 : value.start] + text[value.end : value.end + 1]


def _is_a_literal_of(text: bytes, value: Value, look: Look, mention: Mention) -> bool:
    """In source code, a secret is a string in one statement with its name."""
    first, last = sorted([value.start, mention.start])
    if _END_OF_A_STATEMENT.search(text, first, last):
        return False
    distance = _lines_between(text, value.start, mention)
    if look is Look.HEX:  # What `get_secret` is given is an id.
        return distance == 0 and not text.startswith(b"(", mention.end)
    if _SLUG.fullmatch(text, value.start, value.end):
        return distance == 0 and not _has_its_own_name(text, value.start)
    return distance <= CLOSE_LINES


def _is_something_else(text: bytes, value: Value, look: Look, mention: Mention) -> bool:
    if look in (Look.HEX, Look.GENERATED) and _follows_talk_of_hashes(text, value.start, mention):
        return True
    if look is not Look.HEX:
        return _is_declared(text, value)
    # `send_password_reset` is about a password, but holds none.
    is_a_topic = mention.name.islower() and mention.name[0] != "-" and not ends_in_stem(mention.name)
    if is_a_topic and not is_in_a_report(text, value.start):
        return True
    if _LOOKUP_BY_ID.search(text, mention.end, value.start) and text[value.start + 8] == ord("-"):
        return True
    if _has_its_own_name(text, value.start) or _is_a_fixture(text, value, mention):
        return True
    return _is_public_elsewhere(text, value.start, value.end)


def _is_declared(text: bytes, value: Value) -> bool:
    """A word that is assigned to or called is a name, wherever else it stands. So is a field's name."""
    word = text[value.start : value.end]
    if text.startswith((b'": ', b"': "), value.end) and _ONLY_WORDS.fullmatch(word):
        return True
    around = text[max(0, value.start - _ID_REACH) : value.end + _ID_REACH]
    return (
        not value.is_quoted
        and word.isalnum()
        and any(word + sign in around for sign in (b" = ", b" := ", b"()"))
    )


def _is_a_fixture(text: bytes, value: Value, mention: Mention) -> bool:
    """Source code is full of ids. A secret in it stands in one statement with its name."""
    if _lines_between(text, value.start, mention) == 0 or not value.is_quoted:
        return False
    if not text.startswith((b" ", b"\t"), line_start(text, value.start, 2 * BYTES_PER_LINE)):
        return False
    first, last = sorted([value.start, mention.start])
    return bool(_END_OF_A_STATEMENT.search(text, first, last)) and not is_in_a_report(text, value.start)


def _is_too_loose_without_quotes(text: bytes, value: Value, look: Look, mention: Mention) -> bool:
    start, end, _ = value
    distance = _lines_between(text, start, mention)
    opens_a_quote = text[start - 1] in b"\"'"
    if distance > NEAR_LINES and not opens_a_quote:
        return True
    if (mention.claim_nearby is Claim.KEY and not mention.name.isupper()) or _IS_CALLED.match(text, end):
        return True
    is_plain = _is_a_plain_word(mention.name)
    if look is Look.HEX:
        return _reads_as_an_id(text, start, end) or (is_plain and distance > CLOSE_LINES)
    if _ONLY_WORDS.fullmatch(text, start, end):  # Any long word of another language would pass.
        return _borders(text, value) != b"\n\n" and not is_in_a_report(text, start)
    # In a sentence, words and a number are more often a user or a product.
    if _WORDS_AND_A_NUMBER.fullmatch(text, start, end):
        is_telling = distance == 0 and is_of_chosen_words(text[start:end].decode())
        return (is_plain and not is_telling) or _is_in_a_sentence(text, start, end)
    return False


def _has_its_own_name(text: bytes, start: int) -> bool:
    """`TENANT_ROOT = ` says what a value is, where `input_value=` and `got:` do not."""
    if text.startswith(b"0x", start):
        return True
    words = words_of(label_before(text, start).decode())
    is_a_field = text.endswith((b'": "', b'":"'), 0, start) and code_words().issuperset(words)
    is_telling = len(words) > 1 or (is_a_field and len(words) == 1)
    return is_telling and _VAGUE_WORDS.isdisjoint(words) and not any(map(claim_of, words))


def _is_public_elsewhere(text: bytes, start: int, end: int) -> bool:
    """An id is often labelled once, and then repeated bare."""
    value = text[start:end]
    floor = max(0, start - _ID_REACH)
    places = (
        text.find(value, floor, start),
        text.rfind(value, floor, start),
        text.find(value, end, end + _ID_REACH),
    )
    return any(at >= 0 and is_public(text, at, at + len(value)) for at in places)


def _is_in_a_sentence(text: bytes, start: int, end: int) -> bool:
    before = text[max(0, start - 12) : start]
    if re.search(rb"\b(?:for|by|in|of|on|see|from|user) \Z", before):
        return True
    follows_a_word = re.search(rb"(?<!use)(?<!uses)(?<=[a-z]) \Z", before)
    return bool(follows_a_word and re.match(rb" [a-z]+ ", text[end : end + 16]))


def _follows_talk_of_hashes(text: bytes, at: int, mention: Mention) -> bool:
    """The nearer word says what the value is."""
    since = mention.end if mention.end < at else 0
    is_keyed = "hmac" in mention.name.lower()
    return not is_keyed and _HASH_WORD.search(text, max(since, at - 60), at) is not None


def _lines_between(text: bytes, at: int, mention: Mention) -> int:
    return text.count(b"\n", min(at, mention.start), max(at, mention.start))


def _reads_as_an_id(text: bytes, start: int, end: int) -> bool:
    before = text[line_start(text, start, 80) : start]
    after = text[end : line_end(text, end, 80)]
    if before.endswith(b" ") and re.search(rb"\b(?:user|project|client|as) \Z", before[-9:]):
        return True
    if b"cache" in before.lower():
        return True
    # git, docker and sha256sum start a line with a hash, and then say what it is of.
    if re.fullmatch(rb"[ *|\\/-]*", before) and re.match(rb"[ \t]+\S", after):
        return True
    around = text[max(0, start - 160) : end + 80]
    if b"dgst " in around or re.search(rb"sum (?<=\dsum )", around):
        return True
    return bool(_GIT_HASH.fullmatch(text, start, end) and _OF_GIT.search(around))
