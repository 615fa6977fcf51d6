"""A journal's copy for a backup, and the journal that another machine makes of it."""

import pytest

from tests.store.support import events_in, seqs, store, writing
from wrapper.store import journal_copy
from wrapper.store.journal_copy import UnpackedCopy, copy_of, set_aside_if_corrupt, worked_turns
from wrapper.store.turn_rows import STARTING_TURN, TurnRow


@pytest.fixture
def journal(tmp_path):
    with writing(tmp_path / "live") as journal:
        yield journal


@pytest.fixture
def copied(journal, tmp_path):
    def copy(meanwhile=lambda: None):
        journal.commit()
        (tmp_path / "copy").write_bytes(copy_of(tmp_path / "live", meanwhile).content)
        return UnpackedCopy(tmp_path / "copy")

    return copy


def put(journal, number, state, more=""):
    body = f'{{"turnId":"t{number}","state":"{state}"{more}}}'.encode()
    journal.put_turn(TurnRow(number, f"t{number}", ended=state in ("complete", "failed"), body=body))


def test_the_copy_shows_one_moment(journal, copied):
    store(journal, 1)
    assert seqs(events_in(copied(lambda: store(journal, 2)).path)) == [1]


@pytest.mark.parametrize(("room", "kept"), [(1, [3]), (2100, [2, 3])])
def test_it_has_the_latest_events_that_fit_and_always_the_last(journal, copied, monkeypatch, room, kept):
    monkeypatch.setattr(journal_copy, "LATEST_EVENT_BYTES", room)
    store(journal, 1, 2, 3, size=1000)
    assert seqs(events_in(copied().path)) == kept


def test_the_next_machine_goes_on_past_all_that_the_lost_one_may_have_done(journal, copied):
    store(journal, 1)
    put(journal, 4, "queued")
    put(journal, 5, "queued")
    journal.counters[STARTING_TURN] = 4
    copy = copied()
    copy.go_on(100, {"/new": b"{}"})
    assert (copy.turn_ids(), copy.first_turn_number(), copy.positions()) == ({"t4", "t5"}, 4, {"/new": b"{}"})
    with writing(copy.path) as moved:
        assert (moved.newest_seq, [moved.turn(t).turn().state for t in ("t4", "t5")]) == (
            100,
            ["running", "queued"],
        )
    assert seqs(events_in(copy.path)) == [1]


def test_a_turn_has_worked_if_it_completed_or_the_model_answered(journal, tmp_path):
    put(journal, 1, "complete")
    put(journal, 2, "failed", ',"usage":{"output_tokens":0}')
    put(journal, 3, "failed", ',"usage":{"output_tokens":1}')
    journal.commit()
    assert worked_turns(tmp_path / "live") == [(1, "t1"), (3, "t3")]


def test_only_a_corrupt_journal_is_set_aside(copied, tmp_path):
    paths = [copied().path, tmp_path / "corrupt", tmp_path / "missing"]
    paths[1].write_bytes(b"damaged" * 1000)
    for path in paths:
        set_aside_if_corrupt(path)
    assert [path.exists() for path in paths] == [True, False, False]
