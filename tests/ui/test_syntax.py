"""Syntax colours, with no browser."""

import random

import pytest

from wrapper.ui import syntax
from wrapper.ui.syntax import tokens_of


def test_code_is_cut_into_kinds():
    assert tokens_of('def f(): return "a"  # why', "python") == [
        ("keyword", "def"),
        ("", " "),
        ("name", "f"),
        ("", "(): "),
        ("keyword", "return"),
        ("", " "),
        ("string", '"a"'),
        ("", "  "),
        ("comment", "# why"),
    ]


@pytest.mark.parametrize("name", ["py", "Python", "src/app.v2/main.py", "deploy/Dockerfile", "Makefile"])
def test_a_language_is_known_by_its_names_and_files(name):
    assert tokens_of("# why", name) == [("comment", "# why")]


@pytest.mark.parametrize("language", syntax.LANGUAGES)
def test_the_tokens_join_to_the_code(language):
    rng = random.Random(language)
    pieces = [*"\"'`#<>{}[]()\\$=:;\t ", "\n", "\r\n", "/*", "if ", "12", "é", "\ufeff", "😀", "word"]
    for _ in range(20):
        code = "".join(rng.choices(pieces, k=rng.randrange(40)))
        assert "".join(text for _, text in tokens_of(code, language)) == code


@pytest.mark.parametrize("whole", ["[REDACTED:if#2]", "👩\u200d💻", "\\\r"])
def test_what_the_page_marks_stays_in_one_token(whole):
    assert any(whole in text for _, text in tokens_of(f"key = {whole}\nelse", "python"))


@pytest.mark.parametrize(
    ("code", "name"),
    [("if x", "no-such-language"), ("if x\n" * 50_000, "python"), ("if " * 1000, "python")],
    ids=["unknown", "long", "wide"],
)
def test_code_past_the_limits_stays_plain(code, name):
    assert tokens_of(code, name) == [("", code)]


def test_a_lexer_that_runs_out_of_time_leaves_the_rest_plain(monkeypatch):
    monkeypatch.setattr(syntax, "MAX_CPU_SECONDS", -1)
    assert tokens_of("if x: pass", "python") == [("", "if x: pass")]
