"""When the writer writes, and what it does when it cannot."""

from unittest.mock import Mock, call

import anyio
import pytest

from wrapper.backup import writer
from wrapper.backup.bucket import Replaced
from wrapper.backup.takeover import SEQ_RESERVE
from wrapper.base.errors import CcwError
from wrapper.base.wakeup import Wakeup
from wrapper.session.backup_gate import BackupGate

pytestmark = pytest.mark.anyio


class Rig:
    def __init__(self):
        self.journal = Mock(newest_seq=0, cost_usd=0, is_holding=False, failing=False, changed=Wakeup())
        self.journal.owed_callbacks.return_value = []
        self.gate = BackupGate(Mock(turn_to_clear=""), self.journal, Mock())
        self.session = Mock(backup=self.gate, feed=Mock(journal=self.journal), turn_id="")
        self.backup = Mock(seq_ceiling=SEQ_RESERVE, too_large=[], work_problem="", was_restored=False)
        self.backup.look_at_work.return_value = False
        self.writer = writer.Writer(self.backup, self.session)
        self.journal.release.reset_mock()

    async def run_until_replaced(self):
        self.backup.check_not_replaced.side_effect = Replaced("replaced")
        await self.writer.run()


@pytest.fixture
def rig(monkeypatch):
    monkeypatch.setattr(writer, "INTERVAL_SECONDS", 0)
    monkeypatch.setattr(writer, "RETRY_SECONDS", 0)
    monkeypatch.setattr(writer, "forget_task", Mock())
    return Rig()


async def test_an_idle_session_only_asks_whether_it_was_replaced_and_then_gives_way(rig):
    await rig.run_until_replaced()
    assert rig.backup.method_calls == [call.check_not_replaced()]
    assert rig.session.stop.mock_calls == [call(resume_next_time=True)]
    assert str(rig.writer.failure).startswith("another ccw has taken over")


@pytest.mark.parametrize(
    ("name", "value"), [("newest_seq", 1), ("cost_usd", 1), ("owed_callbacks", lambda: [1])]
)
async def test_news_is_written_once(rig, name, value):
    setattr(rig.journal, name, value)
    await rig.run_until_replaced()
    assert rig.backup.write.mock_calls == [call(is_last=False)]


async def test_a_running_turns_files_are_written_when_they_change(rig):
    rig.session.turn_id = "t"
    rig.backup.look_at_work.side_effect = [True, False]
    await rig.run_until_replaced()
    assert rig.backup.write.mock_calls == [call(is_last=False)]


@pytest.mark.parametrize("error", [OSError("full"), CcwError("down")])
async def test_a_failed_write_releases_nothing_and_is_tried_again(rig, error):
    rig.journal.newest_seq = 3
    rig.backup.write.side_effect = [error, None]
    await rig.writer.write_last()
    assert rig.backup.write.mock_calls == [call(is_last=True)] * 2
    assert rig.journal.release.mock_calls == [call(3, SEQ_RESERVE)]
    assert (rig.gate.is_down, rig.gate.has_ended, rig.writer.failure) == (False, True, None)


@pytest.mark.parametrize("resumes", [True, False])
async def test_the_task_is_kept_only_for_a_session_that_resumes(rig, resumes):
    rig.session.resumes_next_time = resumes
    await rig.writer.write_last()
    assert writer.forget_task.called is not resumes


async def test_a_failing_journal_is_not_backed_up(rig):
    rig.journal.failing = True
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(rig.writer.write_last)
        await rig.journal.changed.until(lambda: rig.gate.is_down or rig.gate.has_ended)
        tasks.cancel_scope.cancel()
    assert rig.backup.write.mock_calls == []
    assert str(rig.writer.failure).startswith("the backup could not be written at shutdown")


@pytest.mark.parametrize("is_holding", [True, False])
async def test_a_flush_that_runs_out_of_time_holds_the_results_for_good(rig, is_holding):
    rig.journal.is_holding = is_holding
    with anyio.move_on_after(0):
        await rig.writer.flush()
    assert rig.gate.has_ended is is_holding
