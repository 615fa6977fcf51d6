"""Which records are from before a resume, whatever the wall clock does."""

import pytest

from wrapper.base.clock import timestamp
from wrapper.session.history import OldRecords

NOON = 1_800_000_000.0
HOUR = 3600


@pytest.fixture
def history():
    """It was resumed ten seconds before each question."""
    history = OldRecords()
    history.resumed(now=50)
    return history


def is_old(history, written, *, prompt="", wall_time=NOON):
    return history.includes(prompt, timestamp(written), now=60, wall_time=wall_time)


def test_a_conversation_that_was_not_resumed_has_none():
    assert not is_old(OldRecords(), NOON - HOUR)


@pytest.mark.parametrize(("age", "old"), [(11, True), (9, False), (0, False), (-HOUR, True)])
@pytest.mark.parametrize("step", [0, -HOUR, HOUR])
def test_before_any_prompt_a_record_is_new_if_it_is_younger_than_the_resume(history, age, old, step):
    assert is_old(history, NOON + step - age, wall_time=NOON + step) is old


def test_from_the_first_new_prompt_on_no_time_counts(history):
    history.prompted("p")
    assert not is_old(history, NOON - HOUR, prompt="p")
    assert not is_old(history, NOON - 2 * HOUR)


def test_a_forks_copy_of_an_old_prompt_does_not_end_it(history):
    history.prompted("p")
    assert is_old(history, NOON - HOUR, prompt="earlier")
    assert is_old(history, NOON - HOUR)


def test_a_later_resume_makes_that_prompt_history_too(history):
    history.prompted("p")
    history.resumed(now=55)
    assert is_old(history, NOON - HOUR, prompt="p")


def test_a_record_with_no_time_is_not_held_back(history):
    assert not history.includes("", "", now=60, wall_time=NOON)
