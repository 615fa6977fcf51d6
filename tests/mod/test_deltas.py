"""The feed's live words, without claude."""

import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wrapper.config.settings import Settings
from wrapper.feed import deltas
from wrapper.feed.live import Feed
from wrapper.feed.renderer import Renderer
from wrapper.protocol.events import Delta, Text
from wrapper.redact.memory import Memory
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
UNKNOWN = "Vd8sLq2Hx7Tn4Gw9Rb3e"
BARE = [f" {value} " for value in (UNKNOWN, "Orchard77!gate", "9f3b" * 3 + "07c1e5a8d2" * 2 + "64be0a19")]
LABELLED = [f'\npassword = "{value.strip()}"\n' for value in BARE]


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


def said(text, role="assistant"):
    return Text(session_id="", transcript_uuid="", ts="", turn_id="t", role=role, text=text)


def stored_texts(feed, events):
    after = feed.last_seq
    feed.emit(events)
    return [json.loads(line)["text"] for line in feed.journal.read(after).lines.splitlines()]


def test_for_any_split_the_deltas_join_to_the_stored_blocks(feed):
    """Values come bare and labelled in any order: in a block, in the next one, or in another event."""
    blocks = st.lists(st.sampled_from([*PARTS, *BARE, *LABELLED]), min_size=1, max_size=8).map("".join)
    labels = st.lists(st.sampled_from(LABELLED), max_size=1)

    @settings(max_examples=300, derandomize=True, deadline=None, database=None)
    @given(st.lists(blocks, min_size=1, max_size=2), labels, labels, st.data())
    def check(texts, meanwhile, in_the_batch, data):
        feed.renderer.redactor.memory = Memory()
        feed.deltas.abandon_all()
        with feed.deltas.reader() as reader:
            for text in texts:
                begin(feed)
                cuts = sorted(data.draw(st.sets(st.integers(0, len(text)))))
                for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True):
                    feed.deltas.write("", text[start:end])
                if len(texts) > 1 or data.draw(st.booleans()):
                    feed.deltas.finish("")
            feed.emit([said(f"Output: {label}", "user") for label in meanwhile])
            events = [*map(said, texts), *(said(f"Output: {label}", "user") for label in in_the_batch)]
            stored = "".join(stored_texts(feed, events)[: len(texts)])
            assert taken(feed, reader) == stored
        if LABELLED[0] in "".join([*texts, *meanwhile, *in_the_batch]):
            assert UNKNOWN not in stored

    check()


def test_a_reader_of_live_words_changes_nothing_in_what_is_stored(feed):
    """Plain words cannot wait for a label, since any word could get one."""
    text = 'Try amber falcon maple river now.\npassword = "amber falcon maple river"\n'
    with feed.deltas.reader():
        begin(feed)
        feed.deltas.write("", text)
        assert "amber" not in stored_texts(feed, [said(text)])[0]


def test_a_secret_that_has_become_known_is_never_stored(feed, tmp_path):
    with feed.deltas.reader():
        begin(feed)
        feed.deltas.write("", text := "I chose amber-falcon-maple for it.")
        (tmp_path / ".env").write_text("DB_PASSWORD=amber-falcon-maple\n")
        assert stored_texts(feed, [said(text)]) == ["I chose [REDACTED:DB_PASSWORD] for it."]


def test_a_block_that_is_never_stored_holds_up_the_next_only_until_that_is(feed):
    with feed.deltas.reader() as reader:
        for text in (f"Try {UNKNOWN} now.", "Next one."):
            begin(feed)
            feed.deltas.write("", text)
            feed.deltas.finish("")
        assert taken(feed, reader) == "Try "
        feed.emit([said("Next one.")])
        assert taken(feed, reader) == "Next one."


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
