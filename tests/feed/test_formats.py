import json

import msgspec
import pytest

from wrapper.config.settings import Settings
from wrapper.feed.formats import is_pretty, stdout_format
from wrapper.protocol import events as ev


def line(words, level="info"):
    ids = {"session_id": "s", "transcript_uuid": "u", "ts": "", "turn_id": "t"}
    return msgspec.json.encode(ev.Text(**ids, level=level, role="assistant", text=words)) + b"\n"


@pytest.fixture(autouse=True)
def outside_actions(monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)


@pytest.mark.parametrize(
    ("chosen", "at_terminal", "pretty"),
    [
        ({}, True, True),
        ({}, False, False),
        ({"log_format": "json"}, True, False),
        ({"log_format": "pretty"}, False, True),
    ],
)
def test_a_terminal_gets_the_pretty_format_unless_one_is_chosen(chosen, at_terminal, pretty, monkeypatch):
    monkeypatch.setattr("os.isatty", lambda _: at_terminal)
    assert is_pretty(Settings(**chosen)) is pretty


@pytest.mark.parametrize(("floor", "first"), [("info", 0), ("warning", 1), ("error", 2)])
def test_lines_below_the_level_are_not_printed(floor, first):
    lines = [line("##[a]", level) for level in ("info", "warning", "error")]
    printed = stdout_format(Settings(log_format="json", log_level=floor))(b"".join(lines))
    assert printed == b"".join(lines[first:])


def test_a_long_line_is_printed_in_parts():
    printed = stdout_format(Settings(log_format="json", max_event_bytes=1024))(line("x" * 1000))
    assert [json.loads(part)["part"] for part in printed.splitlines()] == [1, 2]


def test_json_in_github_actions_holds_no_command_and_decodes_the_same(monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    printed = stdout_format(Settings(log_format="json"))(line("##[error]x"))
    assert (b"##[" in printed, json.loads(printed)["text"]) == (False, "##[error]x")


def test_text_in_github_actions_holds_no_command(monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    printed = stdout_format(Settings(log_format="pretty"))(line("a ##[error]x\n::set-env"))
    assert b"##\\[error]x" in printed
    assert b":\\:set-env" in printed
