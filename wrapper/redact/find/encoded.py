"""Base64 that hides a credential, as Kubernetes and Docker print it."""

import base64
import re
import string
from collections.abc import Callable, Iterator

from wrapper.redact.judge import JUDGED_LENGTH, Place, is_credential
from wrapper.redact.names import Claim, claim_of
from wrapper.redact.patterns import BLANK, NEXT_LINE, QUOTE, REACH, Found, Rule, pattern, starts_word

KIND = "encoded-secret"
WRAPPED_LINE = 60

# Base64 is decoded only where one of these stands in it.
_TELLING = (
    "PRIVATE KEY|assword|ASSWORD|ecret|ECRET|token|Token|TOKEN|_key|_KEY|_PASS|_PWD|Pwd=|passwd|piKey|"
    '"auth"|postgres|mysql:|mongodb|redis:|amqp:|Bearer |'
    "sk-ant-|sk-proj-|sk_live_|github_pat_|glpat-|xoxb-"
)
_PREFIXES = "ghp_|gho_|ghs_|AKIA|AIza|npm_"
_ALPHABET = (string.ascii_letters + string.digits + "+/").encode()
_RUN = pattern(r"[A-Za-z0-9+/]*+={0,2}")
_WRAP = pattern(rf"{NEXT_LINE}{BLANK}{{0,40}}+(?=[A-Za-z0-9+/]{{2}}[A-Za-z0-9+/=]*+(?![ :.,_-])|\Z)")


def decoded(text: bytes) -> bytes:
    """What the text stands for, if it is base64 of readable text. Otherwise nothing."""
    try:
        plain = base64.b64decode(text.rstrip(b"=") + b"==="[: -len(text.rstrip(b"=")) % 4], validate=True)
        return plain.strip() if re.sub(r"\s", "", plain.decode()).isprintable() else b""
    except ValueError:
        return b""


def encodings_of(text: bytes) -> Iterator[bytes]:
    """At each of three alignments, the characters that do not depend on the bytes around the text."""
    for shift in range(3):
        yield base64.b64encode(bytes(shift) + text)[(0, 2, 3)[shift] : (shift + len(text)) * 4 // 3]


class Encoded(Rule):
    anchors = (
        *(anchor for word in _TELLING.encode().split(b"|") for anchor in encodings_of(word)),
        *(next(encodings_of(prefix)) for prefix in _PREFIXES.encode().split(b"|")),
    )

    def __init__(self, holds_secret: Callable[[bytes], bool]) -> None:
        self._holds_secret = holds_secret

    def find(self, text: bytes, at: int) -> Iterator[Found]:
        start, end, lines = _lines(text, at)
        body = b"".join(lines).rstrip(b"=")
        # What stands just before the base64, such as the n of \n, may look like a part of it.
        for shift in range(4):
            whole = body[shift : len(body) - ((len(body) - shift) % 4 == 1)]
            if self._holds_secret(base64.b64decode(whole + b"==")):
                yield start + shift, end, KIND
                return
        yield end, end, ""

    def undecided_from(self, text: bytes, at: int) -> int:
        start, end, lines = _lines(text, at)
        may_go_on = len(lines[-1]) >= WRAPPED_LINE or not lines[-1]
        return start if may_go_on and re.fullmatch(rb"\s*(?:\S+\s*)?", text[end : end + 200]) else len(text)


def _lines(text: bytes, at: int) -> tuple[int, int, list[bytes]]:
    """The bounds of the base64 around an anchor, from the anchor's line on, and its lines."""
    before = text[max(0, at - REACH) : at]
    start = here = at - len(before) + len(before.rstrip(_ALPHABET))
    lines = []
    while run := _RUN.match(text, here):
        lines.append(run[0])
        here = run.end()
        if len(run[0]) < WRAPPED_LINE or run[0].endswith(b"=") or not (wrap := _WRAP.match(text, here)):
            break
        if wrap.end() == len(text):
            break
        here = wrap.end()
    return start, here, lines


class SecretData(Rule):
    """The `data` of a Kubernetes Secret, whose keys may have any name."""

    anchors = (b"data:", b'data":', b'data\\"', b"data\\\\")
    _HEADING = pattern(rf"data(?:{QUOTE})?:")
    _ENTRY = pattern(
        rf"(?:{NEXT_LINE}|{BLANK}|[,{{]){{1,80}}+(?:{QUOTE})?([\w.-]{{1,253}})(?:{QUOTE})?: ?(?:{QUOTE})?"
        rf"([A-Za-z0-9+/]{{2,}}+={{0,2}})(?![\w.(-])(?:{QUOTE})?"
    )

    def __init__(self, holds_secret: Callable[[bytes], bool]) -> None:
        self._holds_secret = holds_secret

    def may_match(self, rendered: bytes, at: int) -> bool:
        heading = self._HEADING.match(rendered, at)
        return bool(heading and self._ENTRY.match(rendered, heading.end()) and starts_word(rendered, at))

    def find(self, text: bytes, at: int) -> Iterator[Found]:
        heading = self._HEADING.match(text, at)
        here = heading.end() if heading and starts_word(text, at) else at + REACH
        while here < at + REACH - 1024 and (entry := self._ENTRY.match(text, here)):
            here, plain = entry.end(), decoded(entry[2])
            claim = max(Claim.SECRET, claim_of(entry[1].decode()))
            judged = plain[:JUDGED_LENGTH].decode(errors="replace")
            place = Place.VARIABLE if claim is Claim.PASSWORD else Place.QUOTED
            if plain and (is_credential(judged, claim, place) or self._holds_secret(plain)):
                yield *entry.span(2), KIND
