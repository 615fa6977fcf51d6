import pytest

from wrapper.protocol import events as ev
from wrapper.text import display
from wrapper.text.notices import notice_of

ASKED = {"approval_id": "a", "turn_id": "t", "tool": "Bash", "input": {}}


@pytest.mark.parametrize(("line", "clipped"), [("abcd", "abcd"), ("abcde", "abc…"), ("日本語", "日…")])
def test_a_line_is_clipped_by_columns(line, clipped):
    assert display.clip(line, 4) == clipped


@pytest.mark.parametrize(("folder", "shown"), [("/h/me", "~"), ("/h/me/a", "~/a"), ("/h/meg", "/h/meg")])
def test_only_the_home_folder_becomes_a_tilde(monkeypatch, folder, shown):
    monkeypatch.setenv("HOME", "/h/me")
    assert display.from_home(folder) == shown


def test_words_align_left_and_numbers_right():
    assert display.aligned([("日", "1"), ("abc", "22")], right_from=1) == [
        ["日   ", "   1"],
        ["abc  ", "  22"],
    ]


def test_cached_tokens_count_as_input():
    usage = {"input_tokens": 1, "cache_read_input_tokens": 20, "output_tokens": 300}
    assert display.tokens(usage) == "21 tokens in, 300 out"


def test_a_request_shows_every_field_whole():
    assert display.request_text("tool", {"text": "a\nb", "n": [1]}) == "text:\n  a\n  b\nn: [1]"


@pytest.mark.parametrize(
    ("event", "notice"),
    [
        (ev.ApprovalRequest(**ASKED, summary="make"), ("needs you", "Approve Bash? make")),
        (ev.ApprovalRequest(**ASKED, kind="question"), ("needs you", "It has a question.")),
        (ev.ApprovalRequest(**ASKED, unasked=True), None),
    ],
)
def test_a_person_is_told_only_of_what_waits(event, notice):
    assert notice_of(event) == notice
