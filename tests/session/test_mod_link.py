"""ccw's end of the mod, with the tests in the mod's part."""

import signal
from unittest.mock import Mock

import anyio
import pytest
from structlog.testing import capture_logs

from wrapper.base.errors import SettingError
from wrapper.claude.mod import reports
from wrapper.claude.mod.ledger import Charge
from wrapper.config.settings import Settings
from wrapper.session import mod_link
from wrapper.session.mod_link import Mod
from wrapper.transcript.parse.facts import Ruling

pytestmark = pytest.mark.anyio


def reading(number=1, usd=0.0, **fields):
    return reports.Reading(
        number=number,
        conversation="c",
        started_at=1,
        model="m",
        cost=reports.Dollars(usd=usd),
        context=reports.Context(percent=7),
        agents=[],
        **fields,
    )


@pytest.fixture
def parts(feed, monkeypatch):
    """The mod's neighbours. `parts.make` gives the mod."""
    monkeypatch.setattr(mod_link, "ANSWER_SECONDS", 0.01)
    monkeypatch.setattr(mod_link, "OPTIONAL_LOAD_SECONDS", 0.01)
    parts = Mock(**{"launcher.mod_obstacle": "", "claude.exited": False, "claude.status.version": "2.1.358"})

    def make(**fields):
        settings = Settings(**fields)
        parts.costs.budget.has_cap = bool(settings.max_cost_usd)
        return Mod(settings, parts.launcher, feed, parts.costs, parts.turns, parts.reasons, parts.step)

    parts.make = make
    return parts


async def test_each_reading_is_booked(parts):
    mod = parts.make()
    await mod.answer(reports.Start(reading()))
    await mod.answer(reports.End(reading(2, 3.0)))
    parts.costs.book.assert_called_with([Charge(3.0, "m")])
    assert (mod.loaded, mod.model, mod.context_percent, mod.is_model_unknown) == (True, "m", 7, False)


async def test_an_unknown_model_is_named_once(parts):
    mod = parts.make(max_cost_usd=1)
    with capture_logs() as logs:
        for number in (1, 2):
            await mod.answer(reports.End(reading(number, is_model_unknown=True)))
    assert [entry["event"].endswith("the cost cap counts guessed dollars") for entry in logs] == [True]
    assert mod.is_model_unknown


@pytest.mark.parametrize(("url", "refusal"), [("", "step"), ("/messages", "request"), ("/count_tokens", "")])
async def test_a_request_that_costs_is_put_to_the_caps(parts, url, refusal):
    parts.costs.refusal_of_step.return_value = "step"
    parts.costs.refusal_of_request.return_value = "request"
    assert (await parts.make().answer(reports.Request(reading(), url=url))).refusal == refusal


async def test_other_reports_reach_their_owners(parts):
    mod = parts.make()
    rows = reports.Rows(step="s", rows=[])
    for report in (
        rows,
        reports.Renamed("a[1m]", "b"),
        reports.Allowed("u", "hook"),
        reports.Refused("u", "T"),
    ):
        await mod.answer(report)
    parts.reasons.note_rows.assert_called_once_with(rows)
    parts.turns.count_model_as.assert_called_once_with("b", "a")
    parts.step.assert_called_once_with(Ruling("u", "allow", "hook"))
    parts.turns.deny.assert_called_once_with(parts.costs.turn_of(""), "T", "u")


async def test_a_watch_is_held_until_there_are_new_orders(parts):
    mod = parts.make(shield=True)
    first = await mod.answer(reports.Watch(reading()))

    async def change_orders():
        await anyio.lowlevel.checkpoint()
        mod.flush_transcript()
        mod.show("Look")

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(change_orders)
        second = await mod.answer(reports.Watch(reading(2)))
    assert first == reports.Orders(enforcing=True, wants_words=False)
    assert second == reports.Orders(enforcing=True, wants_words=False, notice="Look", flushes=1)


async def test_a_mod_that_does_not_load_stops_only_a_session_that_needs_it(parts):
    mod = parts.make()
    await mod.until_loaded(parts.claude)
    assert mod.why_absent == mod_link.DID_NOT_LOAD
    with pytest.raises(SettingError, match="CCW_MAX_COST_USD cannot be kept: claude did not load"):
        await parts.make(max_cost_usd=1).until_loaded(parts.claude)


@pytest.mark.parametrize("has_cap", [False, True])
async def test_a_mod_that_falls_silent_ends_claude_only_under_a_cap(parts, has_cap):
    mod = parts.make()
    parts.costs.budget.has_cap = has_cap
    await mod.answer(reports.Start(reading()))
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(mod.follow, parts.claude)
        await anyio.lowlevel.checkpoint()
        await mod.read_again()
        tasks.cancel_scope.cancel()
    assert (mod.loaded, mod.why_absent) == (False, mod_link.UNLOADED)
    assert {call.args for call in parts.claude.child.send.mock_calls} == (
        {(signal.SIGKILL,)} if has_cap else set()
    )
    parts.costs.lose_count.assert_called_with()
