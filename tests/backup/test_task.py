"""Whether a `--once` run begins its task, or goes on with it."""

from unittest.mock import MagicMock

import pytest

from wrapper.backup import task
from wrapper.protocol.turns import Turn
from wrapper.store.folder import SessionDir


@pytest.fixture
async def where(tmp_path):
    """A session that had three turns behind it when it began the task `fix it`."""
    where = SessionDir(tmp_path, "box")
    where.path.mkdir()
    session = MagicMock()
    session.workplace.where = where
    session.turns.ended_count = 3
    assert await task.earlier_tries(session, "fix it") == []
    return where


@pytest.mark.anyio
@pytest.mark.parametrize(("prompt", "turns_before"), [("fix it", 3), ("fix that", None)])
async def test_only_the_same_prompt_goes_on(where, prompt, turns_before):
    assert task.turns_before_task(where, prompt) == turns_before


@pytest.mark.anyio
async def test_a_task_that_was_seen_through_begins_anew(where):
    task.forget_task(where)
    assert task.turns_before_task(where, "fix it") is None


def test_earlier_tries_count_against_the_cap():
    tries = [Turn(turn_id="a", cost_usd=0.1), Turn(turn_id="b"), Turn(turn_id="c", cost_usd=0.2)]
    assert task.left_of(1, tries) == 0.7


@pytest.mark.parametrize(
    ("state", "stop_reason", "was_cut_off"),
    [
        ("running", "", True),
        ("failed", "crashed", True),
        ("failed", "shutdown", True),
        ("failed", "not_delivered", True),
        ("failed", "timeout", False),
        ("complete", "end_turn", False),
    ],
)
def test_a_task_goes_on_only_after_an_ending_that_is_the_machines(state, stop_reason, was_cut_off):
    assert task.was_cut_off(Turn(turn_id="t", state=state, stop_reason=stop_reason)) is was_cut_off
