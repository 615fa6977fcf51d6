"""The secret names in a text. Assignments, tables and nearness all start from these."""

import string
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from wrapper.redact.names import Claim, claim_of, claim_within
from wrapper.redact.patterns import pattern

MAX_NAME = 80

_STEMS = (
    "pass|pwd|psw|psk|secret|token|key|cred|auth|mnemonic|pepper|salt|jwt|hmac|bearer|otp|kennwort|senha"
    "|cookie|access_code|recovery_code|backup_code|device_code|code_verifier|client_assertion|_seed|seedphrase"
    "|api_hash|access_hash|plaintext_value|service_role|_signing"
)
# For the scanner. It ends one character after the name.
ANCHOR = rf"(?:(?:{_STEMS})[\w.-]*|pw|[_.-]pat|_sk)[^\w.-]"

_NAME_CHARACTERS = (string.ascii_letters + string.digits + "_.-").encode()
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
        name = before[len(before.rstrip(_NAME_CHARACTERS)) :]
        start = end - len(name)
        if len(name) == MAX_NAME or text.endswith(b"[REDACTED:", 0, start):
            continue
        # A lone word is read with the one before it, as in `API key` and `next token`.
        if name.isalpha() and text[start - 1] in b" /":
            word = _WORD_BEFORE.search(text, max(0, start - 17), start)
            if word:
                name = word[0] + b" " + name
        spelled, claim, claim_nearby = _read(name)
        if claim or claim_nearby:
            yield Mention(start, end, spelled, claim, claim_nearby)


@lru_cache(maxsize=8192)
def _read(name: bytes) -> tuple[str, Claim, Claim]:
    spelled = name.decode().removesuffix(".txt")
    return spelled, claim_of(spelled), claim_within(spelled)
