"""When claude is launched again and when ccw gives up, with each launch itself left out."""

from unittest.mock import AsyncMock, MagicMock

import anyio
import pytest

from wrapper.base.errors import CcwError
from wrapper.config.settings import Settings
from wrapper.protocol.turns import Turn
from wrapper.session import supervisor
from wrapper.session.machine import messages as msg

pytestmark = pytest.mark.anyio


class Launches(supervisor.Supervisor):
    """Each launch goes as the next word of the plan says."""

    def __init__(self, *plan):
        self.session = MagicMock(stop_requested=anyio.Event(), changes=AsyncMock())
        self.session.turns.completed_count = 0
        self.session.conversation.tailer = AsyncMock()
        self.launcher = MagicMock()
        self.plan = list(plan)
        super().__init__(Settings(), self.session, self.launcher)

    async def _see_through(self, child):
        course = self.plan.pop(0)
        if course == "works":
            self.session.turns.completed_count += 1
        if course == "stopped":
            self.session.stop_requested.set()
        return "it died"

    def steps(self):
        return [call.args[0] for call in self.session.step.call_args_list]


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(supervisor, "BACKOFF_SECONDS", 0)


async def test_a_stop_launches_nothing_more():
    launches = Launches("stopped")
    await launches.run(None)
    assert (launches.steps(), launches.launcher.start.called) == (
        [msg.Gone("shutdown", "ccw was shut down")],
        False,
    )


async def test_a_relaunch_keeps_the_conversation_and_the_mode():
    launches = Launches("fails", "stopped")
    await launches.run(None)
    place = launches.session.workplace
    launches.launcher.start.assert_called_once_with(place.resumable(), place.permission_mode)


async def test_the_third_failure_in_a_row_ends_the_session_and_keeps_the_conversation():
    launches = Launches("fails", "fails", "fails")
    with pytest.raises(CcwError, match="claude failed 3 times in a row: it died"):
        await launches.run(None)
    launches.session.stop.assert_called_once_with(resume_next_time=True)
    assert (launches.plan, launches.steps()) == ([], [msg.Gone("crashed", "claude cannot be kept running")])


async def test_a_completed_turn_begins_the_count_again():
    launches = Launches("fails", "fails", "works", "fails", "fails")
    with pytest.raises(CcwError):
        await launches.run(None)
    assert launches.plan == []


async def test_so_does_a_launch_that_lasts(monkeypatch):
    monkeypatch.setattr(supervisor, "HEALTHY_SECONDS", -1)
    launches = Launches(*["fails"] * 5, "stopped")
    await launches.run(None)
    assert launches.plan == []


async def test_an_inherited_turn_has_crashed_if_it_ran_and_is_safe_to_repeat_if_not():
    launches = Launches()
    turns = launches.session.turns
    turns.unfinished.return_value = [Turn(turn_id="ran", state="running"), Turn(turn_id="queued")]
    await launches.fail_inherited_turns()
    assert launches.steps() == [msg.Inherited("ran"), msg.Gone("crashed", "ccw was killed during the turn")]
    turns.end.assert_called_once_with(
        msg.End("queued", "not_delivered", error="ccw was killed before the turn began")
    )
    launches.session.conversation.tailer.drain.assert_awaited_once_with(final=False)
