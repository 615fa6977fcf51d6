"""What callers ask of turns, against a real machine and turn log."""

from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from tests.session.machine.rig import BUSY, DIALOG, Rig
from tests.session.support import events_of
from wrapper.claude import signals as sig
from wrapper.protocol.bodies import Attachment, MessageRequest
from wrapper.session import intake as limits
from wrapper.session.intake import Intake
from wrapper.session.machine import messages as msg
from wrapper.session.refusal import BadInput, Conflict, NotReady, Unknown
from wrapper.session.turns.turn_log import Turns
from wrapper.terminal.scratch import Scratch

pytestmark = pytest.mark.anyio
IMAGE = Attachment("image/png", b"png")


class Desk:
    def __init__(self, feed, folder):
        self.rig = Rig()
        self.steps = []
        self.turns = Turns(feed, counts_usage=True, calls_back=False)
        self.costs = Mock()
        self.mod = SimpleNamespace(why_absent="")
        self.intake = Intake(
            self.rig.machine, self.turns, self.costs, self.mod, feed, Scratch(str(folder)), self.step
        )

    def step(self, message):
        self.steps.append(message)
        self.rig.send(message)

    async def submit(self, text="words", key="", **fields):
        return await self.intake.submit(MessageRequest(text, **fields), "ada", key=key)

    async def run_until_a_dialog(self):
        """Steers then wait."""
        turn_id = await self.submit()
        self.rig.send(msg.Entered(), sig.Prompted(prompt_id="p"), BUSY, DIALOG)
        return turn_id


@pytest.fixture
def desk(feed, tmp_path):
    return Desk(feed, tmp_path)


async def test_a_message_reaches_the_machine_with_all_its_fields(desk):
    turn_id = await desk.submit(fresh=True, on_approval="deny", timeout_seconds=9, max_cost_usd=2)
    assert desk.steps == [msg.Submit(turn_id, "words", timeout=9, fresh=True, asks_nobody=True)]
    assert desk.turns.denier_of(turn_id) == "ada"
    desk.costs.submitted.assert_called_once_with(turn_id, 2, is_command=False)


async def test_text_is_typed_as_words_and_recorded_as_it_was_given(desk):
    turn_id = await desk.submit("/clear", metadata={"job": "7"})
    assert desk.rig.typed() == ["\\/clear"]
    assert (desk.turns.get(turn_id).text, desk.turns.get(turn_id).metadata) == ("/clear", {"job": "7"})


async def test_a_command_is_typed_as_it_is(desk):
    turn_id = await desk.submit(None, command="/clear")
    assert desk.steps == [msg.Submit(turn_id, "/clear", is_command=True)]


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"text": None}, "give either text or command"),
        ({"command": "/cost"}, "give either text or command"),
        ({"text": None, "command": "/cost", "output_schema": {}}, "go with text"),
        ({"text": None, "command": "/cost", "attachments": [IMAGE]}, "go with text"),
        ({"text": None, "command": "cost"}, "command"),
        ({"text": " "}, "empty"),
        ({"callback_url": "ftp://host"}, "^callbackUrl "),
        ({"output_schema": {"type": "strin"}}, "^outputSchema: at /type: "),
    ],
)
async def test_a_message_that_makes_no_sense_leaves_no_turn(desk, fields, error):
    with pytest.raises(BadInput, match=error):
        await desk.submit(**fields)
    assert desk.turns.unfinished() == []


async def test_an_empty_schema_is_still_a_schema(desk):
    await desk.submit(output_schema={})
    assert desk.steps[0].schema == "{}"
    assert desk.steps[0].text.endswith("```json\n{}\n```")


async def test_a_repeated_key_gets_the_first_turn(desk):
    assert await desk.submit(key="k") == await desk.submit("other words", key="k")
    assert len(desk.steps) == 1


async def test_a_second_turn_needs_queue(desk):
    await desk.submit()
    with pytest.raises(Conflict, match="a turn is running"):
        await desk.submit()
    await desk.submit("later", queue=True)
    assert [request.text for request in desk.rig.machine.queue] == ["later"]


async def test_during_a_boot_only_a_queued_turn_is_taken(desk):
    desk.rig.send(msg.Down(for_good=False))
    with pytest.raises(NotReady, match="not ready yet"):
        await desk.submit()
    assert await desk.submit(queue=True)


async def test_a_session_that_is_stopping_takes_nothing(desk):
    desk.rig.send(msg.Down(for_good=True))
    with pytest.raises(NotReady, match="stopping"):
        await desk.submit(queue=True)


async def test_a_cap_that_cannot_be_kept_is_refused(desk):
    desk.mod.why_absent = "no mod"
    with pytest.raises(BadInput, match="maxCostUsd cannot be kept: no mod"):
        await desk.submit(max_cost_usd=1)


@pytest.mark.parametrize(("limit", "value"), [("MAX_QUEUED", 2), ("MAX_QUEUED_CHARACTERS", 5)])
async def test_the_queue_has_a_bound(desk, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    for _ in range(3):  # The first runs.
        await desk.submit(queue=True)
    with pytest.raises(Conflict, match="the queue is full"):
        await desk.submit(queue=True)


async def test_attachments_are_sorted_by_kind_and_removed_at_the_end(desk):
    turn_id = await desk.submit(attachments=[IMAGE, Attachment("application/pdf", b"pdf")])
    [image], [pdf] = desk.steps[0].images, desk.steps[0].pdfs
    assert (image.read_bytes(), pdf.read_bytes()) == (b"png", b"pdf")
    assert str(pdf) in desk.steps[0].text
    desk.intake.ended(turn_id)
    assert not image.exists()


async def test_attachments_take_room_until_their_turn_ends(desk, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ATTACHED_BYTES", 3)
    turn_id = await desk.submit(attachments=[IMAGE])
    with pytest.raises(Conflict, match="full of attachments"):
        await desk.submit(attachments=[IMAGE], queue=True)
    desk.intake.ended(turn_id)
    assert await desk.submit(attachments=[IMAGE], queue=True)


async def test_a_steer_needs_a_running_turn(desk):
    with pytest.raises(Conflict, match="no turn is running"):
        desk.intake.steer("more", "bob")


async def test_a_steer_for_another_turn_is_refused(desk):
    await desk.run_until_a_dialog()
    with pytest.raises(Conflict, match="that turn is not running"):
        desk.intake.steer("more", "bob", turn_id="other")


async def test_a_steer_with_an_id_is_taken_once_and_as_words(desk, feed):
    turn_id = await desk.run_until_a_dialog()
    for _ in range(2):
        assert desk.intake.steer("!ls", "bob", turn_id=turn_id, steer_id="s") == turn_id
    assert desk.intake.waiting_steers(turn_id) == [msg.Steer(" !ls", "s")]
    assert desk.intake.waiting_steers("other") == []
    assert [(event["kind"], event["caller"]) for event in events_of(feed)] == [("steer", "bob")]


async def test_only_so_many_steers_can_wait(desk):
    await desk.run_until_a_dialog()
    for _ in range(16):
        desk.intake.steer("more", "bob")
    with pytest.raises(Conflict, match="too many steers"):
        desk.intake.steer("more", "bob")


async def test_a_waiting_steer_can_be_taken_back_once(desk):
    turn_id = await desk.run_until_a_dialog()
    for steer_id in "ab":
        desk.intake.steer("more", "bob", turn_id=turn_id, steer_id=steer_id)
    assert desk.intake.cancel_steer(turn_id, "b") == msg.Steer("more", "b")
    with pytest.raises(Conflict, match="no longer waiting"):
        desk.intake.cancel_steer(turn_id, "b")
    with pytest.raises(Unknown):
        desk.intake.cancel_steer(turn_id, "c")


async def test_an_interrupt_is_recorded_only_if_a_turn_runs(desk, feed):
    desk.intake.interrupt("nobody")
    turn_id = await desk.run_until_a_dialog()
    desk.intake.interrupt("bob")
    assert [(e["kind"], e["caller"], e["turn_id"]) for e in events_of(feed)] == [
        ("interrupt", "bob", turn_id)
    ]
    assert desk.steps[1:] == [msg.Interrupt()]


async def test_only_an_unfinished_turn_is_cancelled(desk, feed):
    turn_id = await desk.submit()
    desk.intake.cancel(turn_id, "bob")
    desk.turns.end(desk.rig.ends[0])
    desk.intake.cancel(turn_id, "late")
    desk.intake.cancel("unknown", "lost")
    assert [(e["kind"], e["caller"]) for e in events_of(feed, "intervention")] == [("cancel", "bob")]
    assert desk.steps[1:] == [msg.Cancel(turn_id)]
