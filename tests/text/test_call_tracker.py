"""A result is never shown as if it belonged to another call."""

from wrapper.cli.viewing import View
from wrapper.protocol import events as ev

TIME = "2026-03-04T05:06:07.000Z"
IDS = {"time": TIME, "session_id": "s", "transcript_uuid": "u", "ts": TIME, "turn_id": "t"}


def call(name):
    return ev.ToolUse(**IDS, tool_use_id=name, tool="Bash", input={}, summary=f"run {name}")


def result(name):
    return ev.ToolResult(**IDS, tool_use_id=name, tool="Bash", content=name, is_error=False, attachments=[])


def shown(*events, sessions=None):
    view = View("", "", "", full=False, as_json=False)
    view.label([], is_alone=True)
    rendered = map(view.render, sessions or "x" * len(events), events, [b""] * len(events))
    return [line[9:] for line in "".join(rendered).splitlines()]


def test_a_result_under_its_own_call_needs_no_heading():
    assert shown(call("a"), result("a")) == ["▸ Bash run a", "│ a"]


def test_the_results_of_calls_that_overlap_name_them():
    lines = shown(call("a"), call("b"), result("a"), result("b"))
    assert lines[2:] == ["↳ Bash run a", "│ a", "↳ Bash run b", "│ b"]


def test_a_result_whose_call_was_filtered_out_names_its_tool():
    assert shown(call("a"), result("b"))[1:] == ["↳ Bash", "│ b"]


def test_a_result_under_another_sessions_call_names_its_own():
    assert shown(call("a"), call("b"), result("a"), sessions="xyx")[2:] == ["↳ Bash run a", "│ a"]
