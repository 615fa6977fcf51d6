"""One made-up turn as spans."""

import pytest

from tests.client.support import ending
from wrapper.protocol import events as ev
from wrapper.sinks.traces.spans import TurnSpans

USAGE = ev.Usage(
    input_tokens=1, output_tokens=20, cache_creation_input_tokens=300, cache_read_input_tokens=4000
)


def at(second):
    return f"1970-01-01T00:00:{second:02}.000Z"


def spans_of(*, content=False, **end):
    def where(second):
        return {"session_id": "s", "transcript_uuid": "", "ts": at(second), "turn_id": "mine", "seq": second}

    call = {"tool": "Bash", "tool_use_id": "c"}
    asking = {"approval_id": "a", "turn_id": "mine", **call}
    events = [
        ev.ToolUse(**where(2), **call, input={"command": "private"}),
        ev.MessageEnd(**where(3), role="assistant", stop_reason="tool_use", usage=USAGE, model="m"),
        ev.ApprovalRequest(time=at(4), input={}, **asking),
        ev.ApprovalResult(time=at(7), decision="deny", decided_by="api", **asking),
        ev.ToolResult(**where(8), **call, is_error=True, content="private", attachments=[]),
        ending(9, time=at(9), final_text="private", **end),
    ]
    turn = TurnSpans(
        ev.TurnStart(time=at(1), turn_id="mine", origin="api"), "api", content=content, provider="p"
    )
    return [span for event in events for span in turn.take(event)]


def test_the_tree_its_times_and_its_errors():
    assert [(s.name, s.parent, s.start / 1e9, s.end / 1e9, s.error) for s in spans_of()] == [
        ("chat m", "", 1, 3, ""),
        ("await_approval Bash", "call 2", 4, 7, ""),
        ("execute_tool Bash", "", 2, 8, "denied"),
        ("invoke_agent api", None, 1, 9, ""),
    ]


def test_input_tokens_include_the_cache():
    about = spans_of()[0].attributes
    assert {name.removeprefix("gen_ai.usage."): about[name] for name in about if "usage" in name} == {
        "input_tokens": 4301,
        "output_tokens": 20,
        "cache_read.input_tokens": 4000,
        "cache_write.input_tokens": 300,
        "cache_creation.input_tokens": 300,
    }


def test_requests_and_agents_name_the_provider():
    assert [span.attributes.get("gen_ai.provider.name") for span in spans_of()] == ["p", None, None, "p"]


@pytest.mark.parametrize("content", [False, True])
def test_content_goes_only_when_it_is_asked_for(content):
    spans = spans_of(content=content, error="private")
    assert ["private" in f"{s.attributes}{s.detail}" for s in spans] == [content, False, content, content]


def test_a_failed_turn_has_its_reason_and_cost():
    root = spans_of(state="failed", stop_reason="interrupted", cost_usd=0.5, unknown_price=True)[-1]
    assert (root.error, root.attributes["ccw.cost_usd"]) == ("interrupted", 0.5)
    assert root.attributes["ccw.unknown_price"] is True


def test_a_run_of_the_check_is_a_span_without_its_output():
    start = ev.TurnStart(time=at(1), turn_id="mine", origin="api")
    outcome = {"passed": False, "exit_code": 2, "duration_ms": 3000, "text": "private"}
    end = ev.VerifyEnd(time=at(8), turn_id="mine", tool_use_id="v", attempt=1, **outcome)
    (span,) = TurnSpans(start, "api", content=False, provider="p").take(end)
    assert (span.name, span.start / 1e9, span.end / 1e9, span.error) == ("verify", 5, 8, "check_failed")
    assert span.attributes == {"ccw.verify.passed": False, "ccw.verify.attempt": 1, "process.exit.code": 2}


def spans_after(*events):
    turn = TurnSpans(
        ev.TurnStart(time=at(1), turn_id="mine", origin="api"), "api", content=False, provider="p"
    )
    spans = [span for event in events for span in turn.take(event)]
    return [(span.name, span.parent, span.start / 1e9, span.end / 1e9, span.error) for span in spans]


def record(kind, second, **fields):
    return kind(session_id="s", transcript_uuid="", ts=at(second), turn_id="mine", seq=second, **fields)


def test_a_call_and_a_wait_that_the_turn_cuts_off_end_with_it():
    assert spans_after(
        record(ev.ToolUse, 2, tool="Bash", tool_use_id="c", input={}),
        ev.ApprovalRequest(time=at(3), approval_id="a", turn_id="mine", agent_id="x", tool="Edit", input={}),
        ending(9, time=at(9), state="failed", stop_reason="timeout"),
    ) == [
        ("execute_tool Bash", "", 2, 9, "timeout"),
        ("await_approval Edit", "", 3, 9, ""),
        ("invoke_agent api", None, 1, 9, "timeout"),
    ]


@pytest.mark.parametrize(("status", "error"), [("completed", ""), ("killed", "killed")])
def test_a_subagent_lies_under_the_call_that_launched_it(status, error):
    call = {"tool": "Agent", "tool_use_id": "c"}
    launched = {"is_error": False, "content": "", "attachments": [], "task": ev.TaskReport("x", "running")}
    assert spans_after(
        record(ev.ToolUse, 2, **call, input={"subagent_type": "Explore"}),
        record(ev.ToolResult, 3, **call, **launched),
        record(ev.Text, 4, agent_id="x", role="user", text="Look."),
        record(ev.MessageEnd, 6, agent_id="x", role="assistant", stop_reason="end_turn", usage=USAGE),
        record(ev.Text, 7, role="user", text="", tasks=[ev.TaskReport("x", status)]),
        ending(9, time=at(9)),
    )[1:3] == [("chat", "x", 4, 6, ""), ("invoke_agent Explore", "call 2", 4, 6, error)]


@pytest.mark.parametrize(
    ("reason", "requests"), [("api_error", [("chat", "", 1, 3, "api_error")]), ("timeout", [])]
)
def test_a_message_that_claude_made_up_is_a_request_only_if_the_api_failed(reason, requests):
    made_up = record(ev.MessageEnd, 3, role="assistant", stop_reason="", usage=ev.Usage())
    assert spans_after(made_up, ending(9, time=at(9), state="failed", stop_reason=reason))[:-1] == requests


def answered(second, **fields):
    return record(ev.MessageEnd, second, role="assistant", stop_reason="end_turn", usage=USAGE, **fields)


def checked(second, seconds):
    outcome = {"passed": False, "duration_ms": seconds * 1000, "text": ""}
    return ev.VerifyEnd(time=at(second), turn_id="mine", tool_use_id="v", attempt=1, **outcome)


@pytest.mark.parametrize(
    ("between", "start"),
    [
        ([], 2),
        ([checked(6, 3)], 6),
        ([record(ev.Text, 7, role="user", text="Again."), checked(6, 3)], 7),
        (
            [
                record(
                    ev.ToolResult, 5, tool="Bash", tool_use_id="c", is_error=False, content="", attachments=[]
                )
            ],
            5,
        ),
        ([record(ev.Thinking, 5, text="Hm.")], 2),
        ([answered(5, agent_id="x")], 2),
    ],
    ids=["nothing", "a check", "a check that is told late", "a result", "its own thought", "a subagent"],
)
def test_a_request_starts_when_the_agents_last_input_was_there(between, start):
    assert spans_after(answered(2), *between, answered(8))[-1] == ("chat", "", start, 8, "")


def test_a_check_starts_no_earlier_than_its_turn():
    assert spans_after(checked(3, 5)) == [("verify", "", 1, 3, "check_failed")]


def test_a_subagent_whose_prompt_is_hidden_starts_at_the_message_that_called_for_it():
    calls = record(ev.MessageEnd, 3, role="assistant", stop_reason="tool_use", usage=USAGE)
    assert spans_after(calls, answered(6, agent_id="x"))[-1] == ("chat", "x", 3, 6, "")
