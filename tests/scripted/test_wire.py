"""A reply in the Messages API's formats."""

import pytest

from wrapper.scripted import wire
from wrapper.scripted.reply import CheckedReply, ToolCall


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        (400, "invalid_request_error"),
        (429, "rate_limit_error"),
        (500, "api_error"),
        (529, "overloaded_error"),
    ],
)
def test_an_errors_type_follows_its_status(status, kind):
    assert wire.error_body(status, "why") == {"type": "error", "error": {"type": kind, "message": "why"}}


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (CheckedReply(text="a"), "end_turn"),
        (CheckedReply(tools=[ToolCall("T", {})]), "tool_use"),
        (CheckedReply(tools=[ToolCall("T", {})], stop_reason="max_tokens"), "max_tokens"),
    ],
)
def test_the_stop_reason(reply, reason):
    assert wire.whole_message(reply, "m")["stop_reason"] == reason


@pytest.mark.parametrize(
    ("cut", "text", "last"),
    [
        (None, "abc", "message_stop"),
        (3, "abc", "content_block_stop"),
        (2, "ab", "content_block_delta"),
        (0, "", "message_start"),
    ],
)
def test_a_cut_ends_the_stream_at_that_character(cut, text, last):
    events = [event for _, event in wire.stream(wire.whole_message(CheckedReply(text="abc"), "m"), None, cut)]
    assert "".join(event.get("delta", {}).get("text", "") for event in events) == text
    assert events[-1]["type"] == last


def test_a_pace_spreads_the_characters():
    events = wire.stream(wire.whole_message(CheckedReply(text="abcde"), "m"), 50, None)
    pieces = [
        (due, event["delta"]["text"]) for due, event in events if event["type"] == "content_block_delta"
    ]
    assert pieces == [(0, "ab"), (0.04, "cd"), (0.08, "e")]
