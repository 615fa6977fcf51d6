"""A line uses the terminal's whole width and no more, whatever stands before its words."""

import os

import pytest

from wrapper.protocol import events as ev
from wrapper.text.pretty import MIN_COLUMNS, PIPE_COLUMNS, Pretty

TIME = "2026-03-04T05:06:07.000Z"
IDS = {"time": TIME, "session_id": "s", "transcript_uuid": "u", "ts": TIME, "turn_id": "t"}


@pytest.fixture
def lines_of(monkeypatch):
    def render(event, columns, label=""):
        monkeypatch.setattr(os, "get_terminal_size", lambda _: os.terminal_size((columns, 24)))
        return Pretty(colour=False).render(event, label).splitlines()

    return render


def said(text, **fields):
    return ev.Text(**IDS, role="assistant", text=text, **fields)


each_label = pytest.mark.parametrize("label", ["", "api"])
each_agent = pytest.mark.parametrize("agent", [{}, {"agent_id": "a"}], ids=["main", "subagent"])


@each_label
@each_agent
def test_words_are_wrapped_at_the_edge(lines_of, label, agent):
    lines = lines_of(said("x" * 70, **agent), 60, label)
    assert (len(lines[0]), len(lines), "".join(lines).count("x")) == (60, 2, 70)


@pytest.mark.parametrize(("columns", "width"), [(60, 60), (0, PIPE_COLUMNS)])
@each_label
@each_agent
def test_a_call_is_cut_at_the_edge(lines_of, label, agent, columns, width):
    call = ev.ToolUse(**IDS, **agent, tool="Bash", tool_use_id="c", input={}, summary="x" * 500)
    [line] = lines_of(call, columns, label)
    assert (len(line), line[-2:]) == (width, "x…")


def test_a_narrow_terminal_still_gets_some_words_in_each_line(lines_of):
    assert [line.count("x") for line in lines_of(said("x" * (MIN_COLUMNS + 1)), 12)] == [MIN_COLUMNS, 1]


def test_words_are_not_wrapped_for_a_pipe(lines_of):
    assert [line.count("x") for line in lines_of(said("x" * 500), 0)] == [500]


def test_a_wrapped_line_keeps_its_indent(lines_of):
    lines = lines_of(said("Plan:\n    " + "word " * 12), 60)
    assert [line.index("word") for line in lines[1:]] == [15, 15]
