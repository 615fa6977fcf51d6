"""The record of turns, and the events that announce each change."""

import time

import pytest

from tests.session.support import events_of, feed_in
from wrapper.protocol.events import BackgroundTask, Usage
from wrapper.protocol.turns import Denial, Turn
from wrapper.session.machine.messages import End
from wrapper.session.turns import turn_log
from wrapper.session.turns.turn_log import Turns
from wrapper.transcript.parse.turn_parser import Spent


def turns_in(feed, counts_usage=True, calls_back=False):
    return Turns(feed, counts_usage=counts_usage, calls_back=calls_back)


@pytest.fixture
def turns(feed):
    return turns_in(feed)


def accept(turns, turn_id="t", on_approval="ask", key="", callback_url=""):
    turn = Turn(turn_id=turn_id, caller="ada", text="words", metadata={"job": "7"})
    turns.accept(turn, on_approval, key=key, callback_url=callback_url)


def begin(turns, turn_id="t", **options):
    accept(turns, turn_id, **options)
    turns.begin(turn_id, "api")


def spend(turns, turn_id, message_id, *counts):
    turns.spend([Spent(turn_id, message_id, Usage(*counts), model="opus")])


def has(event, **fields):
    return {name: event.get(name) for name in fields} == fields


def test_an_accepted_turn_is_queued_and_not_announced(turns, feed):
    accept(turns)
    assert (turns.get("t").state, events_of(feed)) == ("queued", [])


def test_a_start_says_who_asked(turns, feed):
    begin(turns)
    [start] = events_of(feed)
    assert has(start, action="turn_start", turn_id="t", origin="api", caller="ada", metadata={"job": "7"})
    assert turns.get("t").state == "running"


@pytest.mark.parametrize(("origin", "caller"), [("terminal", "terminal"), ("agent", "agent:box")])
def test_a_turn_that_nobody_submitted_gets_a_caller(turns, origin, caller):
    turns.begin("t", origin)
    assert (turns.get("t").origin, turns.get("t").caller) == (origin, caller)


def test_a_complete_turn_is_announced_with_its_result(turns, feed):
    begin(turns)
    turns.end(End("t", "end_turn", "done", tasks=(BackgroundTask("s", "shell", "make"),), output={"n": 1}))
    [end] = events_of(feed, "turn_end")
    assert has(
        end, level="info", state="complete", stop_reason="end_turn", final_text="done", output={"n": 1}
    )
    assert has(
        end, metadata={"job": "7"}, background_tasks=[{"id": "s", "type": "shell", "description": "make"}]
    )


def test_an_ended_turn_is_read_back_with_its_prompt(turns):
    begin(turns)
    turns.end(End("t", "end_turn", "done", output=[1]))
    turn = turns.get("t")
    assert (turn.state, turn.text, turn.final_text, turn.output) == ("complete", "words", "done", [1])


def test_an_output_that_is_no_object_stays_out_of_the_event(turns, feed):
    begin(turns)
    turns.end(End("t", "end_turn", "[1]", output=[1]))
    assert "output" not in events_of(feed, "turn_end")[0]


def test_a_failed_turn_is_a_warning_and_has_no_output(turns, feed):
    begin(turns)
    turns.end(End("t", "budget", "{}", "too dear", output={"n": 1}))
    assert has(events_of(feed)[-1], level="warning", state="failed", error="too dear", output=None)
    assert (turns.ended_count, turns.completed_count) == (1, 0)


def test_a_turn_that_never_began_still_gets_both_events(turns, feed):
    accept(turns)
    turns.end(End("t", "cancelled", error="cancelled"))
    assert [(event["action"], event.get("duration_ms")) for event in events_of(feed)] == [
        ("turn_start", None),
        ("turn_end", 0),
    ]


def test_the_duration_comes_from_the_monotonic_clock(turns, feed, monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 10.0)
    begin(turns)
    monkeypatch.setattr(time, "monotonic", lambda: 12.5)
    turns.end(End("t", "end_turn"))
    assert events_of(feed)[-1]["duration_ms"] == 2500


@pytest.mark.parametrize(("origin", "denier"), [("agent", "ada"), ("terminal", "")])
def test_only_claudes_own_work_inherits_a_policy_of_denial(turns, origin, denier):
    begin(turns, on_approval="deny")
    assert turns.denier_of("t") == "ada"
    turns.end(End("t", "end_turn"))
    turns.begin("u", origin)
    assert turns.denier_of("u") == denier


def test_a_policy_of_denial_reaches_neither_the_next_caller_nor_work_of_no_turn(turns):
    begin(turns, on_approval="deny")
    assert turns.denier_of("") == ""
    turns.end(End("t", "end_turn"))
    begin(turns, "u")
    assert turns.denier_of("u") == ""


def test_each_denied_call_is_listed_once_up_to_a_limit(turns, monkeypatch):
    monkeypatch.setattr(turn_log, "MAX_DENIALS", 2)
    begin(turns)
    for call in ("a", "a", "", "b", "c"):
        turns.deny("t", "Bash", call)
    assert turns.get("t").denials == [Denial("Bash", "a"), Denial("Bash", "b")]


def test_only_the_first_prompt_names_a_persons_turn(turns):
    turns.begin("t", "terminal")
    turns.note_prompt("t", "first")
    turns.note_prompt("t", "second")
    assert turns.get("t").text == "first"


@pytest.mark.parametrize(("opening", "total"), [(0.0, 0.3), (None, None)])
def test_charges_add_up_unless_the_cost_is_unknown(turns, opening, total):
    begin(turns)
    turns.set_cost("t", opening)
    turns.charge("t", 0.1)
    turns.charge("t", 0.2)
    assert turns.get("t").cost_usd == total


def test_a_turns_usage_has_its_own_messages_and_the_sessions_has_all(turns):
    begin(turns)
    spend(turns, "t", "a", 1, 2, 3, 4)
    spend(turns, "t", "a", 1, 5, 3, 4)
    spend(turns, "", "b", 10, 10, 10, 10)
    assert turns.usage() == Usage(11, 15, 13, 14)
    turns.end(End("t", "end_turn"))
    assert (turns.get("t").usage, turns.usage()) == (Usage(1, 5, 3, 4), Usage(11, 15, 13, 14))


def test_a_message_that_straddles_a_turns_start_counts_once(turns):
    spend(turns, "", "a", 7, 1)
    begin(turns)
    spend(turns, "t", "a", 7, 9)
    assert turns.usage() == Usage(7, 9)


def test_a_message_that_straddles_a_turns_end_counts_once(turns):
    begin(turns)
    spend(turns, "t", "a", 7, 9)
    turns.end(End("t", "end_turn"))
    accept(turns, "queued")
    turns.end(End("queued", "cancelled", error="cancelled"))
    spend(turns, "", "a", 7, 9)
    assert turns.usage() == Usage(7, 9)


def test_the_books_get_only_what_each_record_adds(turns, feed, monkeypatch):
    booked = []
    monkeypatch.setattr(
        feed.journal, "add_cost", lambda model, usage, *_, **more: booked.append((model, usage, more))
    )
    begin(turns)
    for output in (1, 9, 9):
        spend(turns, "t", "a", 7, output)
    turns.end(End("t", "end_turn"))
    assert booked == [("opus", Usage(7, 1), {}), ("opus", Usage(0, 8), {}), ("opus", Usage(), {"turns": 1})]


def test_without_the_transcript_a_turn_has_no_usage(feed):
    turns = turns_in(feed, counts_usage=False)
    begin(turns)
    turns.end(End("t", "end_turn"))
    assert turns.get("t").usage is None


def test_a_key_finds_its_turn_and_is_not_stored_as_it_was_given(turns, feed):
    begin(turns, key="order-66")
    assert [turns.by_key(key) for key in ("order-66", "order-67", "")] == ["t", None, None]
    assert "order-66" not in repr(feed.journal.turn("t"))


@pytest.mark.parametrize(
    ("has_default", "own", "stored"), [(False, "", None), (True, "", ""), (True, "http://own", "http://own")]
)
def test_where_a_turn_calls_back(feed, has_default, own, stored):
    begin(turns_in(feed, calls_back=has_default), callback_url=own)
    assert feed.journal.turn("t").callback_url == stored


def test_a_page_is_newest_first_with_numbers_from_one(turns):
    for turn_id in "abc":
        begin(turns, turn_id)
    assert [(number, turn.turn_id) for number, turn in turns.page(3, 10)] == [(2, "b"), (1, "a")]


def test_the_next_run_inherits_an_open_turn_with_its_prompt_and_tokens(tmp_path):
    with feed_in(tmp_path) as feed:
        turns = turns_in(feed)
        begin(turns, "done")
        turns.end(End("done", "end_turn"))
        begin(turns)
        spend(turns, "t", "a", 7, 9)
    with feed_in(tmp_path) as feed:
        turns = turns_in(feed)
        assert [(turn.turn_id, turn.text) for turn in turns.unfinished()] == [("t", "words")]
        assert (turns.usage(), turns.ended_count) == (Usage(7, 9), 1)
