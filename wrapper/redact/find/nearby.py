"""A value within a few lines of a secret name, in whatever layout.

This is the evidence in a failed assertion, a validation error, a traceback, a shell trace or a debug page.
Only a value that looks the part counts, and none that its own surroundings call something else.
"""

import re
from collections.abc import Iterable, Iterator

from wrapper.redact.find.candidates import Candidate
from wrapper.redact.find.mentions import Mention
from wrapper.redact.find.public_values import is_public, label_before
from wrapper.redact.find.values import Value, line_end, line_start
from wrapper.redact.judge import JUDGED_LENGTH, Certainty, Look, has_drawn_marks, look_of
from wrapper.redact.names import Claim, claim_of, word_set, words_of
from wrapper.redact.patterns import pattern

CLOSE_LINES = 2
NEAR_LINES = 7
# A failed test or a traceback can show a value this far from its name. It then stands in quotes.
REPORT_LINES = 25
BYTES_PER_LINE = 100  # What a line counts as, in text whose lines are long.

_UNLIKE_A_NAME = r"(?:[\d!@]|-[a-z]{3,}-|[a-z][A-Z][a-z]?[A-Z])"
# All that is between two quotes, or else a word.
_VALUE = pattern(
    rf"""
      (?<=["'`>]) (?=[^\s"'`<]{{0,64}}?{_UNLIKE_A_NAME})
      (?P<quoted>[^\s"'`<]{{8,{JUDGED_LENGTH}}}+) (?=["'`<])
    | (?<![^\s"'`<>]) (?=[^\s"'`<>]{{8}}) (?=[^\s"'`<>]{{0,{JUDGED_LENGTH}}}?{_UNLIKE_A_NAME}) [^\s"'`<>]++
    """,
    re.VERBOSE,
)
_PIECE = pattern(r"(?:[\w!@#$%^*+/.~-]|[&?](?!\w+=)){8,}+(?:={1,2}(?!\w))?")
_SEVERAL_WORDS = pattern(r"[a-z]{3}[=:(\[]|[,;|]|^[(\[{]|\w=\w{12}")
# The weak passwords that few names resemble: long words and a number, a word and a mark, or many words.
_CHOSEN = pattern(
    r"(?:[a-z]{8,}|[a-z]{3,}(?:[_-][a-z]{3,}){1,2}[_-]?)\d{2,4}|[a-z]{3,}[!@#$]\d{2,4}|[a-z]{3,}(?:-[a-z]{3,}){3,}"
)
# In quotes, less will do: one short word, marks among letters of both cases, or digits for letters.
_CHOSEN_IF_QUOTED = pattern(
    r"[a-z]{4,}\d{2,4}|[A-Za-z][a-z]{6,}\d|(?=.*[a-z])(?=.*[A-Z\d])[A-Za-z][^\\\[\]|]*[!@#$][^\\\[\]|]*(?<!\$)"
    r"|(?:[a-z_-]*[a-z][013457]){2}[a-z][a-z\d_-]*|[a-z]{3,}(?:-[a-z]{3,}){2}"
)
_HASH_WORD = pattern(r"(?i)hash|digest|checksum|\bsha-?\d")
_REPORT = pattern(r"\n(?:E   |\s*(?:Received|actual ?|got): |[\w.]+(?:Error|Exception|\.Invalid\w+): )")
# A call or an index, but not the type that a database's log puts after a value.
_IS_CALLED = pattern(r"\[|\((?![A-Z][a-z]+\))")
_VAGUE_WORDS = word_set(
    "actual arg args argument body candidate com content current data default error exception expected given "
    "got header input item message new old original output param parameter plain provided raw received "
    "result str string text val value values"
)
_GIT_HASH = pattern(r"[0-9a-f]{40}|[0-9a-f]{7,19}")
# A name in code is written for a reason. The same word in a sentence may be about anything.
_PLAIN_WORD = re.compile(r"(?:\w+[ .])?(?:[Tt]oken|[Ss]ecret|[Cc]redential)s?\.?")


def nearby_values(text: bytes, mentions: Iterable[Mention]) -> Iterator[Candidate]:
    # For each kind of window, how far it has been read. Nothing is read twice for one kind.
    read_to: dict[tuple[Claim, bool], int] = {}
    for mention in mentions:
        if not mention.claim_nearby:
            continue
        is_plain = _PLAIN_WORD.fullmatch(mention.name) is not None
        kind = mention.claim_nearby, is_plain
        if mention.claim_nearby is Claim.KEY:
            lines = CLOSE_LINES
        elif is_plain or not _REPORT.search(text, mention.start, mention.end + REPORT_LINES * BYTES_PER_LINE):
            lines = NEAR_LINES
        else:
            lines = REPORT_LINES
        start, end = _lines_around(text, mention, lines)
        start = max(start, read_to.get(kind, 0))
        read_to[kind] = max(start, end)
        for value in _VALUE.finditer(text, start, end + JUDGED_LENGTH):
            if value.start() >= end:
                break
            for piece in _pieces(text, value):
                certainty = _certainty(text, piece, mention, is_plain=is_plain)
                if certainty is not None and not is_public(text, piece.start, piece.end):
                    yield Candidate(
                        piece.start, piece.end, max(Claim.SECRET, mention.claim_nearby), certainty
                    )


def _lines_around(text: bytes, mention: Mention, count: int) -> tuple[int, int]:
    """`count` lines after it, and no more than NEAR_LINES before."""
    above = min(count, NEAR_LINES)
    before = text[max(0, mention.start - above * BYTES_PER_LINE) : mention.start].rsplit(b"\n", above + 1)
    after = text[mention.end : mention.end + count * BYTES_PER_LINE].split(b"\n", count + 1)
    start = mention.start - len(b"\n".join(before[-above - 1 :]))
    return start, mention.end + len(b"\n".join(after[: count + 1]))


def _pieces(text: bytes, value: re.Match[bytes]) -> Iterator[Value]:
    """`user=anna,pw=x` is several words, unless its marks are those of one drawn password."""
    is_quoted = value["quoted"] is not None
    is_one_word = is_quoted and not _SEVERAL_WORDS.search(value[0])
    is_assignment = re.match(rb"[A-Za-z_]{4,}=", value[0])
    if is_assignment or not (is_one_word or has_drawn_marks(value[0].decode(errors="replace"))):
        for piece in _PIECE.finditer(text, *value.span()):
            word = piece[0].rstrip(b".?")
            if text[piece.start() - 1] == ord(":"):
                word = re.sub(rb"@[a-z][a-z.-]+\Z", b"", word)  # as in `user:password@host`
            yield Value(piece.start(), piece.start() + len(word), is_quoted=False)
    else:
        yield Value(*value.span(), is_quoted)


def _certainty(text: bytes, piece: Value, mention: Mention, *, is_plain: bool) -> Certainty | None:
    start, end, is_quoted = piece
    value = text[start : min(end, start + JUDGED_LENGTH)]
    look = look_of(value.decode(errors="replace"))
    if look in (Look.HARMLESS, Look.NAME) or start <= mention.start < end:
        return None
    if look is Look.HEX and (_has_its_own_name(text, start) or _is_public_elsewhere(text, start, end)):
        return None
    if look in (Look.HEX, Look.GENERATED) and _follows_talk_of_hashes(text, start, mention):
        return None
    is_weak = look is Look.WEAK_PASSWORD and mention.claim_nearby is Claim.PASSWORD
    if is_quoted:
        is_chosen = is_weak and (_CHOSEN.fullmatch(value) or _CHOSEN_IF_QUOTED.fullmatch(value))
        return Certainty.LIKELY if is_chosen else Certainty.NEARBY

    if _lines_between(text, start, mention) > NEAR_LINES and text[start - 1] not in b"\"'":
        return None
    if mention.claim_nearby is Claim.KEY or _IS_CALLED.match(text, end):
        return None
    if look is Look.HEX and (
        _reads_as_an_id(text, start, end) or (is_plain and _lines_between(text, start, mention) > CLOSE_LINES)
    ):
        return None
    # In a sentence, words and a number are more often a user or a product.
    if (is_plain or _is_in_a_sentence(text, start, end)) and re.fullmatch(
        rb"[A-Za-z_.-]+\d+[A-Za-z_.-]*", value
    ):
        return None
    return Certainty.LIKELY if is_weak and _CHOSEN.fullmatch(value) else Certainty.NEARBY


def _has_its_own_name(text: bytes, start: int) -> bool:
    """`TENANT_ROOT = ` says what a value is, where `input_value=` and `got:` do not."""
    if text.startswith(b"0x", start):
        return True
    words = words_of(label_before(text, start).decode())
    return len(words) > 1 and _VAGUE_WORDS.isdisjoint(words) and not any(map(claim_of, words))


def _is_public_elsewhere(text: bytes, start: int, end: int) -> bool:
    """An id is often labelled once, and then repeated bare."""
    value = text[start:end]
    before = text.rfind(value, max(0, start - NEAR_LINES * BYTES_PER_LINE), start)
    return before >= 0 and is_public(text, before, before + len(value))


def _is_in_a_sentence(text: bytes, start: int, end: int) -> bool:
    before = text[max(0, start - 12) : start]
    if re.search(rb"\b(?:for|by|in|of|on|see|from) \Z", before):
        return True
    return bool(
        re.search(rb"(?<!use)(?<!uses)(?<=[a-z]) \Z", before) and re.match(rb" [a-z]+ ", text[end : end + 16])
    )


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
    if re.search(rb"\b(?:user|project|client|as) \Z", before):
        return True
    # git, docker and sha256sum start a line with a hash, and then say what it is of.
    if re.fullmatch(rb"[ *|\\/-]*", before) and re.match(rb"[ \t]+\S", after):
        return True
    around = text[max(0, start - 160) : end + 80]
    if re.search(rb"\dsum |dgst ", around):
        return True
    is_as_gits = _GIT_HASH.fullmatch(text, start, end) is not None
    return is_as_gits and bool(
        re.search(rb"\bgit |[Cc]ommit|\bHEAD\b|\[ahead|\b(?:fix|feat\w*|refs)\b", around)
    )
