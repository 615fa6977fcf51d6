"""Which of the disk and the backup a start goes on from, and what it then has."""

import shutil

import msgspec
import pytest

from tests.backup.machines import CONVERSATION, KEY
from wrapper.backup.archive import SavedStart
from wrapper.backup.bucket import Bucket, Replaced, StoreDown
from wrapper.backup.takeover import SEQ_RESERVE, read_saved_start
from wrapper.base.errors import CcwError
from wrapper.config.settings import Settings
from wrapper.store import journal_copy
from wrapper.store.turn_rows import STARTING_TURN
from wrapper.transcript.follow.position import Edges, Position


@pytest.fixture
def first(world):
    """It has no repository, as git would take most of these tests' time."""
    return world.empty_machine("first").start()


def test_the_newer_process_wins(world, first):
    second = world.empty_machine("second").start()
    with pytest.raises(Replaced):
        first.save()
    with pytest.raises(Replaced):
        first.backup.check_not_replaced()
    second.backup.check_not_replaced()


def test_a_kill_just_after_a_write_arrived_does_not_look_like_another_process(first, monkeypatch):
    real = Bucket.write

    def arrive_unanswered(*arguments):
        real(*arguments)
        raise StoreDown("no answer")

    with monkeypatch.context() as patch:
        patch.setattr(Bucket, "write", arrive_unanswered)
        with pytest.raises(StoreDown):
            first.save()
    assert not first.start().backup.was_restored


def test_an_empty_home_beside_a_kept_state_folder_gets_the_conversation(first):
    first.say({"said": 1})
    first.save()
    shutil.rmtree(first.root / "home")
    assert first.start().transcript.read_text() == '{"said": 1}\n'


def test_a_wrong_key_changes_nothing(world, first):
    second = world.empty_machine("second")
    with pytest.raises(CcwError, match="not the key"):
        second.start(key=KEY + "x")
    assert list(second.where.path.iterdir()) == []
    first.save()


def test_no_seq_that_a_lost_machine_may_have_used_is_used_again(world, first):
    first.add_turn(1, "a")
    first.save()
    for name, lost_machines in (("second", 1), ("third", 2)):
        with world.empty_machine(name).start().journal() as journal:
            assert journal.last_seq == 1 + lost_machines * SEQ_RESERVE


def test_after_a_clean_shutdown_seq_goes_on_without_a_gap(world, first):
    first.add_turn(1, "a")
    first.save(is_last=True)
    with world.empty_machine("second").start().journal() as journal:
        assert journal.last_seq == 1


def test_all_turns_move_and_only_the_latest_events(world, first, monkeypatch):
    monkeypatch.setattr(journal_copy, "LATEST_EVENT_BYTES", 25)
    for number in (1, 2, 3):
        first.add_turn(number, f"turn {number}")
    first.save()
    with world.empty_machine("second").start().journal() as journal:
        assert [row.turn_id for row in journal.turns_before(9, 9)] == ["turn 3", "turn 2", "turn 1"]
        assert journal.read(0) == (2, 3, b'{"seq":2}\n{"seq":3}\n')


def test_only_the_turn_that_was_about_to_start_counts_as_running(world, first):
    first.add_turn(1, "a", "queued")
    first.add_turn(2, "b", "queued")
    with first.journal() as journal:
        journal.counters[STARTING_TURN] = 1
    first.save()
    with world.empty_machine("second").start().journal() as journal:
        assert [row.turn().state for row in journal.unfinished_turns()] == ["running", "queued"]


def test_a_local_session_with_turns_of_its_own_is_not_replaced(world, first):
    first.add_turn(1, "theirs")
    first.save()
    second = world.empty_machine("second")
    second.add_turn(1, "mine")
    with pytest.raises(CcwError, match="has the turn mine, which the backup lacks"):
        second.start()


def test_guards_move_apart_from_those_that_name_a_place(world, first):
    first.where.write_guards({"values": {"shield": "true", "secret_files": "/a"}, "overruled": {}})
    first.save()
    assert world.empty_machine("second").start().backup.restored_guards == {"shield": "true"}


def test_what_a_start_remembers_is_in_the_backup(first):
    first.where.write_recipe({"arguments": ["--model", "m"], "branch": "ccw/task", "base": "main"})
    first.save()
    settings = Settings(backup_url=first.url, backup_key=KEY)
    assert read_saved_start(settings, "task") == SavedStart(["--model", "m"], "main")
    assert read_saved_start(settings, "other") is None


def test_the_conversation_names_its_side_files_at_their_new_path(world, first):
    side_file = first.transcript.with_suffix("") / "tool-results/long.txt"
    first.say({"saved to": str(side_file)})
    read = first.transcript.read_bytes()
    first.say({"unread": 1})
    side_file.parent.mkdir(parents=True)
    side_file.write_text("all of it")
    with first.transcript.open("a") as file:
        file.write('{"half a li')
    with first.journal() as journal:
        position = Position(len(read), Edges().after(read, len(read)).checksum())
        journal.put_positions({str(first.transcript): msgspec.json.encode(position)})
    first.save()

    second = world.empty_machine("a longer name").start()
    moved_file = second.transcript.with_suffix("") / "tool-results/long.txt"
    moved_read = f'{{"saved to": "{moved_file}"}}\n'.encode()
    assert second.transcript.read_bytes() == moved_read + b'{"unread": 1}\n'
    assert moved_file.read_text() == "all of it"
    assert second.where.read_card()["session_id"] == CONVERSATION
    with second.journal() as journal:
        moved = msgspec.json.decode(journal.positions()[str(second.transcript)], type=Position)
    expected = Edges().after(moved_read, len(moved_read))
    assert (moved.offset, moved.checksum) == (expected.offset, expected.checksum())


def test_a_conversation_that_went_on_here_is_kept_beside_the_backups(world, first):
    first.say({"said": 1})
    first.save()
    second = world.empty_machine("second").start()
    second.say({"said": "there"})
    second.save()
    first.say({"said": "here"})
    assert first.start().transcript.read_text() == '{"said": 1}\n{"said": "there"}\n'
    [kept] = first.transcript.parent.glob("*.replaced")
    assert kept.read_text() == '{"said": 1}\n{"said": "here"}\n'


def test_a_corrupt_journal_gives_way_to_the_backups(first):
    first.add_turn(1, "saved")
    first.save()
    first.where.journal.write_bytes(b"not a database" * 100)
    with first.start().journal() as journal:
        assert journal.turn("saved")
