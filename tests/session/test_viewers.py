"""Who counts as attached, and who as a person at a terminal."""

import contextlib

import anyio
import pytest

from wrapper.session import viewers as module
from wrapper.session.refusal import Conflict
from wrapper.session.viewers import MAX_VIEWERS, MAX_WAITING_CHUNKS, Viewers

pytestmark = pytest.mark.anyio


@pytest.fixture
def told():
    return []


@pytest.fixture
def viewers(told):
    return Viewers(told.append)


@pytest.fixture
def full(viewers):
    """Call it to take every place."""
    with contextlib.ExitStack() as places:
        yield lambda: [places.enter_context(viewers.join(str(number))) for number in range(MAX_VIEWERS)]


async def falls_silent(viewers, viewer, seconds=module.IDLE_SECONDS):
    viewer.active_at -= seconds
    async with anyio.create_task_group() as watching:
        watching.start_soon(viewers.watch_for_idleness, viewer)
        await anyio.wait_all_tasks_blocked()
        watching.cancel_scope.cancel()


async def test_a_terminal_attends_from_joining_to_leaving(viewers, told):
    with viewers.join():
        assert viewers.attended
    assert (told, bool(viewers)) == ([True, False], False)


async def test_a_short_silence_changes_nothing(viewers, told):
    with viewers.join() as viewer:
        await falls_silent(viewers, viewer, module.IDLE_SECONDS / 2)
        assert told == [True]


async def test_a_silent_terminal_no_longer_attends_but_still_sees_the_screen(viewers, told):
    with viewers.join() as viewer:
        await falls_silent(viewers, viewer)
        assert (told, viewers.show(b"drawn")) == ([True, False], True)
        assert viewer.output.receive_nowait() == b"drawn"


async def test_only_its_own_keys_make_a_terminal_attend_again(viewers, told):
    with viewers.join("mine") as viewer:
        await falls_silent(viewers, viewer)
        viewers.note_activity("another")
        assert told == [True, False]
        viewers.note_activity("mine")
        assert told == [True, False, True]


async def test_nobody_attends_once_the_person_leaves_a_silent_terminal_behind(viewers, told):
    with viewers.join("dropped") as dropped:
        with viewers.join("person"):
            await falls_silent(viewers, dropped)
            assert told[-1] is True
        assert told[-1] is False


async def test_a_newcomer_displaces_the_longest_silent(viewers, full):
    attached = full()
    await falls_silent(viewers, attached[2])
    await falls_silent(viewers, attached[5], module.IDLE_SECONDS * 2)
    with viewers.join("new"):
        ended = [viewer.terminal for viewer in attached if not viewer.output.statistics().open_send_streams]
        assert ended == ["5"]


async def test_people_are_not_displaced(viewers, full):
    full()
    with pytest.raises(Conflict), viewers.join():
        pass


async def test_a_terminal_that_comes_back_by_itself_displaces_nobody(viewers, full):
    await falls_silent(viewers, full()[0])
    with pytest.raises(Conflict), viewers.join(may_displace=False):
        pass


async def test_a_terminal_that_reads_nothing_is_dropped(viewers, told):
    with viewers.join():
        reached = [viewers.show(b"x") for _ in range(MAX_WAITING_CHUNKS + 1)]
        assert (reached[-2:], told) == ([True, False], [True, False])
