"""Journals to read and write in tests, and the state folders that the releases left."""

import contextlib
import json
import shutil

from tests.support.paths import PROJECT
from wrapper.config.settings import Settings
from wrapper.store.history import Chunk, History
from wrapper.store.journal import Journal

FULL = Settings()
STRICT = Settings(stream_policy="rationale")


def released(version, name, target):
    """Copies a state folder to the target. Returns what that release said of it: events, turns and so on."""
    folder = PROJECT / f"testdata/state-{version}"
    shutil.copytree(folder / name, target)
    return json.loads((folder / f"{name}.json").read_text())


@contextlib.contextmanager
def writing(path, settings=FULL, **options):
    with contextlib.closing(Journal(path, settings, **options)) as journal:
        journal.open()
        yield journal


def reading(path, settings=FULL):
    return contextlib.closing(History(path, settings))


def chunk(first, last=None, size=0):
    seqs = range(first, (last or first) + 1)
    return Chunk(first, seqs[-1], b"".join(b'{"seq":%d,"text":"%b"}\n' % (seq, b"x" * size) for seq in seqs))


def store(journal, *seqs, size=0):
    for seq in seqs:
        journal.add_events(chunk(seq, size=size))
        journal.commit()


def all_of(journal):
    events = []
    after = 0
    while found := journal.read(after):
        events += map(json.loads, found.lines.splitlines())
        after = found.last_seq
    return events


def events_in(path, settings=FULL):
    with reading(path, settings) as history:
        return all_of(history)


def seqs(events):
    return [event["seq"] for event in events]


def snapshot(folder):
    files = [file for file in folder.iterdir() if file.is_file()]
    return folder.stat().st_mtime_ns, {f.name: (f.stat().st_mtime_ns, f.read_bytes()) for f in files}


def fill_disk(journal, *, is_full=True):
    """With no page to spare, SQLite answers as it does on a full disk."""
    journal._database.connection.execute(f"PRAGMA max_page_count = {1 if is_full else 1_000_000}")
