"""What ccw reads from one claude's screen and status, with no process behind them."""

import signal
from unittest.mock import AsyncMock, Mock, call

import pytest

from wrapper.base.wakeup import Wakeup
from wrapper.claude import process
from wrapper.claude.input.keyboard import ENTER, ESCAPE
from wrapper.claude.signals import Status

pytestmark = pytest.mark.anyio


@pytest.fixture
def launcher():
    return Mock(**{"reread_sandbox.return_value": False})


@pytest.fixture
def claude(monkeypatch, launcher):
    monkeypatch.setattr(process, "Terminal", lambda _, on_output: Mock(write=AsyncMock(), prints=on_output))
    monkeypatch.setattr(process, "StatusFile", lambda *_: Mock())
    return process.Claude(Mock(exit_code=None), launcher, Wakeup(), Mock(), Mock())


def show(claude, text):
    claude.terminal.screen.text.return_value = text
    claude.terminal.prints(text.encode())


def report(claude, mode):
    claude.status.poll.return_value = Status(mode) if mode else None
    return claude.look()


@pytest.mark.parametrize("missing", ["", "hook", "pastes", "status"])
def test_it_is_ready_only_after_all_three_signs(claude, missing):
    claude.session_started = missing != "hook"
    claude.terminal.screen.takes_pastes = missing != "pastes"
    report(claude, "" if missing == "status" else "rest")
    assert claude.ready is (not missing)


def test_a_retry_lasts_while_the_screen_shows_it(claude):
    show(claude, "Retrying in 2s · attempt 1/10")
    assert claude.is_retrying()
    show(claude, "An attempt at an answer")
    assert not claude.is_retrying()


@pytest.mark.parametrize(
    ("text", "confirms"), [("1. Yes", True), ("Enter to confirm", True), ("Usage", False)]
)
def test_a_dialog_is_what_lies_below_its_rule(claude, text, confirms):
    show(claude, f"1. Yes, said earlier\n{'▔' * 30}\n  {text}")
    assert claude.dialog() == (text, confirms)


@pytest.mark.parametrize(
    ("screen", "key"), [("New MCP server found", ESCAPE), ("Settings Warning\n \u276f 1. Continue", ENTER)]
)
async def test_a_known_boot_dialog_is_answered_once(claude, screen, key):
    for text in ("Something else", screen, screen):
        show(claude, text)
        await claude.decline_consent()
        await claude.pass_settings_warning()
    assert claude.terminal.write.mock_calls == [call(key)]


def test_the_file_that_claude_refuses_is_named(claude):
    show(claude, " Settings Error\n\n /p/settings.json\n")
    assert claude.invalid_settings_file() == "/p/settings.json"


def test_a_sandbox_that_a_dialog_has_turned_on_ends_claude(claude, launcher):
    report(claude, "dialog")
    claude.child.send.assert_not_called()
    launcher.reread_sandbox.return_value = True
    assert report(claude, "rest") == "rest"
    claude.child.send.assert_called_once_with(signal.SIGTERM)


async def test_it_is_asked_to_end_before_it_is_killed(claude):
    claude.child.send.side_effect = lambda number: setattr(
        claude.child, "exit_code", -9 if number == 9 else None
    )
    await claude.end(0)
    assert claude.child.send.mock_calls == [call(signal.SIGTERM), call(signal.SIGKILL)]
