"""What `--remote` hands a command."""

import os
from types import SimpleNamespace

import click
import pytest

from wrapper.cli.remote import named_again, remote_instead, remote_too
from wrapper.client.fleet import discovery
from wrapper.config.settings import Settings

URL = "http://127.0.0.1:1"
FIRST, SECOND = "first-" + "a" * 32, "second-" + "b" * 32


@pytest.fixture
def fleet_for(monkeypatch):
    def recorded(urls, _settings, token, *, with_local):
        return SimpleNamespace(urls=urls, token=token, with_local=with_local)

    def run(*arguments, option=remote_too):
        def given(fleet, settings):
            return fleet

        command = click.command()(option(given))
        with command.make_context("given", list(arguments)) as context:
            return command.callback(**context.params, settings=Settings())

    monkeypatch.setattr(discovery, "Fleet", recorded)
    monkeypatch.delenv("CCW_API_TOKEN", raising=False)
    return run


def test_there_is_no_fleet_without_the_flag(fleet_for):
    assert fleet_for() is None


@pytest.mark.parametrize(("option", "with_local"), [(remote_too, True), (remote_instead, False)])
def test_the_fleet_gets_every_url_and_the_token(fleet_for, monkeypatch, option, with_local):
    monkeypatch.setenv("CCW_API_TOKEN", FIRST)
    fleet = fleet_for("--remote", URL, "--remote", f"{URL}/b", option=option)
    assert (fleet.urls, fleet.token(), fleet.with_local) == ((URL, f"{URL}/b"), FIRST, with_local)


def test_a_renewed_token_is_used_and_outlasts_its_file(fleet_for, monkeypatch, tmp_path):
    file = tmp_path / "token"
    file.write_text(FIRST)
    monkeypatch.setenv("CCW_API_TOKEN_FILE", str(file))
    token = fleet_for("--remote", URL).token
    assert token() == FIRST
    file.write_text(SECOND)
    assert token() == SECOND
    file.write_text("")
    assert token() == SECOND
    file.unlink()
    assert token() == SECOND


def test_a_token_from_a_pipe_is_kept(fleet_for, monkeypatch):
    reading, writing = os.pipe()
    with open(reading, "rb"):
        with open(writing, "w") as pipe:
            pipe.write(FIRST)
        monkeypatch.setenv("CCW_API_TOKEN_FILE", f"/dev/fd/{reading}")
        token = fleet_for("--remote", URL).token
        assert [token(), token()] == [FIRST, FIRST]


@pytest.mark.parametrize(
    ("transport", "words"), [({}, "api"), ({"url": "http://[::1]:80"}, "--remote 'http://[::1]:80'")]
)
def test_advice_names_the_session_as_a_shell_would_take_it(transport, words):
    assert named_again(SimpleNamespace(name="api", transport=SimpleNamespace(**transport))) == words
