"""Whether the text around a value says that it is an id, a hash or a part of a path."""

import re
import string
from functools import lru_cache

from wrapper.redact.find.mentions import NAME_CHARACTERS
from wrapper.redact.find.values import line_end, line_start
from wrapper.redact.names import Claim, claim_of, word_set, words_of
from wrapper.redact.patterns import pattern

_REACH = 72
_PUBLIC_WORDS = word_set(
    "account actor address arn author blob boundary branch build bucket cache challenge changeid "
    "checksum cid class "
    "classname commit container correlation crc csrf cursor deployment digest dir email etag event file "
    "filename fingerprint folder guid hash hashed hashes head host hostname href id identifier ids image "
    "index integrity job jti kid mappings md merge modulus name namespace node nonce object oid org owner "
    "parent path pk pod project pub pubkey public publishable ray ref req request revision rev run serial "
    "session sha shasum sid slug span src sub subscription sum tag task tenant thumbprint trace traceparent "
    "tree tx txn uid uri url user username users uuid version xsrf accept iv seq signature"
)
# Only these still say what a value is with no sign between, as in `commit 3f2a` and `UUID('3f2a`.
_PLAIN_LABELS = (
    r"\w*(?:id|hash|digest|sum)|sha\d*|commit|merge|tree|parent|session|request|container|job|run|task|trace"
    r"|revision|version|tenant|pod|build|branch|fingerprint|nonce"
)
_AFTER_A_LABEL = b" \"'`<>[](*:=|#,"
_LABEL = pattern(
    rf"""
    (?<![Ii]nvalid[ ]) (?<!a[ ]valid[ ])               # That is what the value is not.
    (?: (?<![\w.-]) ([A-Za-z_][\w.-]{{0,60}}+) ["'`\]*]{{0,3}} [ ]*+
        (?: => | [:=>|\#]=? | (?<=(?i:[_-]id)["']), ) (?:\*\*)? [ ]*+ [\[(]?
      | \b (?!\w*valid\b) ((?i:{_PLAIN_LABELS})s?) (?:\(|(?:[ ]is)?[ ]++)
    ) (?:b|W/)?["'`<]{{0,2}}\Z
    """,
    re.VERBOSE,
)
# What announces a hash, a public key or encoded data.
_DATA_BEFORE = pattern(
    r"""
    (?: base64, | \bh1: | \bsha\d+-\S* | \b1[02]0\d{3}[ ]
      | (?:\$\w+|\b\d\d)\$\S* | [\w.]\$ | ENC\[\S* | \b(?:cid|arn):\S* | \\x?
      | \b(?:pub|sub|sec|ssb|fpr|sig|uid):[\w:-]*:     # A key's id, in a listing of GnuPG's.
      | recv-keys[ ] | id\(\)\W+ | \bID\b[\w (]{0,20}:[ ]"
      | (?i:id|base64|sha\d+)\w{0,8}\.\w+\(["']    # An argument of an id's or a hash's method.
      | (?:ssh-\w+|ecdsa-\S+)[ ] | (?<![\w.-])[nxy]["']?:[ ]?["']   # A public key.
      | (?i:b64|base64|decode|atob|hexlify|fromhex)\w*\(\W*
      | [?&](?:v|list|si|usp|rev)= | (?<!/secrets)/[\w.-]+:      # A link's id, or an image's tag.
      | \d[a-zA-Z]\d[\d.,-]*,                          # The path of a drawing.
      | \b[a-z]++:[a-z]++:(?<=[a-z]{4}:)(?<!pass:)(?<!word:)(?<!secret:)(?<!token:)   # A URN.
      | mappings\W+\S* | [A-Z]{3}\w*[,;]              # A source map.
    )\Z
    """,
    re.VERBOSE,
)
# The name of a list is the label of each of its items.
_EARLIER_ITEMS = pattern(r"""\[(?:["'][\w-]{16,}+["'], ?)++["']\Z""")
_BETWEEN_ROWS = r"""["'\\ +]{0,6}\n[\s"'b+*#>]{0,30}"""
_ROW_BEFORE = pattern(rf"(?<![\w+/-])(?=[\w-]*[A-Z+/])[\w+/-]{{56,}}+{_BETWEEN_ROWS}\Z")
_ROW_AFTER = pattern(
    rf"""{_BETWEEN_ROWS}(?:[A-Za-z0-9+/]{{16}}|(?<=["'])[\w-]{{16}}|-----END|[A-Za-z0-9+/]+=)"""
)
_ARMOUR = pattern(r"BEGIN (?![A-Z ]*(?:PRIVATE|SECRET))[A-Z\d ]+-----\n\Z")
_DRAWING = pattern(r"(?=.*[hvlmzHVLMZ])[\d.-]*+(?:[zZ]?[MmLlHhVvCcSsQqTtAa][\d.-]++)++[zZ]?[A-Za-z]?")
_ESCAPED_BASE64 = (string.ascii_letters + string.digits + "%").encode()
_LONG_RUN = 120
_PATH_BEFORE = pattern(r"(?:[\w.~}-][/\\]|\w[@#]|\w\.\.)\Z")
_PATH_AFTER = pattern(r"[/\\][\w.]|:[\w.-]+/|\.(?:[a-z]{1,5}|mp[34]|woff2)\b(?!\()|\.\.\w")


def is_public(text: bytes, start: int, end: int) -> bool:
    if _PATH_BEFORE.search(text, max(0, start - 3), start) or _PATH_AFTER.match(text, end):
        return True
    lead = _lead_of(text, start)
    if _is_public_name(_label_in(lead)) or _DATA_BEFORE.search(lead, _start_of_last_words(lead)):
        return True
    return (
        _is_in_a_run_of_data(text, start, end)
        or _is_among_packed_data(text, start, end)
        or _is_among_rows_of_data(text, start, end)
    )


def label_before(text: bytes, start: int) -> bytes:
    return _label_in(_lead_of(text, start))


def _label_in(lead: bytes) -> bytes:
    # Searching from each byte of the lead would take most of the time that a log costs.
    up_to_name = lead.rstrip(_AFTER_A_LABEL).removesuffix(b" is")
    if lead.endswith((b"b'", b'b"', b'W/"')):  # Bytes, and a weak ETag.
        up_to_name = up_to_name.rstrip(b"/")[:-1].rstrip(_AFTER_A_LABEL)
    label = _LABEL.search(lead, len(up_to_name.rstrip(NAME_CHARACTERS)))
    if not label:
        return b""
    return label[1] or label[2]


def _start_of_last_words(lead: bytes) -> int:
    """Only what leads up to a quote can be several words long."""
    if lead.endswith((b'"', b"'")):
        return 0
    return lead.rfind(b" ", 0, -1) + 1


def _lead_of(text: bytes, start: int) -> bytes:
    """What stands before a value in its line, or else the line above if that leads on to it."""
    before = text[line_start(text, start, _REACH) : start]
    if before.strip(b" \t\"'*#"):
        return _EARLIER_ITEMS.sub(b"[", before) if b"[" in before else before
    above = text[max(0, start - _REACH) : start].rstrip(b" \t\n\"'*#")
    return above if above.endswith((b":", b"=", b"(", b"[", b"Value>")) else before


def _is_among_rows_of_data(text: bytes, start: int, end: int) -> bool:
    """Long base64 is wrapped into rows, of which only the last may be short."""
    if _ARMOUR.search(text, max(0, start - 40), start):
        return True
    starts_a_row = b"\n" in text[max(0, start - 30) : start]
    if starts_a_row and _ROW_BEFORE.search(text, max(0, start - 120), start):
        return True
    return end - start >= 56 and _ROW_AFTER.match(text, end) is not None


def _is_in_a_run_of_data(text: bytes, start: int, end: int) -> bool:
    """Escapes cut base64 in a URL into words, and so do the numbers of a drawing's path."""
    if _DRAWING.fullmatch(text, start, end):
        return True
    if text[start - 3 : start - 2] != b"%" and text[end : end + 1] != b"%":
        return False
    before = text[max(0, start - _LONG_RUN) : start]
    after = text[end : end + _LONG_RUN]
    beside = len(before + after) - len(before.rstrip(_ESCAPED_BASE64) + after.lstrip(_ESCAPED_BASE64))
    return beside >= _LONG_RUN


def _is_among_packed_data(text: bytes, start: int, end: int) -> bool:
    around = text[line_start(text, start, 80) : start] + text[end : line_end(text, end, 80)]
    marks = len(around) - len(around.translate(None, b"!#$%&~^?@"))
    return marks >= 8 and marks > around.count(b" ") and len(set(around)) > 20


@lru_cache(maxsize=4096)
def _is_public_name(name: bytes) -> bool:
    spelled = name.decode()
    if claim_of(spelled) >= Claim.SECRET:
        return False
    words = words_of(spelled.rstrip("0123456789").removesuffix("Value"))
    if words[-1:] in (("key",), ("token",)):
        return not claim_of(spelled)  # `public_key` and `next_page_token`
    return not _PUBLIC_WORDS.isdisjoint(words[-1:]) or bool(
        re.search("(?i)hash|digest|^address|sha-?[0-9]|^x5|[a-z]{3}(?<!val)(?<!sess)(?<!session)id$", spelled)
    )
