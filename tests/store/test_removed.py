"""What is left of a removed session's journal, and for how long."""

import pytest

from tests.store.support import events_in, reading, seqs, store, writing
from wrapper.base.errors import CcwError
from wrapper.protocol.events import Usage
from wrapper.store import removed
from wrapper.store.costs import dollars_since
from wrapper.store.folder import SessionDir
from wrapper.store.turn_rows import TurnRow


def leave(root, name="api", seq=1):
    where = SessionDir(root, name)
    with where.claimed(), writing(where.journal) as journal:
        journal.put_turn(TurnRow(1, "t", ended=True, callback_url="http://unmasked-url", body=b'{"said":1}'))
        journal.put_positions({"/unmasked-path": b"{}"})
        journal.add_cost("big", Usage(), 1.5)
        store(journal, seq)
    return where


def test_the_log_moves_without_a_trace_of_what_was_not_masked(tmp_path):
    where = leave(tmp_path)
    removed.keep(where)
    [kept] = removed.journals(tmp_path)
    assert (kept.name, kept.has_log, seqs(events_in(kept.path))) == ("api", True, [1])
    assert b"unmasked" not in kept.path.read_bytes()
    assert (where.journal.exists(), kept.path.parent.stat().st_mode & 0o777) == (False, 0o700)


@pytest.mark.parametrize(("days", "has_log"), [(29.9, True), (30.1, False)])
def test_after_thirty_days_only_the_costs_are_left(tmp_path, monkeypatch, days, has_log):
    removed.keep(leave(tmp_path))
    [before] = removed.journals(tmp_path)
    monkeypatch.setattr(removed.time, "time", lambda: before.removed_at / 1e9 + days * 86_400)
    removed.expire(tmp_path)
    [kept] = removed.journals(tmp_path)
    assert (kept.has_log, b"said" in kept.path.read_bytes()) == (has_log, has_log)
    with reading(kept.path) as history:
        assert dollars_since(history, "") == 1.5


def test_each_use_of_a_name_is_kept_in_order_until_the_name_is_forgotten(tmp_path):
    for seq, name in enumerate(["web", "api", "api"], 1):
        removed.keep(leave(tmp_path, name, seq))
    assert [seqs(events_in(kept.path)) for kept in removed.journals(tmp_path)] == [[2], [3], [1]]
    removed.forget(tmp_path, "api")
    removed.forget(tmp_path, "never-used")
    assert [kept.name for kept in removed.journals(tmp_path)] == ["web"]


def test_a_journal_that_cannot_be_cleaned_stays_where_it_is(tmp_path):
    where = leave(tmp_path)
    where.journal.write_bytes(b"damaged" * 1000)
    with pytest.raises(CcwError, match="--forget deletes them"):
        removed.keep(where)
    assert (where.journal.exists(), removed.journals(tmp_path)) == (True, [])
