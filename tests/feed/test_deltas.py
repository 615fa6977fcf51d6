"""The feed's live words, without claude."""

import contextlib
import json
import os
import random

import pytest

from tests.redact.corpus import cases
from tests.redact.support import noise, rows
from tests.redact.writing import KNOWN, PROSE, ROUNDS, Writer, disguised
from wrapper.config.settings import Settings
from wrapper.feed import deltas
from wrapper.feed.live import Feed
from wrapper.feed.renderer import Renderer
from wrapper.protocol.events import Delta, Text, ToolResult, ToolUse
from wrapper.redact.known.memory import Memory
from wrapper.store.journal import Journal

UNKNOWN, PHRASE = noise(20), "violet copper meadow pepper"
SEED = int(os.environ.get("CCW_TEST_SEED", 0))
IDS = {"session_id": "", "transcript_uuid": "", "ts": "", "turn_id": "t"}


@pytest.fixture
def feed(tmp_path, monkeypatch):
    for name, value in KNOWN.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("HOME", str(tmp_path))
    with contextlib.closing(Journal(tmp_path / "journal", Settings())) as journal:
        journal.open()
        yield Feed(Renderer(Settings(), tmp_path), journal)


def begin(feed, kind="text"):
    feed.deltas.begin(Delta(turn_id="t", stream_type=kind, text=""))


def taken(feed, reader):
    return "".join(json.loads(line)["text"] for line in reader.take(feed.last_seq))


def said(text, role="assistant"):
    return Text(**IDS, role=role, text=text)


def called(command):
    return ToolUse(**IDS, tool="Bash", tool_use_id="c", input={"command": command}, summary=command)


def stored(feed, events):
    after = feed.last_seq
    feed.emit(events)
    return [json.loads(line) for line in feed.journal.read(after).lines.splitlines()] if events else []


def stored_texts(feed, events):
    return [event.get("text") for event in stored(feed, events)]


def heard_and_stored(feed, rng, text, later=(), *, is_read=True):
    """A block is written in pieces of random sizes, and then stored."""
    feed.renderer._redactor.memory = Memory()
    with feed.deltas.reader() if is_read else contextlib.nullcontext() as reader:
        begin(feed)
        for piece in rows(text, rng.choice([2, 8, 20, 80]) + len(text) // 200):
            feed.deltas.write("", piece)
        if rng.random() < 0.5:
            feed.deltas.finish("")
        kept = stored_texts(feed, [said(text), *later])[0]
        return taken(feed, reader) if is_read else "", kept


def test_what_is_stored_never_depends_on_who_watches(feed):
    rng = random.Random(SEED)
    corpus = [*cases.varied("secrets"), *cases.varied("ordinary")]
    for _ in range(150 * ROUNDS):
        writer = Writer(rng, corpus)
        text, later = writer.text(), [called(writer.labelled())]
        _, watched = heard_and_stored(feed, rng, text, later)
        _, unwatched = heard_and_stored(feed, rng, text, later, is_read=False)
        assert watched == unwatched


def test_no_form_of_a_known_secret_is_heard_that_is_not_stored(feed):
    rng = random.Random(SEED)
    for _ in range(200 * ROUNDS):
        text = rng.choice(" \n").join(disguised(rng) for _ in range(2)) + " That is all."
        heard, kept = heard_and_stored(feed, rng, text)
        assert [
            word for word in heard.split() if len(word) > 7 and "[REDACTED" not in word and word not in kept
        ] == []


def test_the_deltas_of_the_corpus_join_to_the_stored_block(feed):
    rng = random.Random(0)
    for layout in cases.varied("secrets")[::3]:
        heard, kept = heard_and_stored(feed, rng, f"{cases.fill(layout, rng)[0]}\nThat is all.")
        assert heard == kept


def test_the_deltas_of_a_long_text_join_to_the_stored_block(feed):
    text = (
        f'{PROSE * 30}\npassword = "{PHRASE}"\n{PROSE * 70} {PHRASE} {UNKNOWN} {PROSE * 30} token={UNKNOWN}'
    )
    heard, kept = heard_and_stored(feed, random.Random(0), text)
    assert heard == kept
    assert PHRASE not in kept and UNKNOWN not in kept


def test_a_later_name_masks_the_stored_block_even_where_its_words_have_left(feed):
    text = f"Try {PHRASE}, or {UNKNOWN}, now."
    later = [called(f'password = "{PHRASE}" token={UNKNOWN}')]
    heard, kept = heard_and_stored(feed, random.Random(0), text, later)
    assert heard == f"Try {PHRASE}, or "
    assert kept == "Try [REDACTED:password], or [REDACTED:random], now."


@pytest.mark.parametrize("is_relayed", [True, False])
def test_in_a_block_that_nobody_has_read_a_label_masks_every_earlier_value(feed, is_relayed):
    text = f'Try {PHRASE} now. The password = "{PHRASE}" is set.'
    if is_relayed:
        begin(feed)
        feed.deltas.write("", text)
    assert stored_texts(feed, [said(text)]) == [text.replace(PHRASE, "[REDACTED:password]")]


@pytest.mark.parametrize("is_live", [True, False])
def test_where_there_are_no_deltas_a_label_masks_every_earlier_value(feed, tmp_path, is_live):
    events = [said(f'Try {PHRASE} now. The password = "{PHRASE}" is set.')]
    if is_live:
        feed = Feed(Renderer(Settings(stream_policy="rationale"), tmp_path), feed.journal)
    text = stored_texts(feed, events)[0] if is_live else json.loads(feed.renderer.render(events))["text"]
    assert text.startswith("Try [REDACTED:password] now.")


def test_a_secret_that_has_become_known_is_never_stored(feed, tmp_path):
    with feed.deltas.reader():
        begin(feed)
        feed.deltas.write("", text := "I chose amber-falcon-maple for it.")
        (tmp_path / ".env").write_text("DB_PASSWORD=amber-falcon-maple\n")
        assert stored_texts(feed, [said(text)]) == ["I chose [REDACTED:DB_PASSWORD] for it."]


def test_words_wait_for_a_result_that_the_model_has_seen_but_only_until_their_block_is_stored(feed):
    content = f'password = "{PHRASE}"'
    result = ToolResult(**IDS, tool_use_id="c", tool="Bash", is_error=False, content=content, attachments=[])
    with feed.deltas.reader() as reader:
        feed.deltas.expect("", "c")
        feed.deltas.expect("another agent", "d")
        begin(feed)
        feed.deltas.write("", f"It is {PHRASE} now. ")
        assert not taken(feed, reader)
        feed.emit([result])
        assert taken(feed, reader) == "It is [REDACTED:password] now. "
        feed.emit([said(f"It is {PHRASE} now. ")])

        feed.deltas.expect("", "lost")
        for waits in (True, False):
            begin(feed)
            feed.deltas.write("", "Done. ")
            assert taken(feed, reader) == ("" if waits else "Done. ")
            feed.emit([said("Done. ")])
            assert taken(feed, reader) == ("Done. " if waits else "")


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
