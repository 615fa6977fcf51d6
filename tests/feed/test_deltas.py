"""The feed's live words, without claude."""

import contextlib
import json
import os
import random
import re

import pytest

from tests.redact.corpus import cases
from tests.redact.support import noise, rows
from tests.redact.writing import KNOWN, PROSE, ROUNDS, SECRET, Writer, disguised
from wrapper.config.settings import Settings
from wrapper.feed import deltas
from wrapper.feed.live import Feed
from wrapper.feed.renderer import Renderer
from wrapper.protocol.events import Delta, Text, Thinking, ToolResult, ToolUse
from wrapper.redact.known.memory import Memory
from wrapper.redact.patterns import REACH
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


def check_join(feed, rng, blocks, earlier=(), later=()):
    """The blocks of one response are stored in two batches, at any time after they were written."""
    events = [said(text) if kind == "text" else Thinking(**IDS, text=text) for kind, text in blocks]
    first = rng.randrange(len(events))
    first_at = rng.randrange(first, len(events) + 1)

    def run(is_read):
        feed.renderer.redactor.memory, out = Memory(), []
        feed.emit(earlier)
        for at, (kind, text) in enumerate(blocks):
            pieces = []
            longest = rng.choice([2, 8, 20, 80]) + len(text) // 200
            while text and is_read:
                pieces.append(text[: (size := rng.randint(1, longest))])
                text = text[size:]
            if is_read:
                begin(feed, kind)
            for piece in pieces[: (half := len(pieces) // 2)]:
                feed.deltas.write("", piece)
            if at == first_at:
                out += stored(feed, events[:first])
            for piece in pieces[half:]:
                feed.deltas.write("", piece)
            if at < len(blocks) - 1 or rng.random() < 0.5:
                feed.deltas.finish("")
        if first_at == len(events):
            out += stored(feed, events[:first])
        return [(x["stream_type"], x.get("text")) for x in out + stored(feed, [*events[first:], *later])]

    with feed.deltas.reader() as reader:
        kept = run(is_read=True)
        heard = [json.loads(line) for line in reader.take(feed.last_seq)]
    for kind in ("text", "thinking"):
        joined = "".join(delta["text"] for delta in heard if delta["stream_type"] == kind)
        assert joined == "".join(text for its, text in kept[: len(blocks)] if its == kind), (blocks, earlier)
    unread = run(is_read=False)
    renderer = feed.renderer
    renderer.redactor.memory = Memory()
    renderer.render(earlier)
    lines = renderer.render(events[:first]) + renderer.render([*events[first:], *later])
    renderer.last_seq = feed.last_seq
    whole = [x.get("text") for x in map(json.loads, lines.splitlines())]
    assert [without_kinds(text) for _, text in unread] == list(map(without_kinds, whole)), blocks


def without_kinds(text):
    """A value that two rules find is named by the earlier event in a session, and by either elsewhere."""
    return text and re.sub(r"\[REDACTED:[\w.-]+\]", "[REDACTED]", text)


def test_for_any_split_the_deltas_join_to_the_stored_blocks_and_unread_blocks_are_masked_in_full(feed):
    rng = random.Random(SEED)
    corpus = [*cases.varied("secrets"), *cases.varied("ordinary")]
    for _ in range(300 * ROUNDS):
        writer = Writer(rng, corpus)
        blocks = [(rng.choice(["text", "thinking"]), writer.text()) for _ in range(rng.randrange(1, 4))]
        earlier = [said(writer.labelled(), "user") for _ in range(rng.randrange(2))]
        later = [called(writer.labelled() + " #" * rng.choice([0, 300])) for _ in range(rng.randrange(2))]
        check_join(feed, rng, blocks, earlier, later)


def test_the_join_holds_for_the_corpus_and_for_every_form_of_a_known_secret(feed):
    rng = random.Random(SEED)
    texts = [rng.choice(" \n").join(disguised(rng) for _ in range(2)) for _ in range(200 * ROUNDS)]
    texts += cases.mixed(rng, SECRET, 200 * ROUNDS)
    texts += (f"{cases.fill(layout, rng)[0]}\nThat is all." for layout in cases.varied("secrets"))
    for text in filter(str.strip, texts):
        check_join(feed, rng, [("text", text)])


def test_the_join_holds_for_a_text_longer_than_a_rule_looks_back(feed):
    label = f'\npassword = "{PHRASE}"\n'
    text = f"{PHRASE} {PROSE * 30}{label}{PROSE * 70} {PHRASE} {UNKNOWN} {PROSE * 30} token={UNKNOWN}"
    assert len(text) > 3 * REACH
    with feed.deltas.reader() as reader:
        begin(feed)
        for piece in rows(text, 97):
            feed.deltas.write("", piece)
        (kept,) = stored_texts(feed, [said(text)])
        assert taken(feed, reader) == kept and kept.count(PHRASE) == 1 and UNKNOWN not in kept


def test_a_label_masks_an_earlier_value_in_the_models_words_where_they_have_waited(feed):
    text = f"Try {PHRASE}, or {UNKNOWN}, or {PHRASE} again."
    labels = f'password = "{PHRASE}" token={UNKNOWN}'
    with feed.deltas.reader():
        begin(feed)
        feed.deltas.write("", text)
    assert stored_texts(feed, [said(text, "user"), said(text), called(labels), said(text)]) == [
        "Try [REDACTED:password], or [REDACTED:credential], or [REDACTED:password] again.",
        f"Try {PHRASE}, or [REDACTED:credential], or [REDACTED:password] again.",
        None,
        "Try [REDACTED:password], or [REDACTED:credential], or [REDACTED:password] again.",
    ]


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
