import json

import pytest

from wrapper.claude.hooks import mcp_forms
from wrapper.claude.signals import Asked, Suggestion
from wrapper.protocol.bodies import Decision
from wrapper.session.approvals.verdicts import verdict
from wrapper.session.machine.messages import Approval
from wrapper.session.refusal import BadInput

MASK = "[REDACTED:KEY]"
RULE = Suggestion("Bash(ls)", ({"type": "addRules"},))
CALL = Asked(
    tool="Bash", input={"command": "use hunter2", "env": {"A": "hunter2", "B": "b"}}, suggestion=RULE
)
QUESTION = Asked(
    tool="AskUserQuestion", kind="question", input={"questions": [{"question": "Is hunter2 ok?"}]}
)
SCHEMA = {"properties": {"n": {"type": "integer", "maximum": 5}}}
FORM = Asked(
    tool="mcp__s", kind="question", is_form=True, input=mcp_forms.as_input("s", "hunter2", SCHEMA, "")
)


def decide(asked, *values, **fields):
    def masked(value):
        return json.loads(json.dumps(value).replace("hunter2", MASK))

    return verdict(Approval("id", "turn", "call", asked), Decision(*values, **fields), "ann", masked)


def told(decided):
    output = json.loads(decided.answer)["hookSpecificOutput"]
    return output.get("decision", output)


def test_a_plain_allow_changes_nothing_and_keeps_no_rule():
    decided = decide(CALL, "allow", "Go on.")
    assert told(decided) == {"behavior": "allow"}
    assert (decided.approval_id, decided.decision, decided.by) == ("id", "allow", "api")
    assert (decided.caller, decided.message, decided.edited, decided.rule) == ("ann", "Go on.", None, "")


def test_always_accepts_the_suggested_rule():
    decided = decide(CALL, "allow", always=True)
    assert (decided.rule, told(decided)["updatedPermissions"]) == ("Bash(ls)", [{"type": "addRules"}])


@pytest.mark.parametrize(("message", "to_model"), [("No.", "No."), (None, "The operator denied this.")])
def test_a_denial_gives_the_model_a_reason(message, to_model):
    decided = decide(CALL, "deny", message)
    assert told(decided) == {"behavior": "deny", "message": to_model}
    assert (decided.decision, decided.message, decided.caller) == ("deny", message or "", "ann")


def test_an_edit_gets_back_the_secrets_that_it_left_alone():
    decided = decide(CALL, "allow", input={"command": f"use {MASK}", "env": {"A": MASK, "B": "c"}})
    expected = {"command": "use hunter2", "env": {"A": "hunter2", "B": "c"}}
    assert told(decided)["updatedInput"] == decided.edited == expected


def test_the_input_as_it_was_shown_is_no_edit():
    assert (
        decide(CALL, "allow", input={"command": f"use {MASK}", "env": {"A": MASK, "B": "b"}}).edited is None
    )


@pytest.mark.parametrize("key", ["Is hunter2 ok?", f"Is {MASK} ok?"])
def test_an_answer_reaches_claude_under_the_real_question(key):
    updated = told(decide(QUESTION, "allow", answers={key: "Yes"}))["updatedInput"]
    assert updated == QUESTION.input | {"answers": {"Is hunter2 ok?": "Yes"}}


@pytest.mark.parametrize("given", [{"answers": {f"{MASK} (n)": "3"}}, {"input": {"n": 3}}])
def test_a_form_is_filled_by_question_or_by_field(given):
    assert told(decide(FORM, "allow", **given))["content"] == {"n": 3}


@pytest.mark.parametrize(
    ("asked", "decision", "fields", "cause"),
    [
        (CALL, "deny", {"always": True}, "only with allow"),
        (CALL, "deny", {"input": {}}, "only with allow"),
        (CALL, "allow", {"input": {"command": f"sudo use {MASK}"}}, "mask in a value that was edited"),
        (QUESTION, "allow", {}, "a string for each question"),
        (QUESTION, "allow", {"answers": {"Is hunter2 ok?": 1}}, "a string for each question"),
        (FORM, "allow", {"answers": {"n": 6}}, "the answer for 'n'"),
    ],
)
def test_a_decision_that_makes_no_sense_is_refused(asked, decision, fields, cause):
    with pytest.raises(BadInput, match=cause):
        decide(asked, decision, **fields)
