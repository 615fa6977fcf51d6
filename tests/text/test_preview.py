"""Live words and the output of running commands at the foot of a terminal."""

import os

import pytest

from tests.client.support import ending
from wrapper.protocol import events as ev
from wrapper.text.pretty import Pretty
from wrapper.text.preview import NO_WRAP, WRAP, Preview

TIME = "2031-01-04T10:00:00Z"
IDS = {"time": TIME, "session_id": "s", "transcript_uuid": "u", "ts": TIME, "turn_id": "t"}


@pytest.fixture(autouse=True)
def terminal(monkeypatch):
    monkeypatch.setattr(os, "get_terminal_size", lambda _: os.terminal_size((80, 24)))


def call(call_id):
    return ev.ToolUse(**IDS, tool="Bash", tool_use_id=call_id, input={}, summary=f"make {call_id}")


def output(call_id, text, **fields):
    return ev.Output(time=TIME, turn_id="t", tool_use_id=call_id, text=text, **fields)


def result(call_id, **fields):
    return ev.ToolResult(
        **IDS, tool="Bash", tool_use_id=call_id, is_error=False, content="done", attachments=[], **fields
    )


def foot(*events):
    """The rows that the last event leaves to be redrawn, without their margin."""
    preview = Preview(1)
    pretty = Pretty(colour=False)
    written = [preview.show(event, pretty.render) for event in events][-1]
    return [row[9:] for row in written.partition(NO_WRAP)[2].removesuffix(WRAP).splitlines()]


def test_the_last_lines_stand_under_their_call():
    lines = "".join(f"{number}\n" for number in range(9))
    assert foot(call("a"), output("a", lines)) == ["│ 4", "│ 5", "│ 6", "│ 7", "│ 8"]


def test_an_unfinished_line_is_replaced():
    events = [call("a"), output("a", "one\n4%\n", unfinished=True), output("a", "100%\n")]
    assert foot(*events) == ["│ one", "│ 100%"]


def test_calls_that_run_at_once_are_named_until_their_results_come():
    events = [call("a"), call("b"), output("a", "one\n"), output("b", "two\n")]
    assert foot(*events) == ["↳ Bash make a", "│ one", "↳ Bash make b", "│ two"]
    assert foot(*events, result("b")) == ["↳ Bash make a", "│ one"]


def test_a_background_command_shows_until_it_is_reported_on():
    events = [call("a"), result("a", task=ev.TaskReport("b1", "running")), output("a", "up\n", task_id="b1")]
    assert foot(*events) == ["↳ Bash make a", "│ up"]
    assert (
        foot(*events, ev.Text(**IDS, role="user", text="x", tasks=[ev.TaskReport("b1", "completed")])) == []
    )


def test_control_characters_stay_text():
    assert foot(call("a"), output("a", "\x1b]0;title\x07\n")) == ["│ \\x1b]0;title\\x07"]


def test_a_progress_report_is_short_and_set_apart_from_the_result():
    progress = ev.ToolProgress(time=TIME, turn_id="t", tool_use_id="a", seconds=30, text="1\n2\n3\n4")
    written = "".join(map(Pretty(colour=False).render, [call("a"), progress, result("a")]))
    rows = [row[9:] for row in written.splitlines()[1:]]
    assert rows == ["· running for 30s: Bash make a", "│ 2", "│ 3", "│ 4", "↳ Bash make a", "│ done"]


def test_a_retry_takes_the_place_of_the_dropped_words():
    def delta(text, **fields):
        return ev.Delta(time=TIME, turn_id="t", stream_type="text", text=text, **fields)

    assert foot(delta("One two"), delta("", restart=True), delta("", retry_text="Other")) == ["● Other"]


def words(text, **fields):
    return ev.Delta(**{"time": TIME, "turn_id": "t", "stream_type": "text"} | fields, text=text)


def stored(text):
    return ev.Text(**IDS, role="assistant", text=text)


@pytest.mark.parametrize(
    ("then", "rows"),
    [
        (words(" two"), ["● One two"]),
        (words("Hm", stream_type="thinking"), ["● One", "∴ Hm"]),
        (words("Mine", agent_id="a"), ["● One", "  ┆ ● Mine"]),
        (stored("One"), []),
        (stored("Masked"), []),
        (stored("On"), ["● e"]),
    ],
)
def test_live_words_grow_until_their_block_is_stored(then, rows):
    assert foot(words("One"), then) == rows


@pytest.mark.parametrize(
    ("event", "row"),
    [
        (words("", restart=True), "● two"),
        (ending(1, "t"), "● two"),
        (ev.ClaudeExit(exit_code=1, expected=False), "● two"),
        (ending(1, "other"), "● One two"),
    ],
)
def test_words_that_will_never_be_stored_are_dropped(event, row):
    assert foot(words("One "), event, words("two")) == [row]


def test_after_a_restart_the_words_come_whole():
    assert foot(words("One"), words("", restart=True), words(" two", retry_text="One two")) == ["● One two"]
