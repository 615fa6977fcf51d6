"""A prompt is typed for only as long as the machine wants it."""

from types import SimpleNamespace

import anyio
import pytest

from tests.session.machine.rig import Rig
from wrapper.claude import signals as sig
from wrapper.session.machine import messages as msg
from wrapper.session.prompt_entry import PromptEntry

pytestmark = pytest.mark.anyio


class StuckKeyboard:
    """It types until it is cancelled."""

    is_typing = False

    async def submit(self, text, **options):
        self.options = options
        self.is_typing = True
        try:
            await anyio.sleep_forever()
        finally:
            self.is_typing = False


@pytest.fixture
async def typing():
    async def start(*, is_steer=False, attended=False):
        entry = PromptEntry(rig.machine, SimpleNamespace(attended=attended), rig.send, tasks)
        keyboard = StuckKeyboard()
        entry.start(keyboard, msg.Type("words", is_steer))
        await anyio.wait_all_tasks_blocked()
        return rig, entry, keyboard

    rig = Rig().send(msg.Submit("t", "words"))
    async with anyio.create_task_group() as tasks:
        yield start
        tasks.cancel_scope.cancel()


@pytest.mark.parametrize(
    ("news", "goes_on"), [(msg.Tick(), True), (msg.Interrupt(), False), (msg.Down(False), False)]
)
async def test_typing_stops_with_its_turn_or_with_claude(typing, news, goes_on):
    rig, entry, keyboard = await typing()
    rig.send(news)
    entry.stop_unless_wanted()
    await anyio.wait_all_tasks_blocked()
    assert keyboard.is_typing is goes_on


async def test_after_enter_it_waits_for_the_receipt_and_is_left_to_finish(typing):
    rig, entry, keyboard = await typing()
    keyboard.options["entered"]()
    assert not keyboard.options["received"]()
    rig.send(sig.Prompted(prompt_id="p"))
    entry.stop_unless_wanted()
    await anyio.wait_all_tasks_blocked()
    assert keyboard.options["received"]() and keyboard.is_typing


@pytest.mark.parametrize(
    ("given", "may"), [({}, True), ({"is_steer": True}, False), ({"attended": True}, False)]
)
async def test_only_a_prompt_that_nobody_watches_may_dismiss_a_dialog(typing, given, may):
    _, _, keyboard = await typing(**given)
    assert keyboard.options["may_dismiss"]() is may
