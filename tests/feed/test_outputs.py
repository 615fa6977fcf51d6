"""The lines of running commands, for readers that are there from the start, come late or fall behind."""

import json

import pytest

from tests.api.support import feed_in
from wrapper.config.settings import Settings
from wrapper.feed import deltas
from wrapper.feed.output_lines import MaskedLines, skip_note
from wrapper.protocol.events import Output


@pytest.fixture
def feed(tmp_path):
    with feed_in(tmp_path, Settings()) as feed:
        yield feed


def send(feed, *lines, **more):
    feed.outputs.send(Output(turn_id="t", tool_use_id="c", text=""), MaskedLines(*lines, **more))


def taken(reader):
    frames = map(json.loads, reader.take(0))
    return [
        (frame["text"], frame.get("skipped_bytes", 0), frame.get("unfinished", False)) for frame in frames
    ]


def for_a_latecomer(feed):
    with feed.live(deltas=False, output=True) as reader:
        return taken(reader)


def test_only_a_reader_that_asked_gets_the_lines(feed):
    with feed.live(deltas=True, output=False) as other:
        assert not feed.outputs.are_wanted
        with feed.live(deltas=False, output=True) as reader:
            assert feed.outputs.are_wanted
            send(feed, "one\n")
            send(feed, "tw\n", is_unfinished=True)
        send(feed, "two\n")
    assert (taken(reader), taken(other)) == ([("one\n", 0, False), ("tw\n", 0, True)], [])


@pytest.mark.parametrize("strict", [{"stream_policy": "rationale"}, {"log_transcript": False}])
def test_a_strict_policy_has_none_read(tmp_path, strict):
    with feed_in(tmp_path, Settings(**strict)) as feed, feed.live(deltas=False, output=True):
        assert not feed.outputs.are_wanted


def test_a_latecomer_gets_the_last_ten_lines_until_the_command_is_over(feed):
    send(feed, "é\n" * 3)
    send(feed, "half\n", is_unfinished=True)
    send(feed, "half done\n" + "x\n" * 9)
    assert for_a_latecomer(feed) == [(skip_note(9) + "half done\n" + "x\n" * 9, 9, False)]
    feed.outputs.forget("c")
    assert for_a_latecomer(feed) == []


def test_lines_from_before_a_skip_are_not_joined_to_those_after_it(feed):
    send(feed, "old\n")
    send(feed, "new\n", 100)
    assert for_a_latecomer(feed) == [(skip_note(104) + "new\n", 104, False)]


def test_a_reader_that_fell_behind_is_told_once_how_much_it_missed(feed, monkeypatch):
    monkeypatch.setattr(deltas, "MAX_WAITING_BYTES", 0)
    with feed.live(deltas=False, output=True) as reader:
        for text in ("a\n", "bb\n", "ccc\n"):
            send(feed, text)
        assert taken(reader) == [("a\n", 0, False)]
        send(feed, "d\n")
        assert taken(reader) == [(skip_note(7) + "d\n", 7, False)]
        send(feed, "e\n")
        assert taken(reader) == [("e\n", 0, False)]
