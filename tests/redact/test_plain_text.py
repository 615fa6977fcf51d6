"""Colours, escapes and line prefixes hide no secret, and stay where they were."""

import json

import pytest

from tests.redact.support import masked_as_a_result, noise, redactor
from wrapper.redact import plain_text

ON, OFF = "\x1b[01;31m\x1b[K", "\x1b[m\x1b[K"


def plain(text):
    return plain_text.plain(plain_text.without_colours(text.encode()))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"a{ON}b{OFF}c", "abc"),
        (json.dumps(f'a\n"b"{ON}'), '"a\n"b""'),
        ("&#x27;a&#x27; &amp; b", "'a' & b"),
        ("next=%3Fa%3D1%26b%2F", "next=?a=1&b%2F"),
        ("     1\ta\r\n     2→b", "a\nb"),
        ("src/a.py:7:a\nb.py:8:b\nweb-1  | c", "a\nb\nc"),
        ("+a\n-b\n- c\n--d", "a\nb\n- c\n--d"),
        ("db.shop.test:5432:shop", "db.shop.test:5432:shop"),
    ],
)
def test_what_is_taken_off(text, expected):
    assert plain(text).text == f"\n{expected}\n".encode()


@pytest.mark.parametrize("slice_bytes", [16, 1 << 17])
def test_a_stretch_leads_back_to_where_it_came_from(slice_bytes, monkeypatch):
    monkeypatch.setattr(plain_text, "SLICE_BYTES", slice_bytes)
    text = "     1\tone\n" * 9 + f'+\\"{ON}tw&amp;o{OFF}\\"'
    view = plain(text)
    start = view.text.index(b"tw&o")
    assert text[slice(*view.original(start, start + 4))] == "tw&amp;o"


def test_a_token_whose_prefix_grep_has_coloured():
    assert masked_as_a_result(f"a {ON}ghp_{OFF}{noise(36)} b") == f"a {ON}[REDACTED:github-token] b"


def test_a_name_that_grep_has_coloured():
    assert masked_as_a_result(f"pa{ON}ss{OFF}word: hunter2") == f"pa{ON}ss{OFF}word: [REDACTED:password]"


@pytest.mark.parametrize("is_known", [True, False])
def test_a_password_with_colour_inside_it(is_known):
    fence = redactor({"DB_PASSWORD": "HollowPine7734"} if is_known else {})
    fence.mask("password: HollowPine7734")
    label = "DB_PASSWORD" if is_known else "password"
    assert masked_as_a_result(f"try Hol{ON}low{OFF}Pine7734 now", fence) == f"try [REDACTED:{label}] now"
