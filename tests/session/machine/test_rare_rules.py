"""Rules that no everyday story reaches."""

import math

import pytest

from tests.session.machine.rig import BUSY, DIALOG, REST, Rig, closed, stop
from wrapper.claude import signals as sig
from wrapper.session.machine import messages as msg
from wrapper.session.machine.delivery import Delivery
from wrapper.session.machine.seen import Seen
from wrapper.session.machine.usage_limit import UsageLimit
from wrapper.transcript.parse.facts import Fact

RUNNING = [msg.Submit("t", "words"), msg.Entered(), sig.Prompted(prompt_id="p"), BUSY]
ANSWERED = [stop("p", "done"), closed("p"), REST]


@pytest.mark.parametrize(
    ("story", "turn_id", "reason"),
    [
        ([], "t", None),
        ([msg.Interrupt()], "t", "interrupted"),
        ([msg.OverBudget()], "t", "budget"),
        ([msg.Interrupt()], "another", None),
    ],
)
def test_only_the_turn_that_is_being_stopped_has_a_reason_for_it(story, turn_id, reason):
    assert Rig().play([*RUNNING, *story]).machine.why_stopping(turn_id) == reason


def test_where_each_turn_must_be_cleared_only_its_own_clearance_starts_it():
    rig = Rig().send(msg.ClearEachTurn(), msg.Submit("t", "words"), msg.Cleared("another"))
    assert (rig.machine.turn_to_clear, rig.typed()) == ("t", [])
    rig.send(msg.Cleared("t"))
    assert (rig.machine.turn_to_clear, rig.typed()) == ("", ["words"])


def test_a_steer_that_is_being_typed_does_not_delay_an_interrupt():
    rig = Rig().play([*RUNNING, Fact("prompted", "", "p"), msg.Steer("left"), msg.Interrupt()])
    assert (rig.typed(), len(rig.all(msg.PressEscape))) == (["words", "left"], 1)


def test_a_steer_that_a_hook_refuses_is_not_waited_for():
    steered = [Fact("prompted", "", "p"), msg.Steer("left"), msg.Entered(), sig.Prompted(prompt_id="p")]
    rig = Rig().play([*RUNNING, *steered, Fact("blocked", "no"), *ANSWERED])
    assert rig.results() == [("end_turn", "done")]


@pytest.mark.parametrize(("mode", "overdue_at"), [(DIALOG.mode, math.inf), (BUSY.mode, 25)])
def test_a_steer_waits_for_as_long_as_a_dialog_is_open(mode, overdue_at):
    assert Delivery("typing_steer", 0).overdue_at(Seen(mode=mode, since=5), aborting=False) == overdue_at


@pytest.mark.parametrize(
    ("before", "unfinished"),
    [
        pytest.param([Fact("answered", "a", "p", message_id="m")], "", id="after a whole answer"),
        pytest.param(
            [Fact("answered", "a", "p", message_id="m"), Fact("continued", "", "p")], "a", id="out of tokens"
        ),
        pytest.param(
            [
                Fact("answered", "a", "p", message_id="m"),
                Fact("continued", "", "p"),
                Fact("answered", "b", "p", message_id="n"),
            ],
            "ab",
            id="in the answer's second part",
        ),
    ],
)
def test_an_api_error_keeps_only_an_answer_that_ran_out_of_tokens(before, unfinished):
    failure = [sig.ApiFailed(prompt_id="p", error="too long"), Fact("api_error", "too long", "p"), REST, 5]
    assert Rig().play([*RUNNING, *before, *failure]).results() == [("api_error", unfinished)]


def test_claudes_wish_to_go_on_counts_only_at_a_limit():
    limit = UsageLimit()
    limit.claude_will_continue()
    assert limit.state == "clear"
