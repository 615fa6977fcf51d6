"""The secret names in a text. Assignments, tables and nearness all start from these."""

import string
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from wrapper.redact.names import Claim, claim_of, claim_within
from wrapper.redact.patterns import pattern

MAX_NAME = 80

_STEMS = (
    "pass|pwd|psw|psk|secret|token[a-rt-z0-9_.-]|tokens[\\w.-]|key|cred|auth|mnemonic|pepper|salt|jwt|hmac|bearer|otp|kennwort|senha"
    "|cookie|access_code|recovery_code|backup_code|device_code|code_verifier|client_assertion|_seed|seedphrase"
    "|api_hash|access_hash|plaintext_value|service_role|_signing"
)
# For the scanner. It ends one character after the name. Counts such as `"input_tokens"` are too many to note.
ANCHOR = rf"""(?:(?:{_STEMS})[\w.-]*|token|[^_]tokens|pw|[_.-]pat|_sk)[^\w.-]|_tokens[^\w."-]"""

NAME_CHARACTERS = (string.ascii_letters + string.digits + "_.-").encode()
_ESCAPE = pattern(r"\\(?:u[0-9a-fA-F]{4}|[nrt])|%[0-9A-Fa-f]{2}")
_WORD_BEFORE = pattern(r"[A-Za-z]{2,16}(?=[ /]\Z)")


class Mention(NamedTuple):
    start: int
    end: int
    name: str
    claim: Claim  # for the value that is tied to the name
    claim_nearby: Claim  # for the values around it


def mentions_at(text: bytes, anchor_ends: Iterable[int]) -> Iterator[Mention]:
    for anchor_end in anchor_ends:
        end = anchor_end - 1
        before = text[max(0, end - MAX_NAME) : end]
        name = before[len(before.rstrip(NAME_CHARACTERS)) :]
        start = end - len(name)
        if len(name) == MAX_NAME or text.endswith(b"[REDACTED:", 0, start):
            continue
        if text.startswith(b")= ", end):
            continue  # It is the file whose digest OpenSSL prints.
        # A lone word is read with the one before it, as in `API key` and `next token`.
        if name.isalpha() and text[start - 1] in b" /":
            word = _WORD_BEFORE.search(text, max(0, start - 17), start)
            if word:
                name = word[0] + b" " + name
        spelled, claim, claim_nearby = _read(name)
        if claim or claim_nearby:
            yield Mention(start, end, spelled, claim, claim_nearby)


def mention_in_rendered(rendered: bytes, anchor_end: int) -> Mention | None:
    """Only its claims count. There, a name may start with the letter of an escape, such as a line break's."""
    start = max(0, anchor_end - 2 * MAX_NAME)
    before = _ESCAPE.sub(lambda escape: b"\n" * len(escape[0]), rendered[start:anchor_end])
    return next(mentions_at(before, [len(before)]), None)


@lru_cache(maxsize=8192)
def _read(name: bytes) -> tuple[str, Claim, Claim]:
    spelled = name.decode().removesuffix(".txt")
    return spelled, claim_of(spelled), claim_within(spelled)
