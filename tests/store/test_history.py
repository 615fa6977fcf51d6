"""What 0.1.0 stored opens whole, and a journal is read without a session and without a write."""

import contextlib
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys

import pytest

from tests.api.support import Receiver
from tests.support.paths import PROJECT
from wrapper.base.errors import CcwError
from wrapper.config.settings import Settings
from wrapper.store.history import Chunk, History
from wrapper.store.journal import Journal

RELEASED = PROJECT / "testdata/state-0.1.0"
FULL, STRICT = Settings(), Settings(stream_policy="rationale")


def said(name):
    return json.loads((RELEASED / f"{name}.json").read_text())


def all_of(stored):
    events, after = [], 0
    while chunk := stored.read(after):
        events += map(json.loads, chunk.lines.splitlines())
        after = chunk.last_seq
    return events


def events_in(path, settings=FULL):
    with contextlib.closing(History(path, settings)) as history:
        return all_of(history)


def snapshot(folder):
    files = [file for file in folder.iterdir() if file.is_file()]
    return folder.stat().st_mtime_ns, {f.name: (f.stat().st_mtime_ns, f.read_bytes()) for f in files}


def store(path, settings, *seqs):
    journal = Journal(path, settings)
    journal.open()
    for seq in seqs:
        journal.add_events(Chunk(seq, seq, b'{"seq":%d,"text":"%b"}\n' % (seq, b"x" * 9000)))
        journal.commit()
    return journal


@pytest.mark.parametrize("name", ["stopped", "killed"])
def test_a_released_journal_is_read_in_place(name, tmp_path):
    folder = shutil.copytree(RELEASED / name, tmp_path / "what? 100%")
    before, stored = snapshot(folder), said(name)["events"]
    # The last run of `stopped` had the rationale policy, which goes on hiding the run before it.
    last_start = max(n for n, event in enumerate(stored) if event.get("state") == "booting")
    assert events_in(folder / "journal.sqlite") == stored[last_start:]
    assert events_in(folder / "journal.sqlite", STRICT) == (stored[last_start:] if name == "stopped" else [])
    assert snapshot(folder) == before


def test_a_released_journal_opens_on_a_full_disk(tmp_path, monkeypatch):
    def full(path, connect=sqlite3.connect):
        (db := connect(path)).execute("PRAGMA max_page_count = 1")
        return db

    monkeypatch.setattr(sqlite3, "connect", full)
    folder = shutil.copytree(RELEASED / "stopped", tmp_path / "copy")
    events, turns = said("stopped").values()
    with contextlib.closing(Journal(folder / "journal.sqlite", FULL)) as journal:
        journal.open()
        assert (journal.last_seq, len(journal.turns_before(100, 100))) == (events[-1]["seq"], len(turns))


def test_a_stopped_release_goes_on_with_its_turns_keys_and_callbacks(agent):
    shutil.copytree(RELEASED / "stopped", agent.root / "state" / agent.name)
    events, turns = said("stopped").values()
    with Receiver() as receiver:
        agent.start(env={"CCW_CALLBACK_URL": receiver.url})
        assert json.loads(receiver.first(1)[0].body).items() >= turns[0].items()
    served = agent.api.get("/v1/messages").json()["turns"]
    assert all(now.items() >= then.items() for now, then in zip(served, turns, strict=True))
    again = agent.api.post("/v1/messages", json={"text": "Hello."}, headers={"Idempotency-Key": "greeting"})
    assert again.json()["turnId"] == turns[-1]["turnId"]
    assert agent.session()["usage"]["output_tokens"] == sum(t["usage"]["output_tokens"] for t in turns)
    assert agent.event(action="session_state")["seq"] == events[-1]["seq"] + 1
    assert events_in(agent.where.journal)[: len(events)] == events
    agent.stop()
    with contextlib.closing(sqlite3.connect(agent.where.journal)) as db:
        assert db.execute("SELECT path FROM positions WHERE path LIKE '/tmp/example/%'").fetchall()


def test_a_killed_release_ends_its_open_turns_once(agent):
    shutil.copytree(RELEASED / "killed", agent.root / "state" / agent.name)
    events, turns = said("killed").values()
    agent.start()
    assert [agent.result(turn["turnId"])["stopReason"] for turn in turns] == ["not_delivered", "crashed"]
    agent.stop(signal.SIGKILL)
    before = snapshot(agent.where.path)
    stored = events_in(agent.where.journal)
    assert stored[: len(events)] == events and [e["seq"] for e in stored] == list(range(1, len(stored) + 1))
    assert sum(event["action"] == "turn_end" for event in stored) == 2
    assert snapshot(agent.where.path) == before


@pytest.mark.parametrize("ending", ["journal.close()", "os._exit(0)"])
def test_a_folder_that_cannot_be_written_is_read(ending, tmp_path):
    path = tmp_path / "journal.sqlite"
    start = "import os, sys; from tests.store.test_history import *; path = Path(sys.argv[1]); "
    subprocess.run(
        [sys.executable, "-c", f"{start}journal = store(path, FULL, 1, 2); {ending}", path], check=True
    )
    for file in [*tmp_path.iterdir(), tmp_path]:
        file.chmod(0o500)
    # In a new user namespace, root too must heed the modes.
    humbled = ["unshare", "--user"] if os.geteuid() == 0 else []
    check = "assert not os.access(path, os.W_OK) and len(events_in(path)) == 2"
    subprocess.run([*humbled, sys.executable, "-c", start + check, path], check=True)


def test_a_session_that_starts_under_a_reader_does_not_confuse_it(tmp_path):
    path = tmp_path / "journal.sqlite"
    store(path, FULL, *range(1, 101)).close()
    with contextlib.closing(History(path, FULL)) as history:
        first = history.read(0)
        store(path, FULL, *range(101, 1001)).close()
        assert history.read(first.last_seq).first_seq == first.last_seq + 1
        assert [event["seq"] for event in all_of(history)][:100] == list(range(1, 101))


def test_a_missing_journal_is_empty_and_a_damaged_one_is_named(tmp_path):
    path = tmp_path / "journal.sqlite"
    assert events_in(path) == [] and not path.exists()
    path.write_bytes(b"\xa5" * 5000)
    with pytest.raises(CcwError, match=r"cannot read .*journal\.sqlite"):
        events_in(path)
