"""Events and results wait for a backup, for every kind of reader."""

import contextlib

import pytest

from wrapper.config.settings import Settings
from wrapper.store.history import Chunk, History
from wrapper.store.journal import Journal
from wrapper.store.turn_rows import TurnRow


@pytest.fixture
def journal(tmp_path):
    with contextlib.closing(Journal(tmp_path / "journal.sqlite", Settings())) as opened:
        opened.open()
        yield opened


def add(journal):
    seq = journal.newest_seq + 1
    journal.add_events(Chunk(seq, seq, b"%d\n" % seq))
    journal.commit()


def end_turn(journal, turn_id):
    journal.hold_result(turn_id)
    journal.put_turn(TurnRow(journal.newest_seq, turn_id, ended=True, callback_url="", body=b"{}"))
    add(journal)


def test_without_a_backup_nothing_waits(journal):
    add(journal)
    end_turn(journal, "a")
    assert (journal.read(0).lines, journal.owed_callbacks()) == (b"1\n2\n", {"a": ""})


def test_a_result_and_all_after_it_wait_for_a_write_that_has_it(journal):
    add(journal)
    journal.release(1, seq_ceiling=100)
    end_turn(journal, "a")
    add(journal)
    journal.release(1, seq_ceiling=100)  # This write began before the turn ended.
    assert (journal.read(0).lines, journal.read(1), journal.owed_callbacks()) == (b"1\n", None, {})
    journal.release(2, seq_ceiling=100)
    assert (journal.read(1).lines, journal.owed_callbacks()) == (b"2\n3\n", {"a": ""})


def test_a_later_result_stays_held_when_an_earlier_one_is_released(journal):
    add(journal)
    journal.release(1, seq_ceiling=100)
    end_turn(journal, "a")
    end_turn(journal, "b")
    journal.release(2, seq_ceiling=100)
    assert (journal.last_seq, journal.is_held("a"), journal.is_held("b")) == (2, False, True)


def test_no_seq_is_told_that_the_backup_has_not_reserved(journal):
    journal.release(0, seq_ceiling=2)
    for _ in range(4):
        add(journal)
    assert journal.read(0).lines == b"1\n2\n"
    journal.release(4, seq_ceiling=10)
    assert journal.read(2).lines == b"3\n4\n"


def test_a_reader_of_the_file_waits_too_and_the_next_run_does_not(journal, tmp_path):
    add(journal)
    journal.release(1, seq_ceiling=100)
    end_turn(journal, "a")
    with contextlib.closing(History(tmp_path / "journal.sqlite", Settings())) as history:
        assert history.read(0).lines == b"1\n"
    journal.close()
    with contextlib.closing(Journal(tmp_path / "journal.sqlite", Settings())) as next_run:
        next_run.open()
        assert next_run.read(0).lines == b"1\n2\n"
