"""Live words when claude drops a response and asks again."""

import json

import pytest

from tests.feed.test_deltas import begin, feed, said, taken  # noqa: F401


def heard(feed, reader):  # noqa: F811
    """The strings of a reader that follows the documented steps."""
    strings = {}
    for delta in map(json.loads, reader.take(feed.last_seq)):
        kept = "" if delta.get("restart") else strings.get(delta["stream_type"], "")
        strings[delta["stream_type"]] = kept + delta.get("retry_text", delta["text"])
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


@pytest.mark.parametrize(
    ("retries", "shown"),
    [
        (["One. Two. Three. Four. "], "One. Two. Three. Four. "),
        (["One. ", "One. Two. Three. "], "One. Two. Three. "),
        (["Quite other words. "], "One. Two. "),
        (["Other. ", "One. Two. Three. "], "One. Two. "),
    ],
)
def test_a_reader_that_only_appends_gets_nothing_twice(feed, retries, shown):  # noqa: F811
    with feed.deltas.reader() as appending, feed.deltas.reader() as heeding:
        write(feed, "text", "One. Two. ", whole=False)
        for words in retries:
            feed.deltas.start_over("")
            write(feed, "text", words, whole=False)
        assert taken(feed, appending) == shown
        assert heard(feed, heeding) == {"text": retries[-1]}


def test_a_reader_that_only_appends_gets_words_again_once_the_retry_is_stored(feed):  # noqa: F811
    with feed.deltas.reader() as reader:
        write(feed, "text", "One. Two. ", whole=False)
        feed.deltas.start_over("")
        write(feed, "text", "Other words. ")
        feed.emit([said("Other words. ")])
        assert taken(feed, reader) == "One. Two. "
        write(feed, "text", "Next. ")
        assert taken(feed, reader) == "Next. "


def test_a_reader_that_comes_during_the_retry_gets_plain_words(feed):  # noqa: F811
    with feed.deltas.reader():
        write(feed, "text", "One. Two. ", whole=False)
        feed.deltas.start_over("")
        write(feed, "text", "Other. ", whole=False)
        with feed.deltas.reader() as late:
            feed.deltas.write("", "Words. ")
            assert taken(feed, late) == "Other. Words. "
