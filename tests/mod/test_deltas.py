"""The feed's live words, without claude."""

import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wrapper.config.settings import Settings
from wrapper.feed import Renderer, deltas
from wrapper.feed.live import Feed
from wrapper.protocol.events import Delta, Text
from wrapper.store.journal import Journal

SECRET, PHRASE = "kq7Zr2mX9vB4nT6wY8cL", "correct zebra 91 battery staple"
PARTS = [
    SECRET,
    SECRET[:9],
    f"{SECRET[:10]}\n{SECRET[10:]}",
    SECRET.encode().hex(),
    PHRASE,
    "correct zebra",
    "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8",
    *["plain", " words ", " ", "\n", '"', "é世界", "=", ", "],
]


@pytest.fixture
def feed(tmp_path, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", SECRET)
    monkeypatch.setenv("VAULT_PASSWORD", PHRASE)
    monkeypatch.setenv("HOME", str(tmp_path))
    with contextlib.closing(Journal(tmp_path / "journal", Settings())) as journal:
        journal.open()
        yield Feed(Renderer(Settings(), tmp_path), journal)


def begin(feed):
    feed.deltas.begin(Delta(turn_id="t", stream_type="text", text=""))


def taken(feed, reader):
    return "".join(json.loads(line)["text"] for line in reader.take(feed.last_seq))


def test_for_any_split_the_deltas_join_to_the_stored_block(feed):
    @settings(max_examples=300, derandomize=True, deadline=None, database=None)
    @given(st.lists(st.sampled_from(PARTS), min_size=1, max_size=8).map("".join), st.data())
    def check(text, data):
        cuts = sorted(data.draw(st.sets(st.integers(0, len(text)))))
        with feed.deltas.reader() as reader:
            begin(feed)
            for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True):
                feed.deltas.write("", text[start:end])
            feed.emit(
                [Text(session_id="", transcript_uuid="", ts="", turn_id="t", role="assistant", text=text)]
            )
            stored = json.loads(feed.journal.read(feed.last_seq - 1).lines)
            assert taken(feed, reader) == stored["text"]

    check()


def test_a_slow_reader_loses_the_rest_of_a_block_and_delays_nobody(feed, monkeypatch):
    monkeypatch.setattr(deltas, "MAX_WAITING_BYTES", 1000)
    with feed.deltas.reader() as slow, feed.deltas.reader() as quick:
        begin(feed)
        heard = ""
        for number in range(50):
            feed.deltas.write("", f"word{number} ")
            heard += taken(feed, quick)
        start = taken(feed, slow)
        feed.deltas.write("", "last")
        feed.deltas.finish("")
        assert heard + taken(feed, quick) == "".join(f"word{number} " for number in range(50)) + "last"
        assert heard.startswith(start) and 0 < len(start) < 100 and not taken(feed, slow)
        begin(feed)
        feed.deltas.write("", "Next")
        feed.deltas.finish("")
        assert taken(feed, slow) == "Next"
