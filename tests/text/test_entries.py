"""What a person is told of each of ccw's own events."""

import pytest

from tests.client.support import ending
from wrapper.protocol import events as ev
from wrapper.text.entries import Entries

IDS = {"session_id": "s", "transcript_uuid": "u", "ts": "", "turn_id": "t"}
SIX_LINES = "1\n2\n3\n4\n5\n6"


def told(*events, shorten=True):
    entries = Entries(shorten=shorten)
    found = [entry for event in events for entry in entries.of(event)]
    return [" ".join(filter(None, [entry.mark, entry.title, entry.text])) for entry in found]


def state(name, activity=""):
    return ev.SessionState(state=name, session_id="s", activity=activity)


def test_only_a_change_of_state_that_matters_is_told():
    names = ["booting", "waiting", "ready", "busy", "waiting", "ready", "booting", "busy", "stopping", "dead"]
    said = ["· starting claude", "· ready", "· starting claude", "· stopping", "· ended"]
    assert told(*map(state, names)) == said
    assert told(state("waiting", "dialog")) == ["? waiting at a dialog, which `ccw attach` shows"]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({}, "✓ Bash allowed"),
        ({"decided_by": "terminal"}, "✓ Bash allowed at the terminal"),
        ({"kind": "question"}, "✓ answered"),
        ({"rule": "Bash(ls)"}, "✓ Bash allowed, and from now on Bash(ls)"),
        ({"rule": "Bash", "saved": True}, "✓ Bash allowed, and from now on Bash (saved for the repository)"),
        ({"input": {"command": "ls"}}, "✓ Bash allowed, edited to:\ncommand: ls"),
        ({"decision": "deny", "decided_by": "timeout"}, "✗ Bash denied: nobody answered in time"),
        ({"decision": "deny", "decided_by": "policy"}, "✗ Bash denied: nobody is asked in this turn"),
        ({"decision": "cancelled"}, "· Bash no longer waits for approval"),
    ],
)
def test_a_decision_says_what_was_decided_and_by_whom(fields, said):
    fields = {"decision": "allow", "decided_by": "api"} | fields
    assert told(ev.ApprovalResult(approval_id="a", turn_id="t", tool="Bash", **fields)) == [said]


@pytest.mark.parametrize(
    ("event", "said"),
    [
        (ev.TurnStart(turn_id="t", origin="api"), []),
        (ev.TurnStart(turn_id="t", origin="terminal"), ["· typed at the terminal"]),
        (ev.TurnStart(turn_id="t", origin="agent"), ["· claude goes on by itself"]),
        (ev.Intervention(turn_id="t", kind="steer", caller="anna"), ["· steer by anna"]),
        (ev.ClaudeExit(exit_code=0, expected=True), []),
        (ev.ClaudeExit(exit_code=0, expected=False), ["✗ claude exited with status 0"]),
        (ev.ClaudeExit(exit_code=-9, expected=False), ["✗ claude was killed by signal 9"]),
        (
            ev.Stall(turn_id="t", activity="Bash", quiet_seconds=5, text="x"),
            ["! no progress for 5s (Bash)", "│ x"],
        ),
        (ev.SetupEnd(duration_ms=1500, text=SIX_LINES), ["· the set-up succeeded (1.5s)", "│ 4\n5\n6"]),
        (ev.TranscriptGap(turn_id="t", msg="a gap", cause="no room"), ["! a gap (no room)"]),
        (ev.Binary(**IDS, stream_type="image", media_type="image/png", bytes=9), ["· [image/png, 9 bytes]"]),
        (ev.Text(**IDS, role="user", text="[Request interrupted by user]"), []),
    ],
)
def test_an_event_by_itself(event, said):
    assert told(event) == said


def test_nothing_is_shortened_for_whoever_asks_for_all():
    assert told(ev.SetupEnd(duration_ms=0, text=SIX_LINES), shorten=False)[1] == f"│ {SIX_LINES}"


@pytest.mark.parametrize(
    ("fields", "facts"),
    [
        ({"usage": ev.Usage(), "cost_usd": 0.0}, ""),
        ({"cost_usd": 1.5}, " · $1.50"),
        ({"denials": [ev.DeniedCall("Bash", "c")] * 2}, " · 2 denied"),
        ({"verification": ev.CheckResult(passed=True, tries=1, output="")}, " · verified"),
    ],
)
def test_an_ending_lists_only_what_happened(fields, facts):
    assert told(ending(1, final_text="", **fields)) == [f"✓ done in 0.0s{facts}"]


def test_an_answer_is_told_once_in_each_turn():
    answer, start = ev.Text(**IDS, role="assistant", text="told"), ev.TurnStart(turn_id="u", origin="api")
    assert [line[0] for line in told(answer, ending(1), start, ending(2))] == ["●", "✓", "●", "✓"]


@pytest.mark.parametrize(
    "printed",
    ["a \x1b[01;31m\x1b[Kpear\x1b[m\x1b[K", "a \x1b[31mpear\x1b(B\x1b[m", "a \x1b[38:5:9mpear\x1b[0m"],
    ids=["grep", "tput", "colons"],
)
def test_what_a_command_printed_is_told_without_its_colours(printed):
    result = ev.ToolResult(
        **IDS, tool_use_id="c", tool="Bash", is_error=False, content=printed, attachments=[]
    )
    assert told(result)[-1] == "│ a pear"
    assert told(ev.SetupEnd(duration_ms=0, text=printed))[-1] == "│ a pear"


def test_a_task_that_ends_badly_shows_its_cause_and_its_output():
    failed = ev.TaskReport("a", "failed", cause="exit code 1", output="\x1b[31mred\x1b[0m")
    text = ev.Text(**IDS, role="user", text="", tasks=[failed, ev.TaskReport("b", "killed")])
    assert told(text) == ["✗ exit code 1", "│ red", "· b killed"]
