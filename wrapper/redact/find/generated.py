"""A word that was plainly drawn by chance, wherever it stands.

Such words are rare in ordinary work. Most of them are ids, hashes or encoded data, and show it.
"""

import re
import string
from collections.abc import Iterable, Iterator

from wrapper.redact.base64_text import decoded
from wrapper.redact.find.candidates import Evidence, Span
from wrapper.redact.find.public_values import is_public
from wrapper.redact.find.setting import is_in_source
from wrapper.redact.find.values import line_start
from wrapper.redact.judge import Look, look_of
from wrapper.redact.judge.randomness import (
    CLEARLY_DRAWN,
    MIN_GENERATED,
    has_both_cases,
    is_plainly_drawn,
    randomness,
)
from wrapper.redact.patterns import Lazy, pattern

LABEL = "random"
MAX_LENGTH = 100  # A longer word is data. 64 random bytes take 88 characters.
MIN_RANDOMNESS = 3

# For the scanner: a word in which both cases and a digit meet, or whose case keeps changing.
# It ends one character after the word.
ANCHOR = (
    r"(?:[a-z][A-Z]+\d|[A-Z][a-z]+\d|\d[a-z]+[A-Z]|\d[A-Z]+[a-z]|[A-Z]\d+[a-z]|[a-z]\d+[A-Z]"
    r"|[A-Z][a-z]{1,2}[A-Z]+[a-z]{1,2}[A-Z]|[a-z][A-Z]{2,}[a-z]+[A-Z]{2})[\w+/-]*[^\w+/-]"
)

_WORD_CHARACTERS = (string.ascii_letters + string.digits + "_+/-").encode()
_ID_PREFIXES = (
    # Models' APIs.
    "toolu srvtoolu mcptoolu tooluse msg msgbatch req call resp run step thread asst file batch vs fc rs "
    "chatcmpl cmpl ftjob gen org proj user usr sess session ses conv container agent task env prt wrkspc "
    # Stripe.
    "acct ba card ch cs cus evt ii in pi plan pm po price prod py seti si src sub tr txn we pk "
    # Others, and plain words for things.
    "dpl prj team app id job ord order inv cust item trace span event node doc tmp sha1 sha256 sha384 sha512"
)
_STARTS_AS_AN_ID = pattern(
    rf"""
      (?:^|[/_-]) (?:{"|".join(_ID_PREFIXES.split())}) [_-]
    | ^[A-Z]{{1,6}}_[kl][A-Za-z]                             # GitHub's node ids.
    | ^(?:_*Z[NSTL\d]|_R[NI][a-zA-Z])\w*\d[a-z_]{{3}}        # A symbol of C++ or Rust.
    | ^(?:Qm\w{{44}}$|U2FsdGVkX1|MII|AAAA|iVBOR|R0lGOD|H4sI|eA[EFG]|eJ[w-z]|eyJ)   # Fixed starts of formats.
    """,
    re.VERBOSE,
)
# The rest of a URL's escape, a flag that its value is glued to, or Markdown's emphasis.
_NOT_OF_THE_WORD = pattern(r"(?<=%)[0-9A-F]{2}|(?<= )-p|(?<=\s)_+(?!R[NI]|Z[NT])")
_CALL_ABOUT_AN_ID = pattern(r"(?:[Ss]ha\d|SHA\d|md5|MD5|nanoid|ksuid|websocket_accept)[\w.]*+\(")
_END_OF_A_VALUE = pattern(r"""["'`](?! ?[+\\]\n)|[\s&;]""")
_WORD_BEFORE = pattern(r"[a-z]{2}:? \Z")
# Base64, or 32 bytes as a URL spells them. In source code that is a digest or a sample, unless it has a name.
_AS_TEST_DATA = pattern(r"[\w-]*+(?:[+/]|=(?!\w))|[\w-]{43}(?![\w-])")
_DIGIT = pattern(r"\d")
_RUN_IN_ONE_CASE = Lazy(r"[a-z0-9]{20}|[0-9a-f]{12}|[0-9A-F]{12}|\d{10}")
_PATH = pattern(r"(?:^|/)[a-z][a-z_-]{2,}\d?/|/[a-z_-]{4,}$|^/+[A-Z]?[a-z]+/")
# A password generator may also draw marks.
_MARKS = b"!@#$%^&*~?."
_ODD_MARKS = pattern(r"\w[!#^*~]+\w|\w[@$%&]+\w.*[!@#$%^&*]")
_URL_OR_VARIABLE = pattern(r"%\d\w|//|^\$")
_REST_WITH_MARKS = pattern(r"[\w!@#$%^&*~?.+/-]{0,64}+")


def generated_words(text: bytes, anchor_ends: Iterable[int]) -> Iterator[Span]:
    for anchor_end in anchor_ends:
        end = anchor_end - 1
        before = text[max(0, end - MAX_LENGTH - 1) : end]
        start = end - len(before) + len(before.rstrip(_WORD_CHARACTERS))
        lead = _NOT_OF_THE_WORD.match(text, start)
        start = lead.end() if lead else start
        start, end = _with_its_marks(text, start, end)
        word = text[start:end]
        if not MIN_GENERATED <= len(word) <= MAX_LENGTH or _STARTS_AS_AN_ID.search(word):
            continue
        if is_generated(word) and not _is_something_else(text, start, end):
            padding = re.match(rb"={0,2}(?![\w\"']\w)", text[end : end + 4])
            yield Span(start, end + (padding.end() if padding else 0), LABEL, Evidence.RANDOM)


def not_masked_yet(text: bytes, anchor_ends: list[int], spans: list[Span]) -> list[int]:
    """Most generated words in a log have a secret name, and need not be judged again."""
    whole_words = (span for span in spans if text[span.start - 1] not in _WORD_CHARACTERS)
    masked = {span.end + 1 for span in whole_words if span.end - span.start >= MIN_GENERATED}
    return [end for end in anchor_ends if end not in masked]


def may_be_generated(rendered: bytes, anchor_end: int) -> bool:
    """In a rendered event, where an escape can add to the word's start or cut it."""
    before = rendered[max(0, anchor_end - MAX_LENGTH - 9) : anchor_end - 1]
    outside = before.rstrip(_WORD_CHARACTERS)
    length = len(before) - len(outside)
    if length >= MIN_GENERATED:
        return length <= MAX_LENGTH + 6
    borders = outside[-1:] + rendered[anchor_end - 1 : anchor_end]
    return len(borders.translate(None, b"!@#$%^&*~")) < len(borders) or rendered.startswith(
        b"\\\\", anchor_end - 1
    )


def is_generated(word: bytes) -> bool:
    spelled = word.decode()
    if spelled.startswith("---"):  # The boundary between the parts of a message.
        return False
    if not has_both_cases(spelled) or list(word[:12]) == sorted(word[:12]):  # An alphabet.
        return False
    longest = max(spelled.replace("_", "-").split("-"), key=len)
    if len(longest) >= MIN_GENERATED and not (longest.islower() or longest.isupper()):
        spelled = longest  # Without any prefix that says whose it is.
    # A long run in one case, with a few other letters, is an id.
    if _RUN_IN_ONE_CASE.search(spelled):
        return False
    if _DIGIT.search(word):
        is_random = is_plainly_drawn(spelled) or randomness(spelled) >= MIN_RANDOMNESS
    else:
        is_random = randomness(spelled) >= CLEARLY_DRAWN
    return is_random and look_of(spelled) is Look.GENERATED


def _with_its_marks(text: bytes, start: int, end: int) -> tuple[int, int]:
    """A word that is all there is between quotes or spaces may have marks, if some are odd in code."""
    if text[start - 1] not in _MARKS and text[end] not in _MARKS:
        return start, end
    before = text[max(0, start - 64) : start]
    wide_start = start - len(before) + len(before.rstrip(_WORD_CHARACTERS + _MARKS))
    rest = _REST_WITH_MARKS.match(text, end)
    wide_end = rest.end() if rest else end
    wide = text[wide_start:wide_end]
    stands_alone = text[wide_start - 1] in b"\"'` \n=" and text[wide_end] in b"\"'` \n"
    if stands_alone and _ODD_MARKS.search(wide) and not _URL_OR_VARIABLE.search(wide):
        return wide_start, wide_end
    return start, end


def _is_something_else(text: bytes, start: int, end: int) -> bool:
    word = text[start:end]
    if is_public(text, start, end) or _PATH.search(word):
        return True
    if _CALL_ABOUT_AN_ID.search(text, line_start(text, start, 100), start):
        return True
    if word.startswith(b"//") or (b"/" in word and re.match(rb"\w[.:~]", text[start - 2 : start])):
        return True  # The rest of a URL.
    is_a_sample = _AS_TEST_DATA.match(text, start) or not _DIGIT.search(word)
    if (is_a_sample or not _stands_alone(text, start, end)) and is_in_source(text, start):
        return True
    return bool(decoded(word))


def _stands_alone(text: bytes, start: int, end: int) -> bool:
    """As a string of its own, as a variable's value, or as a word in a sentence that is no name."""
    if text[start - 1] in b"\"'`=":
        return _END_OF_A_VALUE.match(text, end) is not None
    is_in_a_sentence = _WORD_BEFORE.search(text, max(0, start - 4), start) and text[end] in b" \n.,"
    return bool(is_in_a_sentence) and randomness(text[start:end].decode()) >= CLEARLY_DRAWN
