"""A frozen ccw must not take the time that it missed for the mod's silence."""

import time

import anyio

from wrapper.base.wakeup import Wakeup


def test_time_that_the_process_missed_does_not_use_up_a_wait():
    async def wait_across_a_freeze():
        changed, answers = Wakeup(), []

        async def answer_after_a_freeze():
            time.sleep(0.6)
            await anyio.sleep(0.01)
            answers.append(True)
            changed.notify()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(answer_after_a_freeze)
            assert await changed.within(0.5, lambda: answers)
        assert not await changed.within(0.01, lambda: False)

    anyio.run(wait_across_a_freeze)
