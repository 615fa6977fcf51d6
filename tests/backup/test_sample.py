"""A backup of each released format still opens whole. testdata/record_backup.py made the sample."""

import hashlib
import shutil

from tests.support.paths import PROJECT
from wrapper.workspace.snapshots.album import Album
from wrapper.workspace.snapshots.trees import differences
from wrapper.workspace.spans import span_of


def test_format_1(world):
    shutil.copytree(PROJECT / "testdata/backup-1", world.store)
    machine = world.empty_machine("new").start()

    assert machine.git("log", "--format=%s").splitlines() == ["Add a file", "Begin"]
    assert machine.git("status", "--porcelain") == "?? loose.txt"
    assert machine.backup.restored_guards["daily_cost_usd"] == "5"
    with machine.journal() as journal:
        turn = journal.turn_by_key(hashlib.sha256(b"first").hexdigest()).turn()
        assert (turn.final_text, turn.cost_usd) == ("Done.", journal.cost_usd)
        assert b'"action":"turn_end"' in journal.read(0).lines
    card = machine.where.read_card()
    assert b"Done." in machine.home.transcript_for(machine.folder, card["session_id"]).read_bytes()
    album = Album(machine.where)
    span = span_of(album, machine.folder, "1")
    assert [found.path for found in differences(album.store, span.start, span.end)] == [
        b"committed.txt",
        b"loose.txt",
    ]
