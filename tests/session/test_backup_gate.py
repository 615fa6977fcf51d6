"""What waits for the backup, and what each write lets go ahead."""

from unittest.mock import Mock, call

import anyio
import pytest

from wrapper.base.wakeup import Wakeup
from wrapper.session import backup_gate
from wrapper.session.backup_gate import BackupGate, Promise
from wrapper.session.machine import messages as msg
from wrapper.store.turn_rows import STARTING_TURN

pytestmark = pytest.mark.anyio


class Rig:
    def __init__(self):
        self.machine = Mock(turn_to_clear="")
        self.journal = Mock(newest_seq=7, is_holding=False, counters={}, changed=Wakeup())
        self.steps = []
        self.gate = BackupGate(self.machine, self.journal, self.steps.append)
        self.answered = 0

    async def ask(self):
        await self.gate.written()
        self.answered += 1

    async def settle(self):
        self.journal.changed.notify()
        for _ in range(5):
            await anyio.sleep(0)


def test_closing_releases_what_is_there_and_holds_each_turn():
    rig = Rig()
    rig.gate.close(100)
    assert rig.journal.release.mock_calls == [call(7, 100)]
    assert rig.steps == [msg.ClearEachTurn()]


@pytest.mark.parametrize(
    ("holding", "turn", "awaited"), [(False, "", False), (True, "", True), (False, "t", True)]
)
def test_a_held_result_or_a_turn_to_start_awaits_a_write(holding, turn, awaited):
    rig = Rig()
    rig.journal.is_holding = holding
    rig.machine.turn_to_clear = turn
    assert rig.gate.is_awaited is awaited


def test_a_starting_turn_is_committed_before_the_write():
    rig = Rig()
    rig.machine.turn_to_clear = "t"
    rig.journal.turn.return_value.number = 4
    committed = {}
    rig.journal.commit = lambda: committed.update(rig.journal.counters)
    assert rig.gate.begin_write() == Promise(7, "t", 0)
    assert committed == {STARTING_TURN: 4}
    assert rig.steps == []


@pytest.mark.parametrize(("turn", "steps"), [("t", [msg.Cleared("t")]), ("", [])])
def test_a_write_releases_only_what_it_promised(turn, steps):
    rig = Rig()
    rig.gate.end_write(Promise(5, turn, 0), 100)
    assert rig.journal.release.mock_calls == [call(5, 100)]
    assert rig.steps == steps


async def test_without_a_backup_nobody_waits():
    rig = Rig()
    await rig.ask()
    assert not rig.gate.is_awaited


async def test_a_caller_waits_for_a_write_that_began_after_it_asked():
    rig = Rig()
    rig.gate.close(100)
    earlier = rig.gate.begin_write()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(rig.ask)
        await rig.settle()
        rig.gate.end_write(earlier, 100)
        await rig.settle()
        assert (rig.answered, rig.gate.is_awaited) == (0, True)
        rig.gate.end_write(rig.gate.begin_write(), 100)
        await rig.settle()
        assert (rig.answered, rig.gate.is_awaited) == (1, False)


@pytest.mark.parametrize("happen", [lambda gate: gate.set_down(True), BackupGate.end])
async def test_a_caller_does_not_wait_for_a_write_that_will_not_come(happen):
    rig = Rig()
    rig.gate.close(100)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(rig.ask)
        await rig.settle()
        happen(rig.gate)
        await rig.settle()
        assert rig.answered == 1


async def test_a_store_that_hangs_keeps_no_caller_and_the_write_is_still_owed(monkeypatch):
    monkeypatch.setattr(backup_gate, "MAX_WAIT_SECONDS", 0)
    rig = Rig()
    rig.gate.close(100)
    await rig.ask()
    assert rig.gate.is_awaited


def test_after_the_end_nothing_more_is_told():
    rig = Rig()
    rig.gate.end()
    assert rig.journal.hold_for_good.mock_calls == [call()]
