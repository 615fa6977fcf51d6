import pytest
from structlog.testing import capture_logs

from wrapper.config.settings import Settings
from wrapper.store import journal
from wrapper.store.journal import Chunk, Journal, TurnRow


@pytest.fixture
def store(tmp_path):
    store = Journal(tmp_path / "journal.sqlite", Settings(), printing=True)
    with capture_logs() as store.logs:
        store.open()
        yield store
    store.close()


def test_the_oldest_events_make_room(store, tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "MAX_EVENT_BYTES", 100_000)
    for seq in range(1, 3001):
        store.add_events(Chunk(seq, seq, b"x" * 999 + b"\n"))
        store.commit()
    kept = store.read(0)
    assert 90_000 < len(kept.lines) <= 100_000 and kept.last_seq == 3000
    store.close()
    assert (tmp_path / "journal.sqlite").stat().st_size < 200_000


def test_old_turns_make_room_unless_something_is_owed(store, monkeypatch):
    monkeypatch.setattr(journal, "MAX_TURNS", 5)
    monkeypatch.setattr(journal, "COMMITS_BETWEEN_TRIMS", 2)
    for number in range(1, 21):
        store.put_turn(
            TurnRow(number, f"t{number}", ended=number != 1, callback_url="" if number == 2 else None)
        )
        store.commit()
    store.commit()
    assert [row.number for row in store.turns_before(99, 99)] == [20, 19, 18, 17, 16, 2, 1]
    assert [row.number for row in store.unfinished_turns()] == [1, 2]


def test_a_full_disk_keeps_a_bounded_backlog_and_all_that_stdout_needs(store, monkeypatch):
    monkeypatch.setattr(journal, "MAX_UNSAVED_BYTES", 200_000)
    store._db.execute("PRAGMA max_page_count = 1")  # SQLite then answers as it does on a full disk
    store.counters["printed_seq"] = 30
    for seq in range(1, 51):
        store.add_events(Chunk(seq, seq, b"x" * 9999 + b"\n"))
        store.commit()
    assert store.failing and [str(entry["cause"]) for entry in store.logs] == ["database or disk is full"]
    assert store.read(0).first_seq == 31
    store._db.execute("PRAGMA max_page_count = 100000")
    store.commit()
    assert not store.failing and store.read(0)[:2] == (31, 50)


def test_a_running_turns_prompt_is_written_once_and_read_back_with_its_latest_state(store, tmp_path):
    prompt, log = b'{"turnId":"t","text":"%b"}' % (b"x" * 1_000_000), tmp_path / "journal.sqlite-wal"
    for cost in range(4):
        store.put_turn(TurnRow(1, "t", body=b'{"turnId":"t","costUsd":%d}' % cost, prompt=prompt))
        store.commit()
    assert log.stat().st_size < 1_500_000
    [row] = store.unfinished_turns()
    assert (len(row.turn().text), row.turn().cost_usd) == (1_000_000, 3)
    store.put_turn(TurnRow(1, "t", ended=True, body=b'{"turnId":"t","text":"as it ended"}'))
    store.commit()
    assert store.turn("t").turn().text == "as it ended"
