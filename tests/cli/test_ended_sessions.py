"""`ccw log`, `ccw cost` and `ccw rm`, on the state folders of sessions that have ended."""

import json
from types import SimpleNamespace

import msgspec
import pytest

from tests.client.support import said
from tests.store.support import writing
from wrapper.base.errors import CcwError, SettingError
from wrapper.cli.naming import complete_known_name, complete_name
from wrapper.protocol.events import Usage
from wrapper.store import removed
from wrapper.store.folder import SessionDir
from wrapper.store.history import Chunk


def leave_session(state, name, days, dollars):
    """It has said something at noon of each of these days."""
    where = SessionDir(state, name)
    with where.claimed(), writing(where.journal) as journal:
        for seq, day in enumerate(days, 1):
            event = said(seq, time=f"2026-03-{day:02}T12:00:00.000Z")
            event.session, event.text = name, f"{name} on day {day}"
            journal.add_events(Chunk(seq, seq, msgspec.json.encode(event) + b"\n"))
        journal.add_cost("big", Usage(1, 2, 3, 4), dollars, turns=1)


@pytest.fixture(autouse=True)
def sessions(state):
    leave_session(state, "api", [1, 7], 1.5)
    leave_session(state, "web", [4, 10], 0.25)


def logged(command, *arguments):
    events = map(json.loads, command("log", "--json", *arguments).out.splitlines())
    return [int(event["text"].split()[-1]) for event in events]


def spent(command, *arguments):
    return {entry["key"]: entry["costUsd"] for entry in json.loads(command("cost", "--json", *arguments).out)}


@pytest.mark.parametrize(
    ("arguments", "days"),
    [
        ("", [1, 4, 7, 10]),
        ("web web", [4, 10]),
        ("--since 2026-03-03 --until 2026-03-08", [4, 7]),
        ("-n 3", [4, 7, 10]),
        ("-n 0", []),
        ("--grep API -n 1", [7]),
        ("--hide text", []),
    ],
)
def test_log_merges_by_time_and_counts_only_what_passes(command, arguments, days):
    assert logged(command, *arguments.split()) == days


def test_log_heads_each_day_and_names_sessions_unless_one_was_asked_for(command, state):
    leave_session(state, "twice", [4, 4, 7], 0)
    alone = [
        line[:2] if line.startswith("──") else line[9] for line in command("log", "twice").out.splitlines()
    ]
    assert alone == ["──", "●", "●", "──", "●"]
    assert command("log", "api", "twice").out.splitlines()[1][9:] == "api   ● api on day 1"


def test_log_says_what_a_stricter_policy_keeps_back(command):
    assert command("log", "api", "--stream-policy", "rationale") == (
        "",
        "ccw: api: what was stored under a looser policy is not shown\n",
    )


@pytest.mark.parametrize("name", ["log", "cost", "rm"])
def test_one_wrong_name_stops_a_command_before_it_does_anything(command, capfd, name):
    with pytest.raises(SettingError, match="there is no session named 'wep'; ended: api, web"):
        command(name, "api", "wep")
    assert capfd.readouterr().out == ""


def test_a_damaged_journal_fails_the_command_but_hides_no_other(command, state, capfd):
    SessionDir(state, "api").journal.write_bytes(b"damaged" * 1000)
    with pytest.raises(CcwError, match=r"cannot read .*api"):
        command("log")
    assert "web on day 10" in capfd.readouterr().out


def test_the_table_of_costs_has_a_total_and_says_what_it_leaves_out(command, state):
    leave_session(state, "zoo", [], None)
    printed = command("cost")
    assert [line.split() for line in printed.out.splitlines()[1:]] == [
        ["api", "1", "$1.50", "1", "2", "3", "4"],
        ["web", "1", "$0.25", "1", "2", "3", "4"],
        ["zoo", "1", "-", "1", "2", "3", "4"],
        ["total", "3", "$1.75", "3", "6", "9", "12"],
    ]
    assert printed.err == "ccw: COST leaves out the work for which claude gave ccw no figure\n"
    assert command("cost", "api").err == ""


def test_a_period_without_costs(command):
    assert command("cost", "--until", "2020-01-01") == ("", "Nothing was spent.\n")


def test_a_removed_session_keeps_its_log_for_a_while_and_its_costs_for_good(command, state, monkeypatch):
    assert command("rm", "api", "api").out == "api: removed\n"
    leave_session(state, "api", [9], 1)
    assert (logged(command, "api"), spent(command)) == ([1, 7, 9], {"api": 2.5, "web": 0.25})
    monkeypatch.setattr(removed, "LOG_SECONDS", 0)
    assert (logged(command, "api"), spent(command)) == ([9], {"api": 2.5, "web": 0.25})
    assert spent(command, "web") == {"web": 0.25}


def test_the_export_of_a_removed_session_says_what_is_left_of_it(command):
    command("rm", "api")
    with pytest.raises(SettingError, match="api was removed, so only `ccw log`"):
        command("export", "api")


def test_forget_deletes_the_costs_also_after_an_earlier_rm(command):
    command("rm", "api")
    assert command("rm", "--forget", "api", "web").out == "api: forgotten\nweb: forgotten\n"
    assert (logged(command), spent(command)) == ([], {})


def test_a_running_session_is_not_removed_and_holds_up_no_other(command, state):
    with SessionDir(state, "api").claimed(), pytest.raises(CcwError, match="api is running"):
        command("rm", "--force", "api", "web")
    assert [path.name for path in state.glob("[a-z]*")] == ["api"]


def test_completion_offers_ended_sessions_only_where_they_are_of_use(state):
    context, where = SimpleNamespace(params={"state_dir": str(state)}), SessionDir(state, "web")
    assert complete_known_name(context, None, "a") == ["api"]
    with where.claimed():
        where.socket.touch()
        assert complete_name(context, None, "") == ["web"]
        where.socket.unlink()
