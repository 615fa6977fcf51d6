"""What counts as a JSON result, and the reason that is given when nothing does."""

import json

import pytest

from wrapper.session.turns import output_schema
from wrapper.session.turns.schema_validator import examine

NOT_JSON = "it is not JSON, and does not end with a code block"
UNCARRIED = "it holds a number or a character that JSON cannot carry"
ECHO = {"problem": "it repeats the schema, and gives no value that fits it"}
LOOSE = {
    "type": "object",
    "title": "Count",
    "properties": {"n": {"type": "integer", "description": "How many"}},
}


@pytest.mark.parametrize(
    ("answer", "output"),
    [
        ("null", None),
        ("{}", {}),
        (' {"a": "```"} ', {"a": "```"}),
        ('Here:\n```json\n{"a": "```"}\n```\n', {"a": "```"}),
        ('```json\r\n{"a": 1}\r\n```\nor rather\n```\n[2]\n```', [2]),
        ("1. Result:\n   ````JSON\n   [3]\n   ````", [3]),
        ("It is: ~~~json\n4~~~", 4),
        ("I ran:\n```sh\nls\n```\nand got:\n```jsonc\n5\n```", 5),
        ("[" * 100 + "]" * 100, json.loads("[" * 100 + "]" * 100)),
    ],
)
def test_a_whole_answer_or_the_block_that_ends_it_is_the_result(answer, output):
    assert examine({}, answer) == {"output": output}


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        ("", NOT_JSON),
        ("I could not review this: the type string[] failed", NOT_JSON),
        ('The config has {"a": 1}', NOT_JSON),
        ("```json\n[]\n```\nis what I would say, had I looked.", "it does not end with a closed code block"),
        ("```json\n[1]", "it does not end with a closed code block"),
        (
            "```json\n[]\n```\nNo:\n```\noops\n```",
            "its last code block is not valid JSON: Expecting value (line 1, column 1)",
        ),
        ("It fails on:\n```ts\n[]\n```", "its last code block is marked as another language than JSON"),
        (
            "```json\n1\n```\nfrom:\n```py\n2\n```",
            "its last code block is marked as another language than JSON",
        ),
        ("It fails on ```[]```", "its code block does not begin on a line of its own"),
        ("[] is all I have", "it is not valid JSON: Extra data (line 1, column 4)"),
        ("[NaN]", UNCARRIED),
        ("[1e999]", UNCARRIED),
        ('"\\ud800"', UNCARRIED),
        ("[" * 101 + "]" * 101, "it is nested more than 100 levels deep"),
        ('{"a":' * 101 + "1" + "}" * 101, "it is nested more than 100 levels deep"),
        ("[" * 10**5, "it is nested more than 100 levels deep"),
    ],
    ids=lambda value: value[:30],
)
def test_any_other_answer_gets_its_true_reason(answer, problem):
    assert examine({}, answer) == {"problem": problem}


@pytest.mark.parametrize(
    "echo",
    [
        LOOSE,
        {"type": "object", "title": "Count"},
        {"$schema": "draft", "type": "object", "properties": {"n": {"type": "integer"}}},
        {"type": "object", "properties": {"n": 3}},
    ],
)
def test_an_echo_of_the_schema_is_no_result(echo):
    assert examine(LOOSE, f"```json\n{json.dumps(echo)}\n```") == ECHO


@pytest.mark.parametrize(
    ("schema", "output"),
    [
        (LOOSE, {}),
        (LOOSE, {"title": "Count"}),
        ({"type": "object", "properties": {"type": {"type": "string"}}}, {"type": "object"}),
        ({"type": "object"}, {"type": "object", "properties": {"n": {}}}),
    ],
)
def test_a_value_that_only_resembles_a_schema_is_a_result(schema, output):
    assert examine(schema, json.dumps(output)) == {"output": output}


def test_a_problem_names_the_place_and_not_the_value():
    assert examine(LOOSE, '{"n": "hunter2"}') == {"problem": 'at /n: the value is not of type "integer"'}


def test_only_the_first_ten_problems_are_named():
    problem = examine({"items": {"type": "null"}}, json.dumps([1] * 30))["problem"]
    assert [part.partition(":")[0] for part in problem.split("; ")] == [f"at /{n}" for n in range(10)]


def test_a_long_problem_is_dropped_whole():
    answer = json.dumps({"k" * 1000: 1})
    assert examine({"additionalProperties": {"type": "null"}}, answer) == {
        "problem": "a value is not allowed"
    }


def test_a_sound_schema_by_itself_has_no_problem():
    assert output_schema.examine(json.dumps(LOOSE)) == output_schema.Validation()


def test_a_wrong_answer_is_worth_another_try():
    assert output_schema.examine("{}", "no") == output_schema.Validation(NOT_JSON, is_hopeless=False)


def test_a_reference_must_stay_inside_the_schema(tmp_path):
    (tmp_path / "local.json").write_text("{}")
    assert "must point inside" in examine({"$ref": f"file://{tmp_path}/local.json"}, None)["problem"]
