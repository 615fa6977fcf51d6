"""Base64 that hides a credential, as Kubernetes and Docker print it."""

import base64
import string
from collections.abc import Callable, Iterable, Iterator

from wrapper.redact.base64_text import decoded, encodings_of
from wrapper.redact.find.candidates import Evidence, Span
from wrapper.redact.judge import Certainty, is_credential
from wrapper.redact.names import Claim, claim_of
from wrapper.redact.patterns import pattern

LABEL = "encoded-secret"
WRAPPED_ROW = 60  # A row as long as this may go on in the next line.
MAX_LEAD = 8192

# Base64 is decoded only where one of these stands in it.
_TELLING = (
    "PRIVATE KEY|assword|ASSWORD|ecret|ECRET|token|Token|TOKEN|_key|_KEY|_PASS|_PWD|Pwd=|passwd|piKey|"
    '"auth"|postgres|mysql:|mongodb|redis:|amqp:|Bearer |'
    "sk-ant-|sk-proj-|sk_live_|github_pat_|glpat-|xoxb-"
)
_TELLING_AT_THE_START = "ghp_|gho_|ghs_|AKIA|AIza|npm_"
ANCHORS = (
    *(anchor for word in _TELLING.encode().split(b"|") for anchor in encodings_of(word)),
    *(next(encodings_of(prefix)) for prefix in _TELLING_AT_THE_START.encode().split(b"|")),
)
# For the scanner: the `data` of a Kubernetes Secret, whose keys may have any name.
DATA_ANCHOR = r'[^a-zA-Z_.]data\\*"?:[ {\\\n\r]|\\ndata:'
DATA_SIGN = (
    r'.{0,2000}?[\w"]: ?[\\"]*+'  # The name of some entry,
    r"(?=[a-z]*[A-Z\d])(?:[A-Za-z\d+/]{4}){2,}+(?:[A-Za-z\d+/=]{3}=)?(?![\w.(-])"  # and base64.
)

_ALPHABET = (string.ascii_letters + string.digits + "+/").encode()
_ROW = pattern(r"[A-Za-z0-9+/]*+={0,2}")
_WRAP = pattern(r"\n[ \t]{0,40}+(?=[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]*+(?![ :.,_-]))")
_ENTRY = pattern(r"""[\s,{]{0,80}+"?([\w.-]{1,253}+)"?: ?"?([A-Za-z0-9+/]{2,}+={0,2})(?![\w.(-])"?""")

HoldsSecret = Callable[[bytes], bool]


def encoded_secrets(text: bytes, anchor_ends: Iterable[int], holds_secret: HoldsSecret) -> Iterator[Span]:
    read_to = 0
    for anchor_end in anchor_ends:
        if anchor_end <= read_to:
            continue
        before = text[max(read_to, anchor_end - MAX_LEAD) : anchor_end]
        start = anchor_end - len(before) + len(before.rstrip(_ALPHABET))
        read_to, body = _rows_from(text, start)
        # The word that stands just before the base64 may look like a part of it.
        for shift in range(4):
            whole = body[shift:]
            if len(whole) % 4 == 1:
                whole = whole[:-1]
            if holds_secret(base64.b64decode(whole + b"==")):
                yield Span(start + shift, read_to, LABEL, Evidence.STATED)
                break


def _rows_from(text: bytes, at: int) -> tuple[int, bytes]:
    """Where the base64 ends, and its rows joined."""
    rows = []
    while row := _ROW.match(text, at):
        rows.append(row[0])
        at = row.end()
        wrap = _WRAP.match(text, at)
        if not wrap or len(row[0]) < WRAPPED_ROW or row[0].endswith(b"="):
            break
        at = wrap.end()
    return at, b"".join(rows).rstrip(b"=")


def secret_entries(text: bytes, starts: Iterable[int], holds_secret: HoldsSecret) -> Iterator[Span]:
    """In maps from names to base64 that start at these places."""
    at = 0
    for start in starts:
        if start < at:
            continue
        at = start
        while entry := _ENTRY.match(text, at):
            at = entry.end()
            plain = decoded(entry[2])
            claim = max(Claim.SECRET, claim_of(entry[1].decode()))
            certainty = Certainty.VARIABLE if claim is Claim.PASSWORD else Certainty.LITERAL
            if plain and (is_credential(plain.decode(), claim, certainty) or holds_secret(plain)):
                yield Span(*entry.span(2), LABEL, Evidence.STATED)
