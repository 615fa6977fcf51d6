"""Live words when claude drops a response and asks again."""

import json

from tests.feed.test_deltas import begin, feed  # noqa: F401


def heard(feed, reader):  # noqa: F811
    """The strings of a reader that follows the documented steps."""
    strings = {}
    for delta in map(json.loads, reader.take(feed.last_seq)):
        kept = "" if delta.get("restart") else strings.get(delta["stream_type"], "")
        strings[delta["stream_type"]] = kept + delta["text"]
    return strings


def write(feed, kind, text, *, whole=True):  # noqa: F811
    begin(feed, kind)
    feed.deltas.write("", text)
    if whole:
        feed.deltas.finish("")


def test_a_retry_takes_back_the_finished_and_the_cut_blocks(feed):  # noqa: F811
    with feed.deltas.reader() as reader:
        write(feed, "thinking", "First thoughts. ")
        write(feed, "text", "First words and ", whole=False)
        feed.deltas.start_over("")
        write(feed, "thinking", "Second thoughts. ")
        write(feed, "text", "Second words. ")
        assert heard(feed, reader) == {"thinking": "Second thoughts. ", "text": "Second words. "}


def test_a_cut_block_takes_no_earlier_block_with_it(feed):  # noqa: F811
    with feed.deltas.reader() as reader:
        write(feed, "text", "Kept. ")
        write(feed, "text", "Cut short and ", whole=False)
        write(feed, "text", "Next. ")
        assert heard(feed, reader) == {"text": "Kept. Next. "}
