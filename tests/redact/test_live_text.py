"""Which words of a text that arrives in pieces wait. tests/feed/test_deltas.py has the join to the whole."""

import random

import pytest

from tests.redact.corpus import cases
from tests.redact.support import noise, redactor
from tests.redact.writing import PROSE, ROUNDS, SECRET
from wrapper.redact.holdback import first_doubt
from wrapper.redact.live_text import StreamMasker


def streamed(fence, text, rng):
    masker, out, at = StreamMasker(fence), [], 0
    longest = rng.choice([2, 8, 20, 80])
    while at < len(text):
        size = rng.randint(1, longest)
        out.append(masker.feed(text[at : at + size]))
        at += size
    return "".join(out) + masker.end()


@pytest.mark.parametrize("value", [noise(14), "amber falcon maple river"])
def test_a_value_is_remembered_within_the_stream_and_counted_only_with_its_block(value):
    fence = redactor()
    text = f'Set password = "{value}" and then type {value} at the prompt.'
    expected = text.replace(value, "[REDACTED:password]")
    assert streamed(fence, text, random.Random(1)) == expected
    assert not fence.counts and not fence.memory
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
    assert out + masker.end() == text


def waiting(values, rng):
    frames = ["Try {} first.", "`{}`", "- **{}**,", 'connect("{}")', "{}", "https://shop.test/in/{}"]
    texts = [rng.choice(frames).format(value).encode() for value in values]
    return sum(first_doubt(text, [], 0, len(text)) < len(text) for text in texts)


def test_generated_secrets_wait():
    """CCW_TEST_ROUNDS=300 gives the figure in the docs."""
    rng = random.Random(0)
    kinds = "password symbols token hex uuid base64 base32 percent fingerprint aws-secret"
    values = [cases.VALUES[kind](rng) for kind in kinds.split() for _ in range(100 * ROUNDS)]
    print(f"{(left := len(values) - waiting(values, rng))} of {len(values)} do not wait")
    assert left <= len(values) / 10_000


def test_made_up_passwords_wait():
    values = (
        "hunter22 Welcome1 Passw0rd P@ssword Summer2024 s3cr3t-pass Tr0ub4dor&3 qwerty123 ADMIN2024 "
        "my-s3cret-pw correcthorsebatterystaple amber-falcon-maple-river Winter.Harbor42 "
        "https://shop.test/in/q7Zk2mXp9vB4nT6w Python123 Windows2031 Windows11!x Office-Tiger-42 "
        "Tiger-42-Lamp amber-cloud-maple-river https://shop.test/in?page=2&code=Tiger2031!"
    )
    assert [value for value in values.split() if not waiting([value], random.Random(0))] == []


@pytest.mark.parametrize("value", [noise(40, cases.HEX), cases.VALUES["uuid"](random.Random(0))])
def test_a_hash_waits_unless_it_is_called_an_id(value):
    fence = redactor()

    def is_out(text):
        return value in StreamMasker(fence).feed(text)

    assert is_out(f"In commit {value} we ") and is_out(f"See /var/runs/{value}/log for ")
    assert not is_out(f"Take {value} and {PROSE}") and not is_out(
        f"Post to https://shop.test/in/{value} and "
    )


def test_the_words_of_code_do_not_wait():
    text = (
        "Run `pytest tests/test_api2.py::test_login_404` on 3f2a9c1e with claude-sonnet-4-5-20250929, see "
        "https://shop.test/docs/v2/Errors#limits and PROJ-12345. HTMLParser2 calls "
        "base64.b64decode(sys.argv[2]) on x86_64-linux at 2031-04-05T10:20:30Z"
        ", then `useEffect` with react@18.3.1 [0-9a-fA-F] 1024x768 and so on. "
        "PostgreSQL (Apache-2.0) raises JSONDecodeError in toISOString(), "
        "see https://shop.test/how-rows-get-sorted "
    )
    assert StreamMasker(redactor()).feed(text) == text


def test_names_and_notation_that_look_like_passwords_do_not_wait():
    names = (
        "Windows11 iPhone15 Office365 python311 GPT-4-turbo GPT-4o-mini Llama-3.1-70B Claude-3.5-Sonnet "
        "Tier-1-support eslint-plugin-react-hooks aws-load-balancer-controller border-top-left-radius "
        "feature/add-rate-limit-support 2**attempt nn.Conv2d BatchNorm2d OAuth2Client EC2Instance "
        "internationalization handleV2Login calc(100%-2rem) +%Y-%m-%dT%H:%M:%SZ shop-api-7d9f8b6c5d-x2k4p "
        "https://shop.test/find?q=shoes&limit=20&offset=40 ^[A-Za-z0-9._%+-]+@[a-z0-9.-]+$"
    )
    for text in (f"We use {name} for all that. " for name in names.split()):
        assert StreamMasker(redactor()).feed(text) == text


def test_words_go_on_straight_after_a_whole_known_secret():
    masker = StreamMasker(redactor({"A_KEY": SECRET}))
    assert masker.feed(f"Use {SECRET} for it. ") == "Use [REDACTED:A_KEY] for it. "


@pytest.mark.parametrize("secret", ["otter-quilt", "two plain words"])
def test_a_secret_of_an_earlier_run_does_not_leave(secret):
    fence = redactor()
    fence.inherit(redactor({"OLD_PASSWORD": secret}).inherit({}))
    assert streamed(fence, f"It was {secret} then.", random.Random(1)) == "It was [REDACTED:secret] then."
