import re

import pytest

from wrapper.claude.hooks import mcp_forms
from wrapper.text.display import request_text

NAMED = {"type": "string", "enum": ["eu1", "us1"], "enumNames": ["Europe", "America"]}
TITLED = {"type": "string", "oneOf": [{"const": "eu1", "title": "Europe"}]}
SEVERAL = {
    "type": "array",
    "maxItems": 2,
    "items": {"anyOf": [{"const": c, "title": c.upper()} for c in "abc"]},
}


def form(required=(), **fields):
    return mcp_forms.as_input("s", "Deploy?", {"properties": fields, "required": list(required)}, "")


def test_a_field_is_shown_with_its_description_and_the_names_of_its_options():
    shown = form(["region"], region=NAMED | {"title": "Region", "description": "Where it runs"}, note={})
    assert shown["questions"][0] == {
        "question": "Deploy? (region)",
        "header": "Region",
        "description": "Where it runs",
        "options": [{"label": "eu1", "description": "Europe"}, {"label": "us1", "description": "America"}],
        "multiSelect": False,
        "required": True,
    }
    assert request_text("question", shown).splitlines() == [
        "Deploy? (region)",
        "  Region: Where it runs",
        "  1. eu1: Europe",
        "  2. us1: America",
        "Deploy? (note) (optional)",
    ]


def test_a_link_to_open_has_no_questions():
    assert mcp_forms.as_input("s", "Log in", None, "https://a.example") == {
        "server": "s",
        "message": "Log in",
        "url": "https://a.example",
    }


def test_a_server_is_not_taken_for_one_with_a_longer_name():
    assert [mcp_forms.is_of_server(tool, "mcp__a") for tool in ("mcp__a__t", "mcp__ab__t")] == [True, False]


@pytest.mark.parametrize(
    ("field", "answer", "value"),
    [
        ({"type": "integer", "minimum": 0, "maximum": 3}, "3", 3),
        ({"type": "integer", "enum": [1, 2]}, 2, 2),
        ({"type": "number"}, "1.5", 1.5),
        ({"type": "boolean"}, "no", False),
        ({"type": "boolean"}, "true", True),
        ({"type": "boolean"}, False, False),
        ({"type": "string", "format": "email"}, "a@b.example", "a@b.example"),
        ({"type": "string", "pattern": "("}, "x", "x"),
        ({"type": "string", "default": "d"}, "", "d"),
        (NAMED, "us1", "us1"),
        (NAMED, "America", "us1"),
        (TITLED, "Europe", "eu1"),
        (SEVERAL, "a, B", ["a", "b"]),
        (SEVERAL, ["c"], ["c"]),
    ],
)
def test_an_answer_gets_the_fields_type(field, answer, value):
    content = mcp_forms.filled(form(["f"], f=field), {"f": answer})
    assert (content, type(content["f"])) == ({"f": value}, type(value))


@pytest.mark.parametrize(
    ("field", "answer", "cause"),
    [
        ({"type": "integer"}, "many", "Expected `int`"),
        ({"type": "integer", "minimum": 1}, "0", "less than the minimum of 1"),
        ({"type": "number", "maximum": 1}, 1.5, "greater than the maximum of 1"),
        ({"type": "number"}, "nan", "not a finite number"),
        ({"type": "string", "minLength": 3}, "ab", "shorter than 3"),
        ({"type": "string", "maxLength": 1}, "ab", "longer than 1"),
        ({"type": "string", "pattern": "^a"}, "b", "does not match"),
        *(({"type": "string", "format": name}, "no", name) for name in ("email", "uri", "date", "date-time")),
        (NAMED, "Asia", "must be among eu1, us1"),
        (SEVERAL, "a, d", "must be among a, b, c"),
        (SEVERAL, "a, b, c", "more than 2 items"),
        (SEVERAL | {"minItems": 1}, [], "less than 1 item"),
    ],
)
def test_an_answer_that_breaks_the_schema_is_refused_with_the_cause(field, answer, cause):
    with pytest.raises(ValueError, match=f"the answer for 'f': .*{re.escape(cause)}"):
        mcp_forms.filled(form(f=field), {"f": answer})


def test_a_refusal_does_not_quote_the_answer():
    with pytest.raises(ValueError, match=r"^the answer for 'f': it is longer than 1 character$"):
        mcp_forms.filled(form(f={"maxLength": 1}), {"f": "hunter2"})


@pytest.mark.parametrize("key", ["f", "Deploy? (f)", "Deploy?"])
def test_a_lone_field_goes_by_its_name_its_question_or_the_message(key):
    assert mcp_forms.filled(form(f={}), {key: "x"}) == {"f": "x"}


@pytest.mark.parametrize(
    ("answers", "cause"),
    [({"b": "x"}, "needs an entry for 'a'"), ({"a": "x", "c": "x"}, "did not ask for 'c'")],
)
def test_a_missing_or_stray_answer_is_refused(answers, cause):
    with pytest.raises(ValueError, match=cause):
        mcp_forms.filled(form(["a"], a={}, b={}), answers)
