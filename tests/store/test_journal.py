import pytest
from structlog.testing import capture_logs

from tests.store.support import chunk, fill_disk, writing
from wrapper.config.settings import Settings
from wrapper.protocol.events import Usage
from wrapper.store import journal, turn_rows, unsaved
from wrapper.store.history import Chunk
from wrapper.store.journal import Journal
from wrapper.store.turn_rows import TurnRow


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
    monkeypatch.setattr(turn_rows, "MAX_TURNS", 5)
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
    monkeypatch.setattr(unsaved, "KEPT_EVENT_BYTES", 100_000)
    fill_disk(store)
    store.counters["printed_seq"] = 30
    for seq in range(1, 51):
        store.add_events(Chunk(seq, seq, b"x" * 9999 + b"\n"))
        store.commit()
    assert store.failing and [str(entry["cause"]) for entry in store.logs] == ["database or disk is full"]
    assert store.read(0).first_seq == 31
    fill_disk(store, is_full=False)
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


@pytest.fixture(params=["unsaved", "saved"])
def with_turns(store, request):
    """Reads must give the same before a commit as after it."""
    store.put_turn(TurnRow(1, "done", "key", ended=True))
    store.put_turn(TurnRow(2, "owed", ended=True, callback_url="http://receiver"))
    store.put_turn(TurnRow(3, "owed by default", ended=True, callback_url=""))
    store.put_turn(TurnRow(4, "running", callback_url=""))
    if request.param == "saved":
        store.commit()
    return store


def test_a_turn_is_found_by_its_id_or_its_key(with_turns):
    assert (with_turns.turn("owed").number, with_turns.turn("other")) == (2, None)
    assert (with_turns.turn_by_key("key").number, with_turns.turn_by_key("other")) == (1, None)


def test_turns_are_listed_newest_first(with_turns):
    assert [row.number for row in with_turns.turns_before(4, 2)] == [3, 2]


def test_a_callback_is_owed_from_a_turns_end_until_it_is_cleared(with_turns):
    assert with_turns.owed_callbacks() == {"owed": "http://receiver", "owed by default": ""}
    with_turns.clear_callback("owed")
    assert [row.number for row in with_turns.unfinished_turns()] == [3, 4]


def test_counters_positions_and_stdouts_place_outlast_the_process(tmp_path):
    with writing(tmp_path / "j", printing=True) as first:
        first.add_events(chunk(1, 2))
        first.add_events(chunk(3))
        first.mark_printed(chunk(1, 2))
        first.put_positions({"a": b"1", "b": b"2"})
        first.commit()
        first.put_positions({"a": b"3"})
        first.counters["turns_ended"] = 7
    with writing(tmp_path / "j", printing=True) as second:
        assert (second.last_seq, second.printed_seq, second.counters["turns_ended"]) == (3, 2, 7)
        assert list(second.positions().items()) == [("b", b"2"), ("a", b"3")]


def test_the_positions_that_moved_longest_ago_make_room(store, monkeypatch):
    monkeypatch.setattr(journal, "MAX_POSITIONS", 2)
    monkeypatch.setattr(journal, "COMMITS_BETWEEN_TRIMS", 2)
    store.put_positions({"a": b"", "b": b"", "c": b""})
    for _ in range(3):
        store.commit()
    assert list(store.positions()) == ["b", "c"]


def test_there_is_no_room_while_stdout_is_half_a_journal_behind(store, monkeypatch):
    monkeypatch.setattr(journal, "MAX_EVENT_BYTES", 2 * len(chunk(1, 2).lines))
    store.add_events(chunk(1))
    assert store.has_room()
    store.add_events(chunk(2))
    assert not store.has_room()
    store.mark_printed(chunk(1))
    assert store.has_room()


def test_without_stdout_every_event_counts_as_printed(tmp_path):
    with writing(tmp_path / "j") as quiet:
        quiet.add_events(chunk(1, 5))
        assert quiet.printed_seq == 5


def test_a_refused_commit_stores_nothing_and_keeps_the_latest_turns_and_all_costs(store, monkeypatch):
    monkeypatch.setattr(unsaved, "MAX_TURNS", 2)
    monkeypatch.setattr(unsaved, "MAX_COSTS", 2)
    fill_disk(store)
    for number in (1, 2, 3):
        store.put_turn(TurnRow(number, f"t{number}", body=b"x" * 9000))
        store.add_cost("model", Usage(), 0.5)
        store.commit()
    assert store.query("SELECT * FROM costs") == []
    assert ([row.number for row in store.turns_before(9, 9)], store.cost_since("")) == ([3, 2], 1.5)


def test_a_corrupt_file_is_set_aside_and_a_new_one_is_begun(tmp_path):
    (tmp_path / "j").write_bytes(b"\xa5" * 5000)
    with capture_logs() as logs, writing(tmp_path / "j") as begun:
        begun.add_events(chunk(1))
    assert [entry["event"] for entry in logs] == [
        "the journal is corrupt: it was set aside, and its history is lost"
    ]
    assert (tmp_path / "j.corrupt").read_bytes() == b"\xa5" * 5000
    with writing(tmp_path / "j") as reopened:
        assert reopened.read(0) == chunk(1)


def test_only_the_owner_can_read_the_journal(store, tmp_path):
    assert {file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {0o600}
