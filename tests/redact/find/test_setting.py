"""The same value is judged by where it stands: in source code, or in what a program printed."""

import base64
import random

import pytest

from tests.redact.support import HEX, masked_as_a_result, noise

WORD = noise(24)
DIGITS = noise(32, HEX)
DIGEST = base64.b64encode(random.Random(1).randbytes(32)).decode()
CODE = "".join(f"def step_{name}(order):\n    return order.{name}()\n\n" for name in "abcdef")


@pytest.mark.parametrize(
    "line",
    [
        f'expected = "{DIGEST}"',
        f"table.lookup({WORD})",
        f'login(password)\ncheck(order, "{DIGITS}")',
        "connect(password=hunter2)",
    ],
)
def test_what_is_a_secret_in_a_report_is_a_name_or_a_sample_in_source(line):
    source = f"{CODE}{line}\n"
    report = f"Traceback (most recent call last):\n{source}"
    assert masked_as_a_result(source) == source
    assert masked_as_a_result(report) != report


@pytest.mark.parametrize(
    ("line", "secret"),
    [('client = Shop("@@")', WORD), ('SIGNING_KEY = "@@"', DIGEST), ("db_password: @@", "hunter2")],
)
def test_a_string_or_a_setting_in_source_is_masked(line, secret):
    assert secret not in masked_as_a_result(CODE + line.replace("@@", secret))


@pytest.mark.parametrize("word", ["Harbor2031!", "Maple#Otter77", "Welcome@123"])
def test_an_ornate_password_is_masked_wherever_it_stands(word):
    assert masked_as_a_result(f"sent {word} to anna") == "sent [REDACTED:password] to anna"


@pytest.mark.parametrize(
    "text", ["Parser#parse2", "Harbor@2.31.0", "Outer$Inner12", "java.lang.Object@1b6d3586", "Issue#2031"]
)
def test_marks_and_numbers_in_code_make_no_password(text):
    assert masked_as_a_result(f"see {text} too") == f"see {text} too"
