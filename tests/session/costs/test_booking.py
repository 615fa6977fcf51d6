"""Where each charge is booked, and what a cap does to a turn."""

from types import SimpleNamespace
from unittest.mock import Mock

import anyio
import pytest

from wrapper.claude.mod.ledger import Charge
from wrapper.config.settings import Settings
from wrapper.protocol.turns import Turn
from wrapper.session.costs import billing
from wrapper.session.costs.billing import Costs
from wrapper.session.machine import messages as msg
from wrapper.session.machine.delivery import Delivery
from wrapper.session.machine.open_turn import OpenTurn
from wrapper.session.machine.steps import Steps
from wrapper.session.turns.turn_log import Turns
from wrapper.store.costs import costs_between


class Rig:
    """It stands for the machine too. The subagent `stranger` belongs to no turn."""

    def __init__(self, feed, tasks=None, **caps):
        self.turn = None
        self.turn_id = ""
        self.steps = []
        self.turns = Turns(feed, counts_usage=True, calls_back=False)
        self.costs = Costs(
            Settings(**caps), feed.journal, self, self.turns, self.steps.append, tasks or Mock()
        )

    def turn_of(self, _prompt_id, agent_id):
        return "" if agent_id == "stranger" else self.turn_id

    def begin(self, turn_id="t", origin="api", cap=None, is_command=False, why_unmetered=""):
        self.turn = OpenTurn(
            turn_id=turn_id,
            origin=origin,
            began=0,
            work=SimpleNamespace(tools={}, unowned_round=None, expects_more=False),
            delivery=Delivery("received", 0),
            steps=Steps(msg.Submit(turn_id, "words")),
        )
        self.turn_id = turn_id
        self.turns.accept(Turn(turn_id=turn_id), "ask", key="", callback_url="")
        self.costs.submitted(turn_id, cap, is_command=is_command)
        self.costs.begin_turn(msg.Begin(turn_id, origin), why_unmetered)
        return self.turns.get(turn_id)

    def ending(self, stop_reason="end_turn"):
        end = self.costs.end_turn(msg.End(self.turn_id, stop_reason))
        return end.stop_reason, end.error


def test_a_turn_is_charged_for_its_own_agents_and_the_session_for_all(feed):
    rig = Rig(feed)
    turn = rig.begin()
    rig.costs.book([Charge(1, "a"), Charge(2, "b", "helper"), Charge(4, "b", "stranger")])
    assert (turn.cost_usd, turn.unknown_price) == (3, False)
    assert rig.costs.spent_in_this_run == feed.journal.cost_usd == 7
    assert {(row.model, row.cost_usd) for row in costs_between(feed.journal, "", "9")} == {("a", 1), ("b", 6)}


def test_a_guessed_price_marks_the_turn_the_session_and_only_its_own_row(feed):
    rig = Rig(feed)
    turn = rig.begin()
    rig.costs.book([Charge(1, "odd", unknown_price=True), Charge(1, "known")])
    assert (turn.unknown_price, feed.journal.has_unknown_price) == (True, True)
    rows = costs_between(feed.journal, "", "9")
    assert {row.model: row.unknown_price for row in rows} == {"odd": True, "known": False}


def test_work_on_a_prompt_that_is_not_the_turns_is_not_its_cost(feed):
    rig = Rig(feed)
    turn = rig.begin(cap=1)
    rig.turn.work.unowned_round = object()
    rig.costs.book([Charge(2, "a")])
    assert rig.costs.refusal_of_step("") != ""
    assert (turn.cost_usd, rig.ending()) == (0, ("end_turn", ""))


def test_a_cost_that_was_not_counted_whole_stays_unknown(feed):
    rig = Rig(feed)
    turn = rig.begin()
    rig.costs.lose_count()
    rig.costs.book([Charge(1, "a")])
    assert turn.cost_usd is None
    assert rig.begin("next", why_unmetered="no mod").cost_usd is None


@pytest.mark.parametrize("reason", ["end_turn", "api_error"])
def test_a_turn_that_reaches_its_cap_fails_with_that_cause(feed, reason):
    rig = Rig(feed)
    rig.begin(cap=1)
    rig.costs.book([Charge(1.5, "a")])
    cause = "the turn's cap of $1 is reached, with $1.5000 spent"
    assert rig.costs.refusal_of_request() == rig.costs.refusal_of_step("helper") == cause
    assert rig.ending(reason) == ("budget", cause)


@pytest.mark.parametrize("reason", ["interrupted", "timeout", "crashed", "shutdown"])
def test_a_cap_does_not_hide_another_cause(feed, reason):
    rig = Rig(feed)
    rig.begin(cap=1)
    rig.costs.book([Charge(2, "a")])
    assert rig.ending(reason) == (reason, "")


def test_an_earlier_turns_subagent_is_stopped_without_the_open_turn(feed):
    rig = Rig(feed)
    rig.begin(cap=1)
    rig.costs.book([Charge(1, "a", "helper")])
    rig.begin("next")
    rig.turn_of = lambda _, agent_id: "" if agent_id else "next"
    assert rig.costs.refusal_of_step("helper") != ""
    assert (rig.costs.refusal_of_step(""), rig.ending()) == ("", ("end_turn", ""))


@pytest.mark.parametrize(
    ("turn", "steps"), [({}, [msg.OverBudget()]), ({"is_command": True}, []), ({"origin": "terminal"}, [])]
)
def test_past_the_daily_cap_a_restarted_session_types_no_prompt(feed, turn, steps):
    Rig(feed).costs.book([Charge(5, "a")])
    rig = Rig(feed, daily_cost_usd=5)
    rig.begin(**turn)
    assert rig.steps == steps


def test_the_daily_cap_renews_with_the_date(feed, monkeypatch):
    rig = Rig(feed, daily_cost_usd=5)
    rig.costs.book([Charge(2, "a"), Charge(3, "a")])
    assert "with $5.0000 spent" in rig.costs.refusal_of_request()
    monkeypatch.setattr(billing, "timestamp", lambda: "2999-01-01T00:00:00.000Z")
    assert rig.costs.refusal_of_request() == ""


def test_a_cap_that_cannot_be_kept_refuses_the_turn(feed):
    rig = Rig(feed)
    rig.begin(cap=1, why_unmetered="no mod")
    assert (rig.steps, rig.ending()) == ([msg.OverBudget()], ("budget", "its cap cannot be kept: no mod"))


@pytest.mark.anyio
@pytest.mark.parametrize(("tools", "expects_more"), [({}, False), ({"call": 1}, False), ({}, True)])
async def test_claude_is_interrupted_only_while_something_runs(feed, tools, expects_more):
    async with anyio.create_task_group() as tasks:
        rig = Rig(feed, tasks)
        rig.begin(cap=1)
        rig.turn.work.tools = tools
        rig.turn.work.expects_more = expects_more
        rig.costs.book([Charge(1, "a")])
        await anyio.wait_all_tasks_blocked()
        rig.turn = None
    assert (msg.OverBudget() in rig.steps) == bool(tools or expects_more)
