"""The state that users see."""

import pytest

from tests.session.machine.rig import DIALOG, Rig
from wrapper.session.machine import messages as msg
from wrapper.session.public_state import state_of

TURN = msg.Submit("t", "words")
UNASKING = msg.Submit("t", "words", asks_nobody=True)


@pytest.mark.parametrize(
    ("story", "given", "state"),
    [
        ([], {}, "ready"),
        ([TURN], {}, "busy"),
        ([DIALOG], {}, "waiting"),
        ([TURN, DIALOG], {}, "waiting"),
        ([TURN], {"has_approval": True}, "waiting"),
        ([UNASKING, DIALOG], {}, "busy"),
        ([UNASKING], {"has_approval": True}, "waiting"),
        ([msg.Down(for_good=False), TURN], {}, "booting"),
        ([msg.Down(for_good=False)], {"boot_is_stuck": True}, "waiting"),
        ([msg.Down(for_good=True)], {"boot_is_stuck": True, "has_approval": True}, "stopping"),
        ([msg.Down(for_good=True), msg.Gone("shutdown")], {}, "dead"),
    ],
)
def test_state(story, given, state):
    facts = {"has_approval": False, "boot_is_stuck": False} | given
    assert state_of(Rig().play(story).machine, **facts) == state
