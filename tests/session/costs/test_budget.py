import pytest

from wrapper.session.costs.caps import Budget


def begun(turn_cap=None, daily_cap=None, own_cap=None):
    budget = Budget(turn_cap, daily_cap)
    budget.begin_turn("api", own_cap)
    return budget


@pytest.mark.parametrize(
    ("caps", "expected"),
    [({}, False), ({"turn_cap": 1}, True), ({"daily_cap": 1}, True), ({"own_cap": 1}, True)],
)
def test_any_cap_has_to_be_enforced(caps, expected):
    assert begun(**caps).has_cap is expected


@pytest.mark.parametrize(("turn_cap", "own_cap"), [(1, None), (None, 1), (1, 2), (2, 1)])
def test_a_turn_stops_exactly_at_the_lower_of_its_caps(turn_cap, own_cap):
    budget = begun(turn_cap, own_cap=own_cap)
    for _ in range(9):
        budget.charge("", 0.1)
    assert budget.refusal("", 0) == ""
    budget.charge("", 0.1)  # As floats, the ten come to a little less than 1.
    assert budget.refusal("", 0) == "the turn's cap of $1 is reached, with $1.0000 spent"


def test_the_daily_cap_counts_the_whole_day():
    budget = begun(daily_cap=5)
    assert budget.refusal("", 4.99) == ""
    assert budget.refusal("helper", 5) == (
        "the daily cap of $5 (CCW_DAILY_COST_USD) is reached, with $5.0000 spent; it renews at 00:00 UTC"
    )


@pytest.mark.parametrize(("origin", "is_refused"), [("api", False), ("terminal", False), ("agent", True)])
def test_only_someones_prompt_renews_an_allowance_that_is_used_up(origin, is_refused):
    budget = begun(turn_cap=1)
    budget.charge("", 1)
    budget.begin_turn(origin, None)
    assert bool(budget.refusal("", 0)) is is_refused


@pytest.mark.parametrize(("caps", "is_refused"), [({"own_cap": 1}, True), ({"turn_cap": 1}, False)])
def test_a_callers_cap_also_covers_what_claude_goes_on_with(caps, is_refused):
    budget = begun(**caps)
    budget.charge("", 0.6)
    budget.begin_turn("agent", None)
    budget.charge("", 0.6)
    assert bool(budget.refusal("", 0)) is is_refused


def test_a_subagent_draws_on_its_own_turn_after_that_has_ended():
    budget = begun(own_cap=1)
    budget.adopt("helper")
    budget.charge("", 0.5)
    budget.begin_turn("api", None)
    budget.charge("helper", 0.5)
    assert (budget.has_cap, bool(budget.refusal("helper", 0)), budget.refusal("", 0)) == (True, True, "")


def test_work_beside_the_turn_has_the_same_cap_and_its_own_allowance():
    budget = begun(own_cap=1)
    budget.charge("", 1, beside_turn=True)
    assert (bool(budget.refusal("", 0, beside_turn=True)), budget.refusal("", 0)) == (True, "")
