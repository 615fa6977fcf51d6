"""What is masked in a finished result is masked in the output so far, wherever that is cut."""

import random

import pytest

from tests.redact.corpus import cases
from tests.redact.support import is_hidden, masked_as_a_result, noise, pem, redactor, rows
from wrapper.redact.live_output import OutputMasker

SHARES = 4


def previews(text, cuts, fence=None, command="make"):
    """What leaves if the command pauses at each cut: all from the start of the line that was open."""
    masker = OutputMasker(fence or redactor(), command)
    shown = []
    line_start = 0
    for cut in [*sorted(cuts), len(text)]:
        shown.append(masker.mask(text[line_start:cut], lead=text[:line_start]))
        line_start = text.rfind("\n", 0, cut) + 1
    return shown


def line_ends(text):
    return [at + 1 for at, character in enumerate(text) if character == "\n"]


@pytest.mark.parametrize("share", range(SHARES))
def test_no_secret_of_the_corpus_leaves_wherever_the_output_is_cut(share):
    fence = redactor()
    leaks = []
    for layout in cases.layouts_with_secrets()[share::SHARES]:
        rng = random.Random(layout)
        text, secrets = cases.fill(layout, rng)
        result = masked_as_a_result(text)
        hidden = [secret for secret in secrets if is_hidden(text, [secret], result)]
        cuts = line_ends(text) + [rng.randrange(len(text)) for _ in range(3)]
        leaks += [shown for shown in previews(text + "\n", cuts, fence) if not is_hidden(text, hidden, shown)]
    assert leaks == []


def test_a_key_is_masked_row_by_row():
    key = pem()
    shown = "".join(previews(f"{key}\n", line_ends(key)))
    assert is_hidden(key, key.split("\n")[1:-1], shown)


def test_a_value_is_masked_before_its_name_has_come():
    text = "value: orchid-7714\nname: DB_PASSWORD\n"
    assert previews(text, line_ends(text)[:1]) == ["value: [REDACTED:unsure]\n", "name: DB_PASSWORD\n"]


def test_the_command_says_that_a_bare_word_is_a_secret():
    assert previews("meadowlark\n", [], command="cat password.txt") == ["[REDACTED:password]\n"]
    assert previews("meadowlark\n", [], command="cat bird.txt") == ["meadowlark\n"]


@pytest.mark.parametrize("secret", ["plain words only here", noise(40)])
def test_a_known_secret_is_masked_wherever_it_is_cut_or_wrapped(secret):
    for text in (f"got {secret} back\n", "\n".join(rows(secret, 8)) + "\n"):
        for shown in previews(text, range(len(text)), redactor({"MY_TOKEN": secret})):
            assert is_hidden("", [secret], shown)


def test_the_redactor_learns_nothing():
    fence = redactor()
    text = 'password = "amber falcon maple river"\ntype amber falcon maple river\n'
    assert previews(text, line_ends(text)[:1], fence)[1] == "type [REDACTED:password]\n"
    assert not fence.memory and not fence.counts


@pytest.mark.parametrize(
    "text",
    [
        "Continue? [y/N] ",
        "Password:",
        "modified: data/blog/build-a-cheap-but-fast-nas.mdx\n",
        "in ShopWeb.HeatmapLiveTest (module)\n",
        "Enter your name",
        "waiting for http://localhost:3000/health ",
        "Enter the password again: ",
        "   Compiling proc-macro2 v1.0.92\n",
        "    at processTicksAndRejections (node:internal/process/task_queues:95:5)\n",
        " 45%|####      | 45/100 [00:03<00:04, 12.3it/s]",
        "tests/test_api.py::test_login_v2 PASSED [ 12%]\n",
        "src/components/Button2.test.tsx:12:5 error TS2345\n",
        "2031-01-04T21:00:32.123Z INFO listening on http://localhost:3000/api/v1\n",
    ],
)
def test_ordinary_output_is_kept(text):
    assert previews(text, []) == [text]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("the db password's meadowwi", "the db password's [REDACTED:unsure]"),
        ("caddy hash-password --plaintext islanddrag", "caddy hash-password --plaintext [REDACTED:unsure]"),
        ('MNEMONIC="rocket maple violet-copper rocket win', 'MNEMONIC="[REDACTED:unsure]'),
        ("sftp://backup:A8bi=XG", "sftp://backup:[REDACTED:unsure]"),
        ("echo -n copperwinte", "echo -n [REDACTED:unsure]"),
        ("- value: E-ljud", "- value: [REDACTED:unsure]"),
        ("tr5_GHA6kwu*%dx is ", "[REDACTED:unsure] is "),
    ],
)
def test_an_unfinished_line_does_not_give_away_a_password(text, shown):
    assert previews(text, []) == [shown]


def test_colours_are_left_out():
    assert previews("\x1b[32mPASSED\x1b[0m\n", []) == ["PASSED\n"]


@pytest.mark.parametrize("kind", ["token", "hex", "uuid", "base64", "base32", "aws-secret", "password"])
def test_bare_values_are_masked_before_any_name(kind):
    rng = random.Random(0)
    values = [cases.VALUES[kind](rng) for _ in range(100)]
    fence = redactor()
    assert [x for x in values if not is_hidden("", [x], previews(f"{x}\n", [], fence)[0])] == []


def test_a_url_is_kept_up_to_its_secret():
    secret = noise(24)
    shown = previews(f"POST /deploy/eu-wset-1/shop?token={secret}\n", [], redactor({"MY_TOKEN": secret}))
    assert shown == ["POST /deploy/eu-wset-1/shop?token=[REDACTED:MY_TOKEN]\n"]
