"""A text that arrives in pieces comes out as its whole would, and ordinary words do not wait."""

import random

import pytest

from tests.redact import support
from tests.redact.corpus import cases
from tests.redact.support import ENCODINGS, b64, dump, noise, numbered, pem, redactor, rows
from wrapper.redact import Redactor
from wrapper.redact.memory import Memory
from wrapper.redact.patterns import REACH
from wrapper.redact.stream import StreamMasker

SECRET = noise(40)
KNOWN = {
    "A_KEY": SECRET,
    "B_KEY": "correct horse battery staple",
    "C_KEY": "q7Zk2mXp",
    "D_KEY": "密码-Größe-42",
}
PROSE = (
    "I looked at the failing test, and the key problem is that the token expires after 3600 seconds.\n\n"
    "The password check isn't at fault: it passes in 12 of 14 runs. Here's what I'd change first.\n"
    "1. Read the session's secret from `settings.py`, as the other services do.\n2. Run the tests again.\n"
)


@pytest.fixture
def forgetting():
    """Gives one redactor with an empty memory each time, which is far quicker than building another."""
    fence = redactor()

    def emptied():
        fence.memory = Memory()
        return fence

    return emptied


def streamed(fence, text, rng):
    masker, out, at = StreamMasker(fence), [], 0
    longest = rng.choice([2, 8, 20, 80])
    while at < len(text):
        size = rng.randint(1, longest)
        out.append(masker.feed(text[at : at + size]))
        at += size
    return "".join(out) + masker.finish()


def disguised(rng):
    secret = rng.choice(list(KNOWN.values()))
    form = rng.choice(list(ENCODINGS.values()))(secret)
    cut, gap = rng.randrange(len(form)), rng.choice(["\n", " ", "\\\n  ", "\n    12\t", "\n+", "\x1b[0m", ""])
    layout = rng.choice([support.xxd, support.hexdump, support.od, support.od_characters])
    return rng.choice(
        [
            form[:cut] + gap + form[cut:],
            form[cut:],
            numbered("\n".join(rows(form, rng.randrange(16, 40)))),
            dump("_" * rng.randrange(16) + secret, layout),
            numbered(pem(size=100)),
            "\n".join(pem(size=150).split("\n")[rng.randrange(3) : rng.choice([3, None])]),
            numbered("\n".join(rows(b64(pem(size=100)), 76))),
            f'passphrase: amber falcon maple\npassword = "amber falcon {rng.choice(["maple river", "was"])}"',
            "密码是 " + noise(9) + "，请输入密码：" + noise(9),  # noqa: RUF001
            PROSE[: rng.randrange(80)],
            f"{secret} {rng.choice(['is one', '12', '/Users/anna/Projects/shop/deploy'])}\n{form[cut:]}",
        ]
    )


@pytest.mark.parametrize("seed", range(4))
def test_any_split_joins_to_the_masked_whole(seed, monkeypatch):
    monkeypatch.setattr(Redactor, "remember", lambda *_: None)
    rng, fence = random.Random(seed), redactor(extra=KNOWN)
    texts = [rng.choice(" \n").join(disguised(rng) for _ in range(2)) for _ in range(60)]
    for text in (*texts, *cases.mixed(rng, SECRET, 100)):
        assert streamed(fence, text, rng) == fence.mask(text), text


def test_any_split_of_the_varied_layouts(monkeypatch):
    monkeypatch.setattr(Redactor, "remember", lambda *_: None)
    rng, fence = random.Random(0), redactor()
    for layout in (*cases.varied("secrets"), *cases.varied("ordinary")):
        text = f"{cases.fill(layout, rng)[0]}\nThat is all."
        assert streamed(fence, text, rng) == fence.mask(text), text


def test_a_text_longer_than_a_rule_looks_back(monkeypatch):
    monkeypatch.setattr(Redactor, "remember", lambda *_: None)
    rng, fence = random.Random(0), redactor(extra=KNOWN)
    text = "\n".join(cases.mixed(rng, SECRET, 150))
    assert len(text) > 2.5 * REACH
    masker = StreamMasker(fence)
    assert "".join(map(masker.feed, rows(text, 97))) + masker.finish() == fence.mask(text)


@pytest.mark.parametrize("value", [noise(14), "amber falcon maple river"])
def test_a_value_is_remembered_within_the_stream_and_counted_only_with_its_block(value):
    fence = redactor()
    text = f'Set password = "{value}" and then type {value} at the prompt.'
    expected = text.replace(value, "[REDACTED:password]")
    assert streamed(fence, text, random.Random(1)) == expected
    assert not fence.counts
    assert fence.mask(text) == expected


@pytest.mark.parametrize("text", [PROSE, "测试失败的原因是令牌已经过期所以需要重新登录" * 3])
def test_prose_is_released_within_two_words(text):
    masker = StreamMasker(redactor({f"N{n}_TOKEN": noise(20 + n, seed=n) for n in range(20)}))
    out = ""
    for end, character in enumerate(text, 1):
        out += masker.feed(character)
        held = text[len(out) : end]
        assert len(held.split()) <= 2 or len(held) < 12, held
        assert len(held) < 30
    assert out + masker.finish() == text


@pytest.mark.parametrize("kind", ["password", "symbols", "token", "base64", "base32", "aws-secret"])
def test_a_value_that_gets_its_label_later_has_not_left(kind, forgetting):
    rng, left = random.Random(kind), 0
    for _ in range(50):
        value, fence = cases.VALUES[kind](rng), forgetting()
        bare = rng.choice(["Try {} first.", "`{}`", "- **{}**,", 'connect("{}")', "{}"]).format(value)
        text = f'{bare}\n{PROSE * rng.randrange(3)}password = "{value}" is the setting.'
        left += streamed(fence, text, rng) != fence.mask(text)
    assert left <= 1  # Chance makes a few values look like a path or like code.


@pytest.mark.parametrize("value", [noise(40, cases.HEX), cases.VALUES["uuid"](random.Random(0))])
def test_a_hash_waits_unless_it_is_called_an_id(value, forgetting):
    def is_out(text):
        return value in StreamMasker(forgetting()).feed(text)

    assert is_out(f"In commit {value} we ") and is_out(f"See /var/runs/{value}/log for ")
    assert not is_out(f"Take {value} and {PROSE}")


def test_the_words_of_code_do_not_wait():
    text = (
        "Run `pytest tests/test_api2.py::test_login_404` on 3f2a9c1e with claude-sonnet-4-5-20250929, see "
        "https://shop.test/docs/v2/Errors#E1234 and PROJ-12345. HTMLParser2 calls "
        "base64.b64decode(sys.argv[2]) on x86_64-linux at 2031-04-05T10:20:30Z"
        ", then `useEffect` with react@18.3.1 [0-9a-fA-F] 1024x768 and so on "
    )
    assert StreamMasker(redactor()).feed(text) == text


def test_words_go_on_straight_after_a_whole_known_secret():
    masker = StreamMasker(redactor({"A_KEY": SECRET}))
    assert masker.feed(f"Use {SECRET} for it. ") == "Use [REDACTED:A_KEY] for it. "


@pytest.mark.parametrize("secret", ["otter-quilt", "two plain words"])
def test_a_secret_of_an_earlier_run_does_not_leave(secret):
    fence = redactor()
    fence.inherit(redactor({"OLD_PASSWORD": secret}).inherit({}))
    assert streamed(fence, f"It was {secret} then.", random.Random(1)) == "It was [REDACTED:secret] then."
