"""Finding the request that waits, and the decision that `approve` and `deny` send."""

from unittest.mock import Mock, call

import pytest
from click.testing import CliRunner

from wrapper.base.errors import CcwError, SettingError
from wrapper.cli.approvals import in_short, the_one_waiting
from wrapper.cli.commands import approve, deny, interrupt
from wrapper.protocol.bodies import Decision, OpenApproval

FIRST = OpenApproval("ab1", "t", "Tool", {}, summary="ls", rule="Tool(ls)")
SECOND = OpenApproval("ba2", "t", "Other", {}, secrets=["A", "B"])


@pytest.fixture
def client():
    client = Mock()
    client.name = "box"
    client.approvals.return_value = [FIRST, SECOND]
    client.decide.return_value.rule = ""
    return client


@pytest.fixture
def run(client, monkeypatch):
    def run(module, *arguments):
        said = []
        monkeypatch.setattr(module, "client_of", lambda *_: client)
        monkeypatch.setattr(module, "say", said.append)
        command = getattr(module, module.__name__.rpartition(".")[2])
        CliRunner().invoke(command, arguments, catch_exceptions=False)
        return said

    return run


def test_only_the_start_of_an_id_chooses(client):
    assert the_one_waiting(client, "b") == SECOND
    with pytest.raises(CcwError, match="no open request has the id '2'"):
        the_one_waiting(client, "2")


def test_none_is_chosen_from_several(client):
    with pytest.raises(SettingError, match="2 requests wait"):
        the_one_waiting(client, "")


@pytest.mark.parametrize(("activity", "cause"), [("dialog", "`ccw attach box`"), ("", "nothing waits")])
def test_no_request_waits(client, activity, cause):
    client.approvals.return_value = []
    client.describe.return_value.activity = activity
    with pytest.raises(CcwError, match=cause):
        the_one_waiting(client, "")


def test_the_short_form_names_the_secrets():
    assert [in_short(FIRST), in_short(SECOND)] == ["Tool: ls", "Other uses the secrets A, B"]


@pytest.mark.parametrize(
    ("arguments", "sent"),
    [
        (["--id", "a"], [call("ab1", Decision("allow"))]),
        (["--id", "a", "--always"], [call("ab1", Decision("allow", always=True))]),
        (["--id", "a", "--save"], [call("ab1", Decision("allow", always=True, save=True))]),
        (["--id", "b", "--save"], [call("ba2", Decision("allow"))]),
        (["--id", "a", "--show"], []),
    ],
)
def test_approve_allows_no_more_than_was_asked(run, client, arguments, sent):
    run(approve, *arguments)
    assert client.decide.call_args_list == sent


def test_deny_passes_the_message_on(run, client):
    assert run(deny, "--id", "a", "-m", "Not now.") == ["box: denied Tool: ls"]
    assert client.decide.call_args_list == [call("ab1", Decision("deny", "Not now."))]


@pytest.mark.parametrize(
    ("turn_id", "state", "words"),
    [
        ("t", "failed", "interrupted"),
        ("t", "complete", "the turn had just finished"),
        ("t", "running", "the turn is being interrupted"),
        ("", "", "no turn is running"),
    ],
)
def test_interrupt_says_what_became_of_the_turn(run, client, turn_id, state, words):
    client.interrupt.return_value = turn_id
    client.turn.return_value.state = state
    assert run(interrupt) == [f"box: {words}"]
