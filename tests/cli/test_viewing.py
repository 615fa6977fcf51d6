"""The filters of `watch` and `log`."""

import json

import pytest

from wrapper.base.errors import SettingError
from wrapper.cli.viewing import View
from wrapper.protocol import events as ev

TIME = "2026-03-04T05:06:07.000Z"
IDS = {"time": TIME, "session_id": "s", "transcript_uuid": "u", "ts": TIME, "turn_id": "t"}
CALL = {"tool": "Bash", "tool_use_id": "x"}
EVENTS = {
    "prompt": ev.Text(**IDS, role="user", text="Fix it"),
    "answer": ev.Text(**IDS, role="assistant", text="Straße"),
    "subagent": ev.Text(**IDS, role="assistant", text="Found", agent_id="a"),
    "thought": ev.Thinking(**IDS, text="Hm"),
    "call": ev.ToolUse(**IDS, **CALL, input={"steps": [{"run": "make"}]}),
    "result": ev.ToolResult(**IDS, **CALL, content="ok", is_error=False, attachments=[]),
    "failure": ev.ToolResult(**IDS, **CALL, content="make failed", is_error=True, attachments=[]),
}


@pytest.mark.parametrize(
    ("only", "hide", "grep", "passed"),
    [
        ("prompts", "", "", "prompt"),
        ("text", "", "", "answer subagent"),
        ("text, thinking", "subagents", "", "answer thought"),
        ("tools,errors", "", "", "call failure"),
        ("results", "errors", "", "result"),
        ("", "", "MAKE", "call failure"),
        ("", "", "strasse", "answer"),
        ("", "", "steps", ""),
    ],
)
def test_which_events_pass(only, hide, grep, passed):
    view = View(only, hide, grep, full=False, as_json=False)
    assert [name for name, event in EVENTS.items() if view.passes(event)] == passed.split()


def test_an_unknown_kind_is_named():
    with pytest.raises(SettingError, match="--hide: there is no kind 'tool'"):
        View("", "tool", "", full=False, as_json=False)


def test_json_gains_the_session():
    line = View("", "", "", full=False, as_json=True).render("api", EVENTS["prompt"], b'{"seq":1}')
    assert json.loads(line) == {"seq": 1, "session": "api"}


def test_names_are_padded_to_the_longest():
    view = View("", "", "", full=False, as_json=False)
    view.label(["api", "website"], is_alone=False)
    assert view.render("api", EVENTS["answer"], b"")[9:] == "api     ● Straße\n"
