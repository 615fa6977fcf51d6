"""An event that is added after a session's end must not change which of its events are shown."""

import pytest

from tests.store.support import events_in, seqs, store, writing
from wrapper.config.settings import Settings
from wrapper.feed.afterwards import add_to_ended_log
from wrapper.protocol.events import Intervention
from wrapper.store.folder import SessionDir

FULL = Settings()
STRICT = [Settings(stream_policy="rationale"), Settings(log_transcript=False)]


@pytest.mark.parametrize(
    ("last_run", "caller", "shown"),
    [*((strict, FULL, [2, 3]) for strict in STRICT), *((FULL, strict, [1, 2, 3]) for strict in STRICT)],
)
def test_the_event_has_the_sessions_policy_and_not_the_callers(tmp_path, last_run, caller, shown):
    where = SessionDir(tmp_path, "api")
    where.path.mkdir()
    for seq, settings in enumerate([FULL, last_run], 1):
        with writing(where.journal, settings) as journal:
            store(journal, seq)
    add_to_ended_log(where, caller, Intervention(turn_id="t", kind="allow_secrets", caller="anna"))
    assert seqs(events_in(where.journal)) == shown
