"""`ccw stop` and `ccw interrupt`, against sessions in memory."""

import contextlib

import pytest

from tests.client.support import Canned, view
from wrapper.base.errors import CcwError, SettingError
from wrapper.cli.commands import interrupt, stop
from wrapper.client.api import Client
from wrapper.client.errors import Gone
from wrapper.protocol.bodies import Accepted
from wrapper.protocol.turns import Turn
from wrapper.store.folder import SessionDir

STOP = "DELETE /v1/session"


class Running(Canned):
    """It holds its name until it has been asked to stop, and then leaves this card."""

    def __init__(self, where):
        super().__init__()
        self.where = where
        self.lets_go = True
        self.last_card = {"pid": 1}
        self.name_held = contextlib.ExitStack()
        self.name_held.enter_context(where.claimed())
        where.write_card({"pid": 1})
        self.on(STOP, view())

    def send(self, *request):
        answer = super().send(*request)
        self.where.write_card(self.last_card)
        if self.lets_go:
            self.name_held.close()
        return answer


@pytest.fixture
def sessions(state, monkeypatch):
    sessions = {name: Running(SessionDir(state, name)) for name in ("api", "web")}
    monkeypatch.setattr(stop, "UnixSocket", lambda where: sessions[where.name])
    yield sessions
    for session in sessions.values():
        session.name_held.close()


def test_only_the_named_session_is_stopped(command, sessions):
    assert command("stop", "web").out == "web: stopped\n"
    assert [session.calls("") for session in sessions.values()] == [[], [STOP]]
    sessions["web"].on(STOP, Gone("not running"))
    assert command("stop", "web").out == "web: not running\n"


def test_all_means_those_that_run(command, sessions):
    assert command("stop", "--all").out == "api: stopped\nweb: stopped\n"
    assert command("stop", "--all").out == "no session is running\n"
    with pytest.raises(SettingError, match="not both"):
        command("stop", "api", "--all")


def test_one_that_does_not_listen_yet_is_asked_again(command, sessions):
    sessions["api"].on(STOP, Gone("no socket"), view())
    assert command("stop", "api").out == "api: stopped\n"
    assert sessions["api"].calls("") == [STOP, STOP]


def test_a_new_session_under_the_same_name_is_left_alone(command, sessions, monkeypatch):
    api = sessions["api"]
    api.lets_go = False
    monkeypatch.setattr(stop.time, "sleep", lambda _: api.where.write_card({"pid": 2}))
    assert command("stop", "api").out == "api: stopped\n"
    assert api.calls("") == [STOP]


def test_one_that_does_not_end_is_named_with_its_pid(command, sessions, monkeypatch):
    sessions["api"].lets_go = False
    monkeypatch.setattr(stop, "STOP_SECONDS", 0)
    with pytest.raises(CcwError, match=r"api has not ended .* its process id is 1"):
        command("stop", "api")


def test_a_backup_that_is_behind_fails_the_command(command, sessions, capfd):
    sessions["api"].last_card["is_backup_behind"] = True
    with pytest.raises(CcwError, match="api has stopped, but its backup could not be written"):
        command("stop", "--all")
    assert capfd.readouterr().out == "web: stopped\n"


@pytest.mark.parametrize(
    ("turn_id", "turn_state", "words"),
    [
        ("", None, "no turn is running"),
        ("t", "failed", "interrupted"),
        ("t", "complete", "the turn had just finished"),
        ("t", "running", "the turn is being interrupted"),
    ],
)
def test_interrupt_says_what_became_of_the_turn(command, monkeypatch, turn_id, turn_state, words):
    session = Canned()
    session.on("POST /v1/interrupt", Accepted(turn_id))
    session.on("GET /v1/messages/t", Turn(turn_id="t", state=turn_state))
    monkeypatch.setattr(interrupt, "client_of", lambda *_: Client(session))
    assert command("interrupt").out == f"api: {words}\n"
