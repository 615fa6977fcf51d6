from functools import partial

import anyio
import pytest

from wrapper.base.errors import CcwError
from wrapper.base.job_queue import JobQueue

pytestmark = pytest.mark.anyio


async def test_jobs_run_in_order_whoever_waits_and_whichever_fails():
    queue, ran = JobQueue(4), []
    queue.add(partial(ran.append, 1))
    failing = queue.add(lambda: 1 / 0)
    queue.add(partial(ran.append, 2))
    last = queue.add(ran.copy)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(queue.run)
        assert await last.result() == [1, 2]
        tasks.cancel_scope.cancel()
    with pytest.raises(ZeroDivisionError):
        await failing.result()


async def test_a_job_is_refused_while_the_queue_is_full_and_once_it_has_ended():
    queue = JobQueue(1)
    first, surplus = queue.add(list), queue.add(list)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(queue.run)
        await first.result()
        tasks.cancel_scope.cancel()
    for job in (surplus, queue.add(list)):
        with pytest.raises(CcwError, match="too much work is waiting, or the session has ended"):
            await job.result()
