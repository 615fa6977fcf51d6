"""The ways in which a known secret gets printed, and the short seeds that give each one away."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote, quote_plus

from wrapper.redact.base64_text import encodings_of

SEED_BYTES = 8
# Each seed adds to the time that the scanner takes to compile, so a large value gets them further apart.
MAX_SEEDS = 512
ENCODED_STRIDE = 20

RANDOM, WORDY, COMMON = 2, 1, 0

_WORDS = re.compile(rb"(?<![A-Za-z0-9])(?:[A-Za-z][a-z]{1,13}\d{0,4}|[A-Z]{2,14})(?![A-Za-z0-9])[ _./:=-]*")
_COMMON = re.compile(
    rb"-----[A-Z0-9 ]{1,40}-----"  # PEM armour
    rb"|MII.{0,12}BgkqhkiG9w0BAQEFAA..|b3BlbnNzaC1rZXktdjE\w{0,51}"  # how all PKCS #8 and OpenSSH keys begin
    rb"|eyJ[\w-]{1,512}\.(?=eyJ)"  # a JWT's header
    rb"|[a-z+]{2,16}://(?:[\w.-]+(?::\d+)?(?=[/?\"\s]|$))?|@[\w-]+(?:\.[\w-]+)+(?::\d+)?"  # schemes and hosts
    rb'|"\w{1,40}": ?"?'  # JSON keys
    rb"|(?s:(.)\1{4,})"
)


class Form(NamedTuple):
    text: bytes
    seeds: list[tuple[int, int]]  # Offset and length in `text`.
    encoding: str = ""


def weigh(secret: bytes) -> bytes:
    """How much each byte of a secret tells that it is this secret, and not just any text."""
    weights = bytearray([RANDOM]) * len(secret)
    for pattern, weight in ((_WORDS, WORDY), (_COMMON, COMMON)):
        for match in pattern.finditer(secret):
            weights[match.start() : match.end()] = bytes([weight]) * len(match[0])
    return bytes(weights)


def forms_of(secret: bytes, weights: bytes) -> Iterator[Form]:
    plain = _plain_seeds(secret, weights)
    yield Form(secret, plain)
    for text in _escaped(secret):
        # Reusing the plain seeds that survive the escaping costs the scanner nothing.
        kept = ((text.find(secret[at : at + size]), size) for at, size in plain)
        yield Form(text, [*_spread(text, 2), *(seed for seed in kept if seed[0] >= 0)])

    count = min(MAX_SEEDS // 4, max(2, round(len(secret) / ENCODED_STRIDE)))
    for encoded in encodings_of(secret):
        url_safe = encoded.replace(b"+", b"-").replace(b"/", b"_")
        for text in dict.fromkeys((encoded, url_safe)):
            yield Form(text, _spread(text, count), "base64")
    text = secret.hex().encode()
    yield Form(text, _spread(text, count), "hex")

    # A dump breaks its rows every 8 or 16 bytes, so one of two neighbouring seeds is always whole.
    at = max(0, weights.find(bytes([max(weights)]) * 8))
    spaced = secret.hex(" ").encode()
    yield Form(spaced, [(at * 3, 11), (at * 3 + 12, 11)], "hex")  # od, hexdump -C
    yield Form(spaced.replace(b" ", b":"), [(at * 3, 11), (at * 3 + 12, 11)], "hex")  # openssl
    for shift in range(2):
        text = (bytes(shift) + secret).hex(" ", -2).encode()[shift * 2 :]
        start = at * 5 // 2
        yield Form(text, [(start, 9), (start + 10, 9)], "hex")  # xxd
    text = b"".join(b"%4c" % byte if byte < 128 else b"%4o" % byte for byte in secret)
    yield Form(text.lstrip(), [(at * 4, 13), (at * 4 + 16, 13)], "spaced")  # od -c


def _plain_seeds(secret: bytes, weights: bytes) -> list[tuple[int, int]]:
    """Tiles, so that any piece long enough to be recognised holds a whole one."""
    last = len(secret) - SEED_BYTES
    stride = max(SEED_BYTES, len(secret) // MAX_SEEDS)
    tiles = [(at, SEED_BYTES) for at in (*range(0, last, stride), last)]
    if last < SEED_BYTES:
        # A line break would cut both tiles of a short secret. A half that is a word would hit too often.
        tiles += [(at, size) for at, size in _spread(secret, 2) if sum(weights[at : at + size]) > size]
    return [(at, size) for at, size in tiles if any(weights[at : at + size])] or tiles


def _spread(text: bytes, count: int) -> list[tuple[int, int]]:
    """Seeds from end to end. They do not overlap, so one line break cannot cut them all."""
    size = min(SEED_BYTES, len(text) // 2)
    return [(index * (len(text) - size) // (count - 1), size) for index in range(count)]


def _escaped(secret: bytes) -> list[bytes]:
    if re.fullmatch(rb"[\w.-]+", secret):
        return []
    value = secret.decode(errors="replace")
    in_json = json.dumps(value)[1:-1]
    in_html = value.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    spellings = (
        in_json,
        json.dumps(in_json)[1:-1],
        json.dumps(value, ensure_ascii=False)[1:-1],
        in_json.replace("/", "\\/"),  # PHP
        re.sub(r"[<>&]", lambda match: f"\\u{ord(match[0]):04x}", in_json),  # Go
        repr(value)[1:-1],
        repr(secret)[2:-1],
        value.replace("'", "'\\''"),
        value.replace("'", "'\"'\"'"),
        re.sub(r'([$`"\\])', r"\\\1", value),  # in a shell's double quotes
        re.sub(r"([^\w@%+=:./~#-])", r"\\\1", value),  # printf %q
        quote(secret, safe=""),
        quote(secret),
        quote(secret, safe="!*'()"),  # encodeURIComponent
        quote_plus(secret),
        in_html,
        *(in_html.replace('"', "&quot;").replace("'", mark) for mark in ("&#x27;", "&#39;", "&apos;")),
    )
    return [text for text in dict.fromkeys(map(str.encode, spellings)) if text != secret]
