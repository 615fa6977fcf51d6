"""The table of `ccw ls`, from made-up rows."""

import time

import pytest
from click.testing import CliRunner

from wrapper.cli.commands import ls
from wrapper.cli.group import ccw
from wrapper.client.local.overview import blank_row
from wrapper.text.display import GUESSES

REQUEST = {"tool": "Bash", "kind": "tool", "summary": "make"}


@pytest.fixture
def table(tmp_path, monkeypatch, capfd):
    def lines(**sessions):
        rows = [blank_row(name, "/w", "ready", time.time()) | more for name, more in sessions.items()]
        monkeypatch.setattr(ls, "overview", lambda _: rows)
        CliRunner().invoke(ccw, ["ls", "--state-dir", str(tmp_path)], catch_exceptions=False)
        return capfd.readouterr().out.splitlines()

    return lines


def test_those_that_wait_come_first_and_the_dead_last(table):
    lines = table(a={"state": "dead"}, b={}, c={"state": "busy"}, d={"state": "waiting"})
    assert [line[0] for line in lines[1:]] == ["d", "c", "b", "a"]


def test_a_column_shows_only_if_some_session_has_a_value(table):
    assert not {"BRANCH", "COST", "CONTEXT"} & set(table(a={})[0].split())
    heading, row = table(a={"branch": "ccw/a", "costUsd": 1.5, "contextPercent": 17.6})
    cells = dict(zip(heading.split(), row.split(), strict=False))
    assert (cells["BRANCH"], cells["COST"], cells["CONTEXT"]) == ("ccw/a", "$1.50", "18%")


@pytest.mark.parametrize(
    ("session", "doing"),
    [
        (
            {"state": "busy", "activity": "model", "turnsQueued": 2, "lastFailure": "x"},
            "thinking (+2 queued)",
        ),
        ({"state": "waiting", "approvals": [REQUEST, REQUEST]}, "(1 of 2) approve Bash: make"),
        ({"state": "waiting", "approvals": [REQUEST | {"kind": "question", "summary": ""}]}, "asks"),
        ({"lastFailure": "timeout"}, "last turn failed: timeout"),
    ],
)
def test_what_a_session_is_doing(table, session, doing):
    heading, row = table(a=session)
    assert row[heading.index("DOING") :] == doing


@pytest.mark.parametrize(
    ("work", "words"),
    [
        ({"commits": 2, "uncommitted": 3, "verified": True}, "2 commits, 3 dirty, passed"),
        ({"commits": 1, "conflicts": ["a"], "verified": False}, "1 commit, 1 conflict, failed"),
        ({"conflicts": ["a", "b"], "verified": True, "stale": True}, "2 conflicts"),
        ({"conflicts": None}, "conflicts?"),
    ],
)
def test_how_the_work_stands(table, work, words):
    clean = {"commits": 0, "uncommitted": 0, "conflicts": [], "verified": None}
    heading, row = table(a={"work": clean | work})
    assert row[heading.index("WORK") : heading.index("TOKENS")].strip() == words


def test_guesses_are_marked_and_explained(table):
    _, row, note = table(a={"costUsd": 1.5, "contextPercent": 10, "unknownPrice": True})
    assert ({"~$1.50", "~10%"} <= set(row.split()), note) == (True, GUESSES)
