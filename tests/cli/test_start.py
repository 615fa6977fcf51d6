"""What `ccw start` says once its session is up, or has ended before that. No session starts."""

import os

import pytest

from tests.client.support import Canned, view
from wrapper.base.errors import CcwError, SettingError
from wrapper.cli.commands import start
from wrapper.client.errors import Gone
from wrapper.protocol.turns import Turn
from wrapper.store.folder import SessionDir

PID = 7
ADVICE = "; check claude's arguments, or run `ccw doctor`"


@pytest.fixture
def where(state):
    where = SessionDir(state, "api")
    with where.claimed():
        where.write_card({"pid": PID})
    return where


@pytest.fixture
def session(monkeypatch):
    session = Canned()
    session.on("POST /v1/messages", Turn(turn_id="t"))
    monkeypatch.setattr(start, "UnixSocket", lambda _: session)
    monkeypatch.setattr(start, "POLL_SECONDS", 0)
    monkeypatch.setattr(os, "waitpid", lambda *_: (0, 0))
    return session


@pytest.mark.parametrize(("prompt", "doing"), [(None, "ready"), ("Go", "working")])
def test_it_waits_for_the_boot_and_then_sends_the_prompt(where, session, capfd, prompt, doing):
    session.on("GET /v1/session", Gone("no socket"), view(state="booting"), view(folder="/w", branch="main"))
    start._await_boot(where, PID, prompt)
    assert capfd.readouterr() == (f"api: {doing} in /w on main\n", "")
    assert session.bodies("POST") == ([{"text": prompt, "queue": True}] if prompt else [])


@pytest.mark.parametrize(
    ("fields", "card", "said", "remark"),
    [
        ({"state": "waiting", "activity": "dialog"}, {}, "waiting in /w", "Answer it with `ccw attach api`"),
        ({"unknown_price": True}, {}, "ready in /w", "its costs are guesses"),
        ({}, {"loss": "no file"}, "ready in /w, with a new conversation", "of its earlier turns: no file"),
    ],
)
def test_what_the_person_must_know_is_told(where, session, capfd, fields, card, said, remark):
    where.write_card({"pid": PID} | card)
    session.on("GET /v1/session", view(folder="/w", **fields))
    start._await_boot(where, PID, None)
    printed = capfd.readouterr()
    assert printed.out == f"api: {said}\n"
    assert remark in printed.err


@pytest.mark.parametrize(
    ("status", "last_words", "why"),
    [
        (2, "earlier\nccw: CCW_X is wrong\n", "CCW_X is wrong"),
        (1, "ccw: claude exited\n", f"claude exited{ADVICE}"),
        (1, "ccw: cannot restore the backup\n", "cannot restore the backup"),
        (1, "", f"it ended with status 1{ADVICE}"),
    ],
)
def test_a_session_that_ends_first_gives_its_last_line(where, session, monkeypatch, status, last_words, why):
    where.stderr.write_text(last_words)
    monkeypatch.setattr(os, "waitpid", lambda *_: (PID, status << 8))
    with pytest.raises(CcwError) as failed:
        start._await_boot(where, PID, "Go")
    assert (str(failed.value), failed.value.exit_status) == (f"api did not start: {why}", status)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("new --base main", "--base needs --worktree"),
        ("--from api", "--from needs a NAME"),
        ("new --from api --fresh", "--fresh cannot be used"),
        ("new --from api --worktree --base main", "--base cannot be used"),
        ("new --from api -- --continue", "claude's arguments cannot choose one"),
        ("api --from api", "--from needs a new name"),
        ("new --from api@", "give NAME, NAME@TURN or claude:PID"),
        ("new --from claude:1@2", "no snapshots of a plain claude's earlier turns"),
    ],
)
def test_flags_that_make_no_sense_leave_no_session(command, where, state, flags, words):
    with pytest.raises(SettingError, match=words):
        command("start", *flags.split())
    assert list(state.iterdir()) == [where.path]
