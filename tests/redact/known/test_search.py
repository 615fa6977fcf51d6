"""A known secret is masked in every form and every place, and nothing else is."""

import random
import re
import string

import msgspec
import pytest

from tests.redact import support
from tests.redact.support import ENCODINGS, b64, dump, noise, numbered, pem, redactor, rows

MASK = "[REDACTED:MY_TOKEN]"
SECRETS = {
    "token": noise(40),
    "shortest": "q7Zk2mXp",
    "punctuation": "p@ss/\"w0rd'$\\&<x>+ 9!~?>",
    "unicode": "пароль-Größe-密码-42",
    "passphrase": "correct horse battery staple",
}
PLACES = {
    "text": lambda text: {"text": text},
    "raw line": lambda text: {"raw_line": text},
    "nested value": lambda text: {"input": {"edits": [{"new": text}]}},
    "nested key": lambda text: {"input": {text: 1}},
}


@pytest.fixture(scope="module", params=SECRETS)
def known(request):
    secret = SECRETS[request.param]
    return secret, redactor({"MY_TOKEN": secret})


@pytest.mark.parametrize("encoding", [name for name in ENCODINGS if name != "base64 of echo"])
def test_each_encoding_in_each_place(known, encoding):
    secret, fence = known
    text = f"é before ({ENCODINGS[encoding](secret)}) after"
    expected = f"é before ({MASK}) after"
    assert fence.mask(text) == expected
    for place in PLACES.values():
        assert msgspec.json.decode(fence.mask_lines(msgspec.json.encode(place(text)) + b"\n")) == place(
            expected
        )


@pytest.mark.parametrize("width", [64, 76, 10_000])
def test_base64_inside_a_blob_at_every_offset(known, width):
    secret, fence = known
    for offset in range(60):
        blob = b64(noise(offset, seed=1) + secret + noise(20))
        head, tail = fence.mask("\n".join(rows(blob, width))).replace("\n", "").split(MASK)
        assert len(head) <= offset * 4 // 3 + 1
        assert len(tail) <= 20 * 4 // 3 + 4


@pytest.mark.parametrize("gap", ["\n", "\r\n    ", " ", "\\\n  ", "\\n", "\n    12\t", "\n+", "\x1b[0m"])
def test_broken_at_any_point(gap):
    secret = SECRETS["token"]
    fence = redactor({"MY_TOKEN": secret})
    for at in range(1, len(secret)):
        left = fence.mask(f"({secret[:at]}{gap}{secret[at:]})").replace(MASK, "").replace(gap, "")
        assert len(left) <= (2 if gap.isspace() else 4), at


@pytest.mark.parametrize("layout", [support.xxd, support.hexdump, support.od, support.od_characters])
@pytest.mark.parametrize("length", [8, 20, 40, 200])
def test_dumps(layout, length):
    secret = noise(length)
    fence = redactor({"MY_TOKEN": secret})
    for offset in range(16):
        left = fence.mask(dump("_" * offset + secret + "_" * 5, layout)).replace(" ", "")
        for at in range(length - 4):
            assert secret[at : at + 5].encode().hex() not in left, offset
        for at in range(length - 7):
            assert secret[at : at + 8] not in left, offset


def test_any_long_piece():
    secret = noise(64)
    fence = redactor({"MY_TOKEN": secret})
    for at in range(49):
        assert fence.mask(f"…{secret[at : at + 16]}…") == f"…{MASK}…"
    assert fence.mask(secret[:8] + "…") == secret[:8] + "…"


@pytest.mark.parametrize("encoding", ["hex", "base64"])
def test_encoded_and_cut_short(encoding):
    secret = noise(64)
    text = ENCODINGS[encoding](secret)
    assert redactor({"MY_TOKEN": secret}).mask(text[: len(text) // 2] + "…") == MASK + "…"


def test_a_key_file_line_by_line():
    key = pem()
    fence = redactor({"MY_TOKEN": key})
    assert fence.mask(numbered(key, "→")) == f"     1→{MASK}"
    assert fence.mask(key.replace("\n", " ")) == MASK
    assert fence.mask(key.replace("\n", "\r\n")) == MASK
    for line in key.split("\n")[1:-1]:
        assert fence.mask(f"key.pem:3:{line}") == f"key.pem:3:{MASK}"


def test_padding_and_quotes_around_the_value():
    assert redactor({"MY_TOKEN": f"  {noise(9)}\r\n"}).mask(noise(9)) == MASK
    assert redactor({"MY_TOKEN": f'"{noise(9)}"'}).mask(noise(9)) == MASK


def test_the_longest_wins_and_overlaps_merge():
    text = noise(30)
    fence = redactor({"A_KEY": text[:10], "B_KEY": text[:20], "C_KEY": text[18:]})
    assert (
        fence.mask(f"{text[:10]} | {text[:20]} | {text}")
        == "[REDACTED:A_KEY] | [REDACTED:B_KEY] | [REDACTED:B_KEY]"
    )
    assert fence.counts == {"known": 3}


def test_text_between_two_copies_stays():
    secret = noise(40)
    masked = redactor({"MY_TOKEN": secret}).mask(f"{secret[:20]}... was cut\nin full: {secret}")
    assert masked == f"{MASK}... was cut\nin full: {MASK}"


def test_od_shows_other_bytes_in_octal():
    assert redactor({"MY_TOKEN": "Größe-42"}).mask("G   r 303 266 303 237   e   -   4   2") == MASK


def test_repeats_that_touch_or_overlap():
    assert redactor({"MY_TOKEN": noise(12)}).mask(noise(12) * 2) == MASK
    assert redactor({"MY_TOKEN": "a1b2" * 3}).mask("a1b2" * 5) == MASK


JWT_HEADER = b64('{"alg":"HS256","typ":"JWT"}')


@pytest.mark.parametrize(
    ("secret", "ordinary"),
    [
        (pem(), 'if line.startswith("-----BEGIN RSA PRIVATE KEY-----"):'),
        (pem(), "-----END RSA PRIVATE KEY-----"),
        (f"{JWT_HEADER}.eyJ{noise(40)}.{noise(43)}", f"header = {JWT_HEADER}"),
        ("sk-ant-" + "api03-" + noise(90), "keys start with sk-ant-" + "api03-..."),
        (
            f"https://hooks.example-corp.com/services/{noise(24)}",
            "see https://hooks.example-corp.com/services/",
        ),
        ("staging-database-password-" + noise(12), "staging-database-password"),
        ("0" * 24 + noise(12), "0" * 40),
        ("postgres123", "image: postgres\nport: 8123"),
        ("testpassword", "a test\nof the password"),
    ],
    ids=range(9),
)
def test_common_parts_of_a_secret_are_not_masked(secret, ordinary):
    fence = redactor({"MY_TOKEN": secret})
    assert fence.mask(ordinary) == ordinary
    assert fence.mask(secret) == MASK


def test_a_mask_is_left_alone_but_is_no_hiding_place():
    fence = redactor({"MY_TOKEN": noise(20)}, extra={"OTHER": "REDACTED"})
    assert fence.mask(MASK) == MASK
    assert noise(20) not in fence.mask(f"[REDACTED:{noise(20)}]")


def test_lone_surrogates_and_cut_characters():
    secret = "".join(map(chr, range(0x410, 0x430)))
    fence = redactor({"MY_TOKEN": secret, "RAW_KEY": "\udcff" + noise(20)})
    assert fence.mask(f"\ud83d {secret[:20]}Я") in (f"\ud83d {MASK}", f"\ud83d {MASK}Я")
    assert fence.mask("\ufffd" + noise(20)) == "[REDACTED:RAW_KEY]"


@pytest.mark.parametrize("seed", range(150))
def test_no_secret_in_any_output(seed):
    """For any secret, text, encoding, line break and split into batches."""
    rng = random.Random(seed)
    alphabet = rng.choice(
        [support.ALNUM, string.hexdigits[:16], string.printable[:94], support.ALNUM + "é密😀/+"]
    )
    secret = "".join(rng.choices(alphabet, k=rng.choice([8, 9, 12, 16, 17, 31, 40, 100, 300])))
    fence = redactor({}, extra={"MY_TOKEN": secret})
    texts, printed = [], []
    for encode in ENCODINGS.values():
        form = encode(secret)
        before, after = ("".join(rng.choices(string.printable + "é\0", k=rng.randrange(40))) for _ in "ab")
        cut = rng.randrange(len(form))
        gap = rng.choice(["", "\n", "\r\n  "]) if len(secret) >= 16 else ""
        texts.append(before + form[:cut] + gap + form[cut:] + after)
        printed.append(form)
    lines = [msgspec.json.encode({"content": text}) + b"\n" for text in texts]
    split = rng.randrange(len(lines))
    output = fence.mask_lines(b"".join(lines[:split])) + fence.mask_lines(b"".join(lines[split:]))
    for line, text, form in zip(output.splitlines(), texts, printed, strict=True):
        masked = msgspec.json.decode(line)["content"]
        assert MASK in masked
        left, form = (re.sub(r"\s", "", text) for text in (masked, form))
        assert not any(form[at : at + 8] in left for at in range(len(form) - 7))
