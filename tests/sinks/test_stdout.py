"""The printer: each event once, with ccw's log lines in their places."""

from types import SimpleNamespace
from unittest.mock import MagicMock, Mock

import anyio
import pytest

from wrapper.base.wakeup import Wakeup
from wrapper.sinks import stdout

pytestmark = pytest.mark.anyio


class Rig:
    """Event number n is the line `n`."""

    def __init__(self, monkeypatch):
        self.journal = Mock(printing=True, last_seq=0, printed_seq=0, counters={}, changed=Wakeup())
        self.journal.read = self._read
        self.journal.mark_printed = lambda chunk: setattr(self.journal, "printed_seq", chunk.last_seq)
        self.oldest = 1
        self.printed = []
        self.complaints = []
        for name in ("route_logs", "shows_live_words", "log"):
            monkeypatch.setattr(stdout, name, Mock())
        monkeypatch.setattr(stdout, "stdout_format", lambda _: bytes)
        monkeypatch.setattr(stdout, "write_all", self.printed.append)
        monkeypatch.setattr(stdout, "_complain", self.complaints.append)
        self.printer = stdout.Printer(Mock(), Mock(log=lambda entry: entry["level"].encode()), self.journal)
        self.journal.commit = self.journal.changed.notify

    def _read(self, after):
        seq = max(after + 1, self.oldest)
        if seq > self.journal.last_seq:
            return None
        return SimpleNamespace(first_seq=seq, last_seq=seq, lines=b"%d" % seq)

    def log(self, level):
        stdout.route_logs.call_args.args[1]({"level": level})

    async def print(self):
        feed = MagicMock()
        feed.live().__enter__.return_value = Mock(waiting=False, take=lambda _: [])
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self.printer.run, feed)
            await self.printer.flush()
            tasks.cancel_scope.cancel()
        return b"".join(self.printed)


@pytest.fixture
def rig(monkeypatch):
    return Rig(monkeypatch)


async def test_a_log_line_follows_the_event_that_came_before_it(rig):
    rig.journal.last_seq = 2
    rig.log("info")
    rig.journal.last_seq = 3
    assert await rig.print() == b"12info3"
    assert stdout.log.error.call_count == 0


@pytest.mark.parametrize(("moved_at", "lost"), [(0, [3]), (2, [1]), (3, [])])
async def test_lost_events_are_counted_but_not_those_that_a_move_skipped(rig, moved_at, lost):
    rig.oldest = rig.journal.last_seq = 4
    rig.journal.counters[stdout.MOVED_AT] = moved_at
    assert await rig.print() == b"4"
    assert [error.kwargs["count"] for error in stdout.log.error.call_args_list] == lost


async def test_log_lines_past_the_bound_are_counted(rig, monkeypatch):
    monkeypatch.setattr(stdout, "MAX_WAITING_LOGS", 2)
    for level in "abcde":
        rig.log(level)
    assert await rig.print() == b"ab"
    assert stdout.log.warning.call_args.kwargs == {"count": 3}


async def test_an_event_that_could_not_be_written_does_not_count_as_printed(rig, monkeypatch):
    monkeypatch.setattr(stdout, "write_all", Mock(side_effect=OSError(28, "full")))
    rig.journal.last_seq = 1
    await rig.print()
    assert (rig.journal.printed_seq, rig.journal.printing, len(rig.complaints)) == (0, False, 1)


def test_without_stdout_the_warnings_are_told_at_the_end(rig):
    rig.journal.printing = False
    for level in ("info", "warning", "error"):
        rig.log(level)
    rig.printer.close()
    assert rig.complaints == ["warning", "error"]
