"""A journal is read without a session and without a write, and under the stricter of two policies."""

import os
import subprocess
import sys

import pytest

from tests.store.support import FULL, STRICT, all_of, chunk, events_in, reading, seqs, store, writing
from wrapper.base.errors import CcwError
from wrapper.config.settings import Settings
from wrapper.store import history as histories
from wrapper.store.history import Chunk
from wrapper.store.turn_rows import TurnRow

NO_TRANSCRIPT = Settings(log_transcript=False)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.sqlite"


@pytest.mark.parametrize(
    ("after", "expected"),
    [(0, chunk(1, 5)), (2, chunk(3, 5)), (3, chunk(4, 5)), (5, chunk(8, 9)), (8, chunk(9)), (9, None)],
)
def test_a_read_starts_at_the_next_event_and_stops_at_a_hole(path, after, expected):
    with writing(path) as journal:
        for rows in (chunk(1, 3), chunk(4, 5), chunk(8, 9)):
            journal.add_events(rows)
    with reading(path) as history:
        assert history.read(after) == expected


def test_a_read_stops_when_it_has_enough(path, monkeypatch):
    with writing(path) as journal:
        store(journal, 1, 2, 3, 4)
    with reading(path) as history:
        assert history.read(0, enough=2) == chunk(1, 2)
        monkeypatch.setattr(histories, "READ_BYTES", len(chunk(1, 3).lines))
        assert history.read(0) == chunk(1, 3)


@pytest.mark.parametrize(
    ("first_run", "second_run", "reader", "shown"),
    [
        (FULL, FULL, FULL, [1, 2]),
        (FULL, FULL, STRICT, []),
        (FULL, FULL, NO_TRANSCRIPT, []),
        (FULL, STRICT, FULL, [2]),
        (FULL, NO_TRANSCRIPT, FULL, [2]),
        (STRICT, FULL, FULL, [1, 2]),
        (STRICT, STRICT, STRICT, [1, 2]),
    ],
)
def test_events_of_a_looser_policy_are_kept_back(path, first_run, second_run, reader, shown):
    for seq, settings in enumerate((first_run, second_run), 1):
        with writing(path, settings) as journal:
            store(journal, seq)
    assert seqs(events_in(path, reader)) == shown


def test_hidden_events_are_skipped_with_an_empty_chunk(path):
    with writing(path) as journal:
        store(journal, 1, 2)
    with writing(path, STRICT) as journal:
        assert journal.read(0) == Chunk(3, 2, b"")


@pytest.mark.parametrize(
    ("endings", "failure"),
    [
        ([], ""),
        ([("complete", "end_turn"), ("failed", "timeout")], "timeout"),
        ([("failed", "timeout"), ("complete", "end_turn")], ""),
        ([("failed", "timeout"), ("failed", "cancelled")], "timeout"),
    ],
)
def test_the_last_failure_is_that_of_the_last_turn_that_ran(path, endings, failure):
    with writing(path) as journal:
        for number, (state, reason) in enumerate(endings):
            body = f'{{"state":"{state}","stopReason":"{reason}"}}'.encode()
            journal.put_turn(TurnRow(number, f"t{number}", ended=True, body=body))
    with reading(path) as history:
        assert history.last_failure() == failure


@pytest.mark.parametrize("ended", [True, False])
def test_a_turn_that_is_only_owed_a_callback_is_not_open(path, ended):
    with writing(path) as journal:
        journal.put_turn(TurnRow(1, "t", ended=ended, callback_url=""))
    with reading(path) as history:
        assert history.has_open_turn() is not ended


@pytest.mark.parametrize("ending", ["pass", "os._exit(0)"])
def test_a_folder_that_cannot_be_written_is_read(ending, path):
    start = "import os, pathlib, sys\nfrom tests.store.support import *\npath = pathlib.Path(sys.argv[1])\n"
    write = f"with writing(path) as journal: store(journal, 1, 2); {ending}"
    subprocess.run([sys.executable, "-c", start + write, path], check=True)
    for file in [*path.parent.iterdir(), path.parent]:
        file.chmod(0o500)
    # In a new user namespace, root too must heed the modes.
    humbled = ["unshare", "--user"] if os.geteuid() == 0 else []
    check = "assert not os.access(path, os.W_OK) and len(events_in(path)) == 2"
    subprocess.run([*humbled, sys.executable, "-c", start + check, path], check=True)


def test_a_running_sessions_journal_is_read(path):
    with writing(path) as journal:
        store(journal, 1, 2)
        assert seqs(events_in(path)) == [1, 2]


def test_a_session_that_starts_under_a_reader_does_not_confuse_it(path):
    with writing(path) as journal:
        store(journal, *range(1, 101), size=9000)
    with reading(path) as history:
        first = history.read(0)
        with writing(path) as journal:
            store(journal, *range(101, 1001), size=9000)
        assert history.read(first.last_seq).first_seq == first.last_seq + 1
        assert seqs(all_of(history))[:100] == list(range(1, 101))


def test_a_missing_journal_is_empty(path):
    assert events_in(path) == []
    assert not path.exists()


def test_a_damaged_journal_is_named(path):
    path.write_bytes(b"\xa5" * 5000)
    with pytest.raises(CcwError, match=r"cannot read .*journal\.sqlite"):
        events_in(path)
