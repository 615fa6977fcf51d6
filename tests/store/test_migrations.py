"""What each release stored opens whole: for a reader, for a session, and for a session on a full disk."""

import contextlib
import json
import signal
import sqlite3
import tempfile

import pytest

from tests.api.support import Receiver
from tests.store.support import (
    STRICT,
    all_of,
    events_in,
    fill_disk,
    reading,
    released,
    seqs,
    snapshot,
    store,
    writing,
)
from wrapper.base.errors import CcwError
from wrapper.store import index, migrations, read_only, search
from wrapper.store.costs import added, costs_between
from wrapper.store.folder import SessionDir

RELEASES = ["0.1.0", "0.2.0"]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "what? 100%"


@pytest.fixture
def path(folder):
    return folder / "journal.sqlite"


@pytest.fixture
def full_disk(monkeypatch):
    def connect(path, connect=sqlite3.connect, **options):
        db = connect(path, **options)
        db.execute("PRAGMA max_page_count = 1")
        return db

    monkeypatch.setattr(sqlite3, "connect", connect)


def assert_whole(read, stored):
    """An upgrade may add fields, and changes none."""
    assert [{name: now[name] for name in then} for now, then in zip(read, stored, strict=True)] == stored


def last_run(events):
    """0.1.0's `stopped` ends with a run under the rationale policy, which hides the run before it."""
    return events[max(n for n, event in enumerate(events) if event.get("state") == "booting") :]


def spent(journal):
    return added(costs_between(journal, "", "~")).counts


def spent_by(turns):
    return (len(turns), *map(sum, zip(*(turn["usage"].values() for turn in turns), strict=True)))


def ask(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        return db.execute(sql).fetchall()


@pytest.mark.parametrize("name", ["stopped", "killed"])
@pytest.mark.parametrize("version", RELEASES)
def test_a_reader_gets_every_event_and_writes_nothing(version, name, folder, path):
    said = released(version, name, folder)
    before = snapshot(folder)
    assert_whole(events_in(path), last_run(said["events"]))
    assert snapshot(folder) == before


@pytest.mark.parametrize("name", ["stopped", "killed"])
def test_the_events_of_0_2_0_need_no_upgrade(name, folder, path):
    said = released("0.2.0", name, folder)
    assert events_in(path) == said["events"]


@pytest.mark.parametrize("version", RELEASES)
def test_a_stricter_reader_gets_nothing_of_a_full_log(version, folder, path):
    released(version, "killed", folder)
    assert events_in(path, STRICT) == []


def test_a_killed_0_1_0_is_read_when_there_is_no_room_for_its_copy(folder, path, tmp_path, monkeypatch):
    said = released("0.1.0", "killed", folder)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    monkeypatch.setattr(read_only, "MEMORY_FOLDER", str(tmp_path))
    assert_whole(events_in(path), said["events"])
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize("name", ["stopped", "killed"])
@pytest.mark.parametrize("version", RELEASES)
def test_a_session_migrates_and_keeps_every_event_and_turn(version, name, folder, path):
    said = released(version, name, folder)
    with writing(path) as journal:
        assert_whole(all_of(journal), said["events"])
        turns = [row.turn() for row in journal.turns_before(100, 100)]
    assert [(x.turn_id, x.text) for x in turns] == [(x["turnId"], x.get("text", "")) for x in said["turns"]]
    assert ask(path, "PRAGMA user_version") == [(len(migrations.MIGRATIONS),)]


@pytest.mark.parametrize("version", RELEASES)
def test_a_migrated_journal_has_the_schema_of_a_new_one(version, folder, path):
    released(version, "stopped", folder)
    schemas = []
    for file in (path, folder / "new"):
        with writing(file):
            pass
        schemas.append({(name, "".join((sql or "").split())) for name, sql in ask(file, _SCHEMA)})
    assert schemas[0] == schemas[1]


_SCHEMA = "SELECT name, sql FROM sqlite_master"


@pytest.mark.parametrize("version", RELEASES)
def test_tokens_count_once_before_and_after_the_migration(version, folder, path):
    expected = spent_by(released(version, "stopped", folder)["turns"])
    for _ in range(2):
        with reading(path) as history:
            assert spent(history) == expected
        with writing(path) as journal:
            assert spent(journal) == expected


def test_a_turn_of_0_1_0_is_booked_at_its_own_time_without_a_price(folder, path):
    latest = released("0.1.0", "stopped", folder)["turns"][0]
    with reading(path) as history:
        found = costs_between(history, latest["completedAt"], "~")
    assert found == [(latest["completedAt"], "", None, spent_by([latest]), False)]


def test_turns_that_0_1_0_trimmed_still_count(folder, path):
    turns = released("0.1.0", "stopped", folder)["turns"]
    ask(path, "DELETE FROM turns WHERE number = 1")
    with reading(path) as history:
        assert spent(history) == spent_by(turns)


def test_a_turn_that_0_1_0_ran_after_0_2_0_is_booked_beside_the_others(folder, path):
    turns = released("0.2.0", "stopped", folder)["turns"]
    body = json.dumps({"completedAt": "9999", "usage": {"output_tokens": 5}})
    ask(path, f"INSERT INTO turns VALUES (99, 'later', '', 1, NULL, '', '{body}')")
    ask(path, "UPDATE counters SET value = value + 1 WHERE name = 'turns_ended'")
    count, input_tokens, output_tokens, *cached = spent_by(turns)
    with reading(path) as history:
        assert spent(history) == (count + 1, input_tokens, output_tokens + 5, *cached)


def test_0_2_0_keeps_its_dollars(folder, path):
    costs = released("0.2.0", "stopped", folder)["costs"]
    with reading(path) as history:
        found = [(cost.time, cost.model, cost.cost_usd) for cost in costs_between(history, "", "~")]
    assert found == [(cost["time"], cost["model"], pytest.approx(cost["costUsd"])) for cost in costs]


def test_the_index_of_0_2_0_still_rules_out_and_finds(folder, path):
    events = released("0.2.0", "stopped", folder)["events"]
    with reading(path) as history:
        everything = (0, history.last_seq)
        assert index.possible_ranges(history, everything, "zebra")[0][0] > 0
        [hits] = search.TextSearch("such model").ranges_in(history, everything)
    holding = seqs(event for event in events if "such model" in str(event))
    assert hits == (holding[0] - 1, holding[-1])


def test_0_2_0_keeps_its_start_options_and_starting_point(tmp_path):
    released("0.2.0", "stopped", tmp_path / "stopped")
    where = SessionDir(tmp_path, "stopped")
    recipe = where.read_recipe()
    assert (recipe["flags"], recipe["arguments"]) == (
        {"daily_cost_usd": "50"},
        ["--permission-mode", "manual"],
    )
    assert where.read_baseline()["root"] == where.working_folder() == "/tmp/example/work"


def test_a_session_on_a_full_disk_reads_it_all_and_migrates_when_there_is_room(folder, path, full_disk):
    said = released("0.1.0", "stopped", folder)
    with writing(path) as journal:
        store(journal, journal.last_seq + 1)
        assert journal.failing
        assert seqs(all_of(journal)) == list(range(1, len(said["events"]) + 2))
        assert len(journal.turns_before(100, 100)) == len(said["turns"])
        assert spent(journal) == spent_by(said["turns"])
        fill_disk(journal, is_full=False)
        journal.commit()
        assert not journal.failing
    with reading(path) as history:
        assert (history.last_seq, spent(history)) == (len(said["events"]) + 1, spent_by(said["turns"]))


def test_a_later_migration_is_one_entry_and_serves_readers_too(folder, path, monkeypatch):
    def add_notes(schema):
        schema.will_change("turns")
        schema.db.execute("ALTER TABLE turns ADD COLUMN note TEXT DEFAULT 'none'")

    released("0.2.0", "stopped", folder)
    monkeypatch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, add_notes])
    for opened in (reading, writing, reading):
        with opened(path) as journal:
            assert journal.query("SELECT DISTINCT note FROM turns") == [("none",)]


def test_a_migration_that_fails_leaves_the_journal_as_it_was(folder, path, monkeypatch):
    def fail(schema):
        raise RuntimeError

    released("0.1.0", "stopped", folder)
    before = ask(path, _SCHEMA)
    monkeypatch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, fail])
    with contextlib.closing(sqlite3.connect(path)) as db, pytest.raises(RuntimeError):
        migrations.migrate(db)
    assert (ask(path, "PRAGMA user_version"), ask(path, _SCHEMA)) == ([(1,)], before)


@pytest.mark.parametrize("opened", [reading, writing])
def test_a_newer_journal_is_refused_and_kept(opened, folder, path):
    released("0.2.0", "stopped", folder)
    ask(path, f"PRAGMA user_version = {len(migrations.MIGRATIONS) + 1}")
    before = path.read_bytes()
    with pytest.raises(CcwError, match="written by a newer ccw; upgrade"), opened(path):
        pass
    assert path.read_bytes() == before


def test_a_stopped_0_1_0_goes_on_with_its_turns_keys_and_callbacks(agent):
    events, turns = released("0.1.0", "stopped", agent.root / "state" / agent.name).values()
    with Receiver() as receiver:
        agent.start(env={"CCW_CALLBACK_URL": receiver.url})
        assert json.loads(receiver.first(1)[0].body).items() >= turns[0].items()
    assert_whole(agent.api.get("/v1/messages").json()["turns"], turns)
    again = agent.api.post("/v1/messages", json={"text": "Hello."}, headers={"Idempotency-Key": "greeting"})
    assert again.json()["turnId"] == turns[-1]["turnId"]
    assert agent.session()["usage"]["output_tokens"] == sum(t["usage"]["output_tokens"] for t in turns)
    assert agent.event(action="session_state")["seq"] == events[-1]["seq"] + 1
    assert_whole(events_in(agent.where.journal)[: len(events)], events)


def test_a_stopped_0_2_0_goes_on_with_its_turns_and_masks_its_old_secret(agent):
    folder = agent.root / "state" / agent.name
    turns = released("0.2.0", "stopped", folder)["turns"]
    for file in folder.glob("*.json"):  # A name belongs to the folder that it was started in.
        file.write_text(file.read_text().replace("/tmp/example", str(agent.root)))
    agent.start()
    assert_whole(agent.api.get("/v1/messages").json()["turns"], turns)
    assert "lantern" not in agent.ask("It was lantern-Orchard-4417-quill then.")["finalText"]


@pytest.mark.parametrize("version", RELEASES)
def test_a_killed_release_ends_its_open_turns_once(version, agent):
    said = released(version, "killed", agent.root / "state" / agent.name)
    agent.start()
    endings = [agent.result(turn["turnId"])["stopReason"] for turn in said["turns"][:2]]
    assert endings == ["not_delivered", "crashed"]
    agent.stop(signal.SIGKILL)
    stored = events_in(agent.where.journal)
    assert_whole(stored[: len(said["events"])], said["events"])
    assert seqs(stored) == list(range(1, len(stored) + 1))
    assert sum(event["action"] == "turn_end" for event in stored) == len(said["turns"])
