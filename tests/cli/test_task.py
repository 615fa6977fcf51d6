"""The prompt and the result of `run` and `send`."""

from types import SimpleNamespace

import pytest

from wrapper.base.errors import CcwError, SettingError
from wrapper.cli import task
from wrapper.cli.naming import for_each
from wrapper.protocol.turns import Denial, Turn


def test_a_prompt_file_as_windows_saves_it(tmp_path):
    (tmp_path / "p").write_bytes(b"\xef\xbb\xbfone\r\ntwo")
    assert task.read_prompt(None, str(tmp_path / "p")) == "one\ntwo"


@pytest.mark.parametrize(
    ("content", "words"),
    [(b"\xff", "is not UTF-8"), (b"x" * (2 * 2**20 + 1), "over 2 MiB")],
    ids=["bytes", "size"],
)
def test_a_prompt_file_that_cannot_be_used_says_why(tmp_path, content, words):
    (tmp_path / "p").write_bytes(content)
    with pytest.raises(SettingError, match=words):
        task.read_prompt(None, str(tmp_path / "p"))


def test_a_prompt_comes_from_one_place():
    with pytest.raises(SettingError, match="either"):
        task.read_prompt("text", "file")


@pytest.mark.parametrize(
    ("state", "is_json", "printed"),
    [("complete", False, r"Red\x1b"), ("complete", True, r'["\u00e9"]'), ("failed", True, "")],
)
def test_stdout_gets_safe_text_or_valid_json(state, is_json, printed):
    turn = SimpleNamespace(state=state, final_text="Red\x1b\n", output=["é"])
    assert task.answer_of(turn, is_json=is_json) == printed


@pytest.mark.parametrize(("in_actions", "start"), [("", "ccw: "), ("true", "::warning title=ccw::")])
def test_denied_calls_are_counted_by_tool(monkeypatch, capsys, in_actions, start):
    monkeypatch.setenv("GITHUB_ACTIONS", in_actions)
    task.warn_about(Turn(turn_id="t", denials=[Denial(name, "id") for name in "ABA"]))
    assert capsys.readouterr().err == f"{start}3 tool calls were denied: A (2), B\n"


def test_a_turn_that_claude_could_not_record_says_so(monkeypatch, capsys):
    monkeypatch.setenv("GITHUB_ACTIONS", "")
    task.warn_about(Turn(turn_id="t", transcript_gap="Disk quota exceeded"))
    assert capsys.readouterr().err.startswith(
        "ccw: claude could not write its transcript (Disk quota exceeded)"
    )


def test_one_session_that_fails_keeps_no_other_from_its_turn():
    def work(name):
        raise CcwError(f"no {name}")

    with pytest.raises(CcwError, match=r"^no a\nccw: no b$"):
        for_each(["a", "b"], work)
