"""The watch that the mod keeps waiting, and what its end means."""

from unittest.mock import Mock

import anyio
import pytest

from wrapper.session.mod_watch import ModWatch

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("is_released", [True, False])
async def test_only_a_watch_that_ccw_did_not_release_is_a_hang_up(is_released):
    hung_up = Mock()
    watch = ModWatch(hung_up)
    watch.note_absent("not yet")
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(watch.hold)
        await watch.changed.until(lambda: watch.is_held)
        assert (watch.is_loaded, watch.why_absent) == (True, "")
        if is_released:
            watch.release()
        else:
            tasks.cancel_scope.cancel()
    assert (hung_up.call_count, watch.is_held) == (0 if is_released else 1, False)


async def test_a_newer_watch_takes_the_place_of_the_older():
    hung_up = Mock()
    watch = ModWatch(hung_up)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(watch.hold)
        await watch.hold()
        assert (hung_up.call_count, watch.is_held) == (0, True)
        watch.release()


async def test_silence_is_a_failure_only_while_the_mod_counts_as_there():
    watch = ModWatch(Mock())
    watch.note_present()
    assert not await watch.next_arrives_within(0)
    watch.note_absent("it has gone")
    assert await watch.next_arrives_within(0)
    assert watch.why_absent == "it has gone"
