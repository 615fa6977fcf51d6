"""The prompt of `ccw run`: what is submitted, and the exit status."""

from unittest.mock import AsyncMock, Mock, call

import pytest

from wrapper.backup import task
from wrapper.base.errors import CcwError
from wrapper.cli.job import ALL_TURNS, Job
from wrapper.protocol.bodies import MessageRequest
from wrapper.protocol.turns import Turn
from wrapper.session.machine.messages import Linger
from wrapper.session.refusal import NotReady

pytestmark = pytest.mark.anyio

DONE = Turn(turn_id="t", state="complete", final_text="Done.\n")
CUT = Turn(turn_id="c", state="failed", stop_reason="crashed", cost_usd=0.25)


@pytest.fixture
def session():
    session = Mock(intake=AsyncMock(), changed=AsyncMock())
    session.intake.submit.return_value = "t"
    session.turns = Mock(ended=AsyncMock(), get=Mock(return_value=DONE))
    session.backup.is_closed = False
    session.machine.check_tries = 0
    session.feed.last_seq = 4
    session.costs.turn_cap = 1
    return session


def tried_before(monkeypatch, session, tries):
    session.backup.is_closed = True
    monkeypatch.setattr(task, "earlier_tries", AsyncMock(return_value=tries))


def submitted(session):
    return [submit.args[0] for submit in session.intake.submit.call_args_list]


async def test_without_once_the_prompt_is_queued_and_the_session_stays(session):
    assert await Job("go", False, {"timeout_seconds": 3}).run(session) == 0
    assert submitted(session) == [MessageRequest("go", queue=True, timeout_seconds=3)]
    assert session.intake.submit.call_args.kwargs == {"lingers": None, "traceparent": ""}
    assert session.stop.mock_calls == []


@pytest.mark.parametrize(("seconds", "lingers"), [(None, Linger(600, 30)), (5, Linger(5, 5))])
async def test_once_lingers_joins_the_trace_and_always_runs_the_check(session, monkeypatch, seconds, lingers):
    monkeypatch.setenv("TRACEPARENT", "parent")
    session.machine.check_tries = 3
    await Job("go", True, background_seconds=seconds).run(session)
    assert submitted(session) == [MessageRequest("go", queue=True, verify=True)]
    assert session.intake.submit.call_args.kwargs == {"lingers": lingers, "traceparent": "parent"}


@pytest.mark.parametrize(
    ("turn", "status", "answer"),
    [(DONE, 0, "Done."), (CUT, 1, ""), (Turn(turn_id="t", state="running", final_text="So far"), 1, "")],
)
async def test_only_a_complete_turn_exits_with_0(session, turn, status, answer):
    session.turns.get.return_value = turn
    job = Job("go", True)
    assert (await job.run(session), job.answer) == (status, answer)
    assert session.stop.mock_calls == [call()]


async def test_a_refused_prompt_fails(session):
    session.intake.submit.side_effect = NotReady()
    assert await Job("go", True).run(session) == 1


async def test_the_summary_tells_of_a_patch_that_failed(session):
    job = Job("go", True, summary=AsyncMock(), patch=AsyncMock())
    job.patch.write.side_effect = CcwError("no room")
    await job.run(session)
    assert job.summary.write.call_args_list == [call(DONE, "t", "Done.", session, 4, "no room")]


@pytest.mark.parametrize(("resumed", "text"), [(True, task.prompt_to_go_on("go")), (False, "go")])
async def test_a_task_that_was_cut_off_goes_on_with_the_rest_of_its_cap(session, monkeypatch, resumed, text):
    tried_before(monkeypatch, session, [CUT])
    session.workplace.resumed = resumed
    job = Job("go", True, patch=AsyncMock())
    assert await job.run(session) == 0
    assert submitted(session) == [MessageRequest(text, queue=True, max_cost_usd=0.75)]
    assert job.patch.write.call_args.args[1] == ALL_TURNS


@pytest.mark.parametrize(("tries", "status"), [([CUT, DONE], 0), ([CUT] * 4, 1)])
async def test_a_task_that_is_done_or_out_of_money_does_not_run_again(session, monkeypatch, tries, status):
    tried_before(monkeypatch, session, tries)
    assert await Job("go", True).run(session) == status
    assert (submitted(session), session.stop.mock_calls) == ([], [call()])


async def test_a_first_try_that_is_cut_off_is_resumed_next_time(session, monkeypatch):
    tried_before(monkeypatch, session, [])
    session.turns.get.return_value = CUT
    assert await Job("go", True).run(session) == 1
    assert session.stop.mock_calls == [call(resume_next_time=True), call()]
