"""The small tools for tasks that wait."""

import threading

import anyio
import pytest

from wrapper.base.errors import CcwError
from wrapper.base.first import first_of
from wrapper.base.threads import off_loop
from wrapper.base.wakeup import Wakeup

pytestmark = pytest.mark.anyio


async def answer():
    return 42


async def refuse():
    raise CcwError("no")


async def test_the_main_jobs_result_ends_the_others():
    assert await first_of(answer, anyio.sleep_forever) == 42


async def test_a_main_job_that_is_cut_short_has_no_result():
    assert await first_of(anyio.sleep_forever, answer) is None


@pytest.mark.parametrize("jobs", [(refuse, anyio.sleep_forever), (anyio.sleep_forever, refuse)])
async def test_a_failure_comes_out_as_itself(jobs):
    with pytest.raises(CcwError, match=r"^no$"):
        await first_of(*jobs)


async def test_every_waiter_wakes_and_looks_again():
    wakeup, state, done = Wakeup(), [], []

    async def wait_for(count):
        await wakeup.until(lambda: len(state) >= count)
        done.append(count)

    async with anyio.create_task_group() as tasks:
        for count in (1, 1, 2):
            tasks.start_soon(wait_for, count)
        for expected in ([1, 1], [1, 1, 2]):
            await anyio.wait_all_tasks_blocked()
            state.append("change")
            wakeup.notify()
            await anyio.wait_all_tasks_blocked()
            assert done == expected


@pytest.mark.parametrize("holds", [True, False])
async def test_a_limited_wait_says_whether_the_condition_came(holds):
    assert await Wakeup().within(0.005, lambda: holds) is holds


async def test_a_blocked_thread_is_left_behind_at_a_cancellation():
    release = threading.Event()
    with anyio.move_on_after(0.01) as scope:
        await off_loop(release.wait)
    release.set()
    assert scope.cancelled_caught
