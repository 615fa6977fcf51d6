"""Which words of a text that arrives in pieces wait. tests/feed/test_deltas.py has the join to the whole."""

import random

import pytest

from tests.redact.corpus import cases
from tests.redact.support import noise, redactor
from tests.redact.writing import PROSE, SECRET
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


@pytest.mark.parametrize("kind", ["token", "hex", "uuid", "base64", "base32", "percent", "aws-secret"])
def test_generated_secrets_wait(kind):
    rng = random.Random(0)
    values = [cases.VALUES[kind](rng) for _ in range(100)]
    assert [value for value in values if not waiting([value], rng)] == []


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


def test_names_and_notation_that_look_like_passwords_do_not_wait():
    names = (
        "tests/test_api2.py::test_login_404 3f2a9c1e claude-sonnet-4-5-20250929 PROJ-12345 HTMLParser2 "
        "https://shop.test/docs/v2/Errors#limits base64.b64decode(sys.argv[2]) x86_64-linux react@18.3.1 "
        "2031-04-05T10:20:30Z `useEffect` [0-9a-fA-F] 1024x768 PostgreSQL (Apache-2.0) JSONDecodeError "
        "toISOString() https://shop.test/how-rows-get-sorted Windows11 GPT-4-turbo Llama-3.1-70B "
        "Claude-3.5-Sonnet Tier-1-support eslint-plugin-react-hooks aws-load-balancer-controller "
        "border-top-left-radius feature/add-rate-limit-support 2**attempt nn.Conv2d BatchNorm2d OAuth2Client "
        "EC2Instance internationalization handleV2Login calc(100%-2rem) +%Y-%m-%dT%H:%M:%SZ "
        "shop-api-7d9f8b6c5d-x2k4p https://shop.test/find?q=shoes&limit=20&offset=40"
    )
    texts = [f"We use {name} for all that. " for name in names.split()]
    assert [text for text in texts if StreamMasker(redactor()).feed(text) != text] == []


def test_words_go_on_straight_after_a_whole_known_secret():
    masker = StreamMasker(redactor({"A_KEY": SECRET}))
    assert masker.feed(f"Use {SECRET} for it. ") == "Use [REDACTED:A_KEY] for it. "


@pytest.mark.parametrize("secret", ["otter-quilt", "two plain words"])
def test_a_secret_of_an_earlier_run_does_not_leave(secret):
    fence = redactor()
    redactor({"OLD_PASSWORD": secret}).inherit({}, save=fence.inherit)
    assert streamed(fence, f"It was {secret} then.", random.Random(1)) == "It was [REDACTED:secret] then."
