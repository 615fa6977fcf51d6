"""What records say to the state machine."""

import pytest

from tests.transcript.made import assistant, call, line, result, user
from wrapper.protocol.events import Usage
from wrapper.transcript.parse.facts import Ruling, join_blocks
from wrapper.transcript.parse.memory import ParserMemory
from wrapper.transcript.parse.turn_parser import Spent, TurnParser

NOTIFICATION = "<task-notification><task-id>b1</task-id><status>completed</status></task-notification>"


def gathered(*lines):
    parser = TurnParser(ParserMemory(), lambda prompt_id, *_: prompt_id.upper())
    parser.parse([user("first", promptId="p"), assistant("second", call("c"), stop="tool_use")])
    parser.take_gathered()
    parser.parse(lines)
    return parser.take_gathered()


def system(content, subtype="informational"):
    return line("system", "u", subtype=subtype, content=content)


@pytest.mark.parametrize(
    ("record", "kind", "text", "prompt_id"),
    [
        (user("u", "Go.", promptId="q"), "prompted", "", "q"),
        (user("u", "[Request interrupted by user]"), "interrupted", "", "p"),
        (user("u", "Stop hook feedback:\nTest it.", isMeta=True), "objected", "Test it.", "p"),
        (user("u", "Output token limit hit. Go on.", isMeta=True), "continued", "", "p"),
        (user("u", "<local-command-stdout>\x1b[2mOK</local-command-stdout>"), "output", "OK", ""),
        (user("u", "<local-command-stderr>No</local-command-stderr>"), "blocked", "No", ""),
        (user("u", "<local-command-stderr>API Error</local-command-stderr>"), "api_error", "API Error", ""),
        (assistant("u"), "working", "u", "p"),
        (assistant("u", stop="end_turn"), "answered", "u", "p"),
        (assistant("u", stop="pause_turn"), "paused", "u", "p"),
        (assistant("u", isApiErrorMessage=True), "api_error", "u", "p"),
        (assistant("u", stop="tool_use", isApiErrorMessage=True), "working", "", "p"),
        (system("", "turn_duration"), "closed", "", "p"),
        (system("Unknown command: /x"), "not_delivered", "Unknown command: /x", ""),
        (system("It was blocked by hook\n\nOriginal prompt: x"), "blocked", "It was blocked by hook", ""),
        (system("Automatic continue at 5"), "will_continue", "Automatic continue at 5", ""),
        (system("Automatic continue is off"), "will_not_continue", "Automatic continue is off", ""),
        (system("Note this."), "notice", "Note this.", ""),
        (
            line("attachment", "u", attachment={"type": "queued_command", "prompt": "Also."}),
            "steered",
            "",
            "p",
        ),
        (line("queue-operation", content=NOTIFICATION), "task_ended", "b1", ""),
    ],
)
def test_the_fact_in_a_record(record, kind, text, prompt_id):
    [fact] = gathered(record).facts
    assert (fact.kind, fact.text, fact.prompt_id) == (kind, text, prompt_id)


@pytest.mark.parametrize(
    "record",
    [user("u", [result("c")]), user("u", isMeta=True), assistant("u", isSidechain=True, agentId="a")],
)
def test_records_that_say_nothing_of_the_main_agents_work(record):
    assert gathered(record).facts == []


@pytest.mark.parametrize(
    ("fields", "ruling"),
    [
        (
            {"permissionDecision": {"decision": "accept", "source": "user_temporary"}},
            ("allow", "terminal", ""),
        ),
        ({"permissionDecision": {"decision": "reject", "source": "hook"}}, ("deny", "hook", "No.")),
        (
            {"permissionDecision": {"decision": "reject", "source": "user", "reasonType": "rule"}},
            ("deny", "policy", ""),
        ),
        ({"permissionDecision": {"decision": "accept", "source": "config"}}, None),
        ({"toolDenialKind": "permission-rule"}, ("deny", "policy", "")),
        ({"toolDenialKind": "user-rejected"}, ("deny", None, "")),
        ({"toolDenialKind": "permission-rule", "toolDenialAfterRun": True}, None),
    ],
)
def test_who_decided_on_a_call(fields, ruling):
    facts = gathered(user("u", [result("c", "No.", is_error=True)], **fields)).facts
    assert facts == ([Ruling("c", *ruling, tool="Bash", turn_id="P")] if ruling else [])


def test_each_kind_of_token_is_counted_in_its_own_field_with_an_advisors():
    counts = dict(zip(Usage.__struct_fields__, (1, 2, 3, 4), strict=True))
    advisor = {name: 10 * count for name, count in counts.items()} | {"type": "advisor_message"}
    message = {"id": "m2", "model": "big", "content": [], "usage": counts | {"iterations": [counts, advisor]}}
    found = gathered(line("assistant", "u", message=message, cwd="/shop"))
    assert (found.spent, found.folders) == ([Spent("P", "m2", Usage(11, 22, 33, 44), "big")], {"/shop"})


def test_blocks_join_directly_or_as_paragraphs_around_one_without_text():
    assert join_blocks(["a", "b ", "", "c "]) == "ab\n\nc "


def test_the_notice_of_a_scheduled_prompt_is_no_part_of_the_turn_before_it():
    parser = TurnParser(ParserMemory(), lambda prompt_id, *_: prompt_id.upper())
    lines = [user("first", promptId="p"), system("Running scheduled task", "scheduled_task_fire")]
    assert [event.turn_id for event in parser.parse(lines, release=True)] == ["P", ""]
