"""Masking a rendered batch is the same as masking each of its strings."""

import random
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from tests.redact.corpus import cases
from tests.redact.support import noise, pem, redactor
from wrapper.redact.known.memory import Memory

SECRET = noise(24)
MASK = "[REDACTED:A_KEY]"


def render(*events):
    return b"".join(msgspec.json.encode(event) + b"\n" for event in events)


def test_only_lines_with_a_secret_change():
    fence = redactor({"A_KEY": SECRET})
    clean = {"z": "é\n", "a": [1.5, 2**70, None, True]}
    assert fence.mask_lines(render(clean, {**clean, "m": SECRET}, clean)) == render(
        clean, {**clean, "m": MASK}, clean
    )
    assert fence.mask_lines(b"") == b""


def test_our_own_fields_stay():
    fence = redactor(extra={"A_KEY": "agent_stream", "B_KEY": "12345678", "C_KEY": "session_id"})
    own = {"action": "agent_stream", "seq": 12345678, "session_id": "s", "usage": {"input_tokens": 12345678}}
    theirs = {"input": {"action": "agent_stream", "pin": [12345678, 7]}}
    masked = {"input": {"action": MASK, "pin": ["[REDACTED:B_KEY]", 7]}}
    assert fence.mask_lines(render(own | theirs)) == render(own | masked)


def test_keys_that_mask_alike_keep_their_entries():
    event = {"input": {SECRET: 1, SECRET.encode().hex(): 2, MASK: 3}}
    assert redactor({"A_KEY": SECRET}).mask_lines(render(event)) == render(
        {"input": {f"{MASK}#2": 1, f"{MASK}#3": 2, MASK: 3}}
    )


def test_extreme_nesting():
    def line(text):
        return b'{"input":' + b"[" * 5000 + f'"{text}"'.encode() + b"]" * 5000 + b"}\n"

    assert redactor({"A_KEY": SECRET}).mask_lines(line(SECRET)) == line(MASK)


def test_threads_may_share_a_redactor():
    fence = redactor({"A_KEY": SECRET})
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(fence.mask, ["-" * 100_000 + SECRET] * 40)) == {"-" * 100_000 + MASK}


@pytest.mark.parametrize("seed", range(10))
def test_the_scan_never_misses_what_mask_finds(seed, monkeypatch):
    monkeypatch.setattr(Memory, "add", lambda *_: None)
    rng = random.Random(seed)
    awkward = "".join(rng.choices('"\\\n\t\x01é/ab1', k=18)).strip() + "12345678"
    fence = redactor(extra={"A_KEY": SECRET, "B_KEY": awkward})
    parts = [
        *(SECRET, SECRET[:13], SECRET[13:], awkward, awkward[:-8], awkward[-8:], MASK, pem()[:100]),
        *("ghp_", "AKIA", "eyJ", ".eyJ", "://", "u:", "@h", "Authorization", "Bearer ", "x-api-key"),
        *(noise(36), noise(9), noise(16, "ABCDEFG234"), *"\"\\\n\t\x1b :=.'né", "[1m", "%2F", "u0041"),
    ]
    texts = ["".join(rng.choices(parts, k=rng.randrange(1, 9))) for _ in range(1000)]
    masked = [fence.mask(text) for text in texts]
    assert masked != texts
    assert fence.mask_lines(render(*({"t": text} for text in texts))) == render(
        *({"t": text} for text in masked)
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_scan_never_misses_a_secret_by_its_context(seed, monkeypatch):
    monkeypatch.setattr(Memory, "add", lambda *_: None)
    fence = redactor(extra={"A_KEY": SECRET})
    texts = list(cases.mixed(random.Random(seed), SECRET, 1500))
    lines = fence.mask_lines(render(*({"t": text} for text in texts))).splitlines()
    for text, line in zip(texts, lines, strict=True):
        assert msgspec.json.decode(line)["t"] == fence.mask(text), text
