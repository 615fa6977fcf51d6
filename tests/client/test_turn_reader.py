import pytest

from tests.client.support import ending, said, stream, view
from wrapper.client.errors import Gone
from wrapper.client.turn_reader import TurnReader
from wrapper.protocol import events as ev
from wrapper.protocol.turns import Turn

RUNNING = Turn(turn_id="mine", state="running")
COMPLETE = Turn(turn_id="mine", state="complete", final_text="fetched")
EVENTS, TURN = "GET /v1/events", "GET /v1/messages/mine"


def one_connection(reader):
    reader.connect()
    events = list(iter(reader.next_event, None))
    reader.close()
    return [event.seq or event.action for event in events]


def test_it_reads_past_another_turns_ending_and_stops_at_its_own(session, client):
    answer = stream(ending(4, "other"), said(5), ending(6), said(7, "next"))
    session.on(EVENTS, answer)
    reader = TurnReader(client, RUNNING, 3)
    assert (one_connection(reader), reader.is_over, answer.closed) == ([4, 5, 6], True, True)


def test_a_broken_connection_is_taken_up_after_the_last_stored_event(session, client):
    words, broke = ev.Delta(turn_id="mine", stream_type="text", text="so"), Gone("broke")
    session.on(EVENTS, stream(said(4), words, broke), stream(ending(5)))
    session.on(TURN, RUNNING)
    reader = TurnReader(client, RUNNING, 3, deltas=True)
    assert (one_connection(reader), reader.is_over, reader.broken_by) == ([4, "delta"], False, broke)
    assert (one_connection(reader), reader.is_over, reader.broken_by) == ([5], True, None)
    assert session.calls(EVENTS) == [f"{EVENTS}?after={seq}&deltas=true" for seq in (3, 4)]


def test_an_ending_that_fell_in_a_gap_is_asked_for(session, client):
    session.on(EVENTS, stream(ev.Gap(after_seq=3, next_seq=9), said(9)), stream(said(9), said(10)))
    session.on(TURN, COMPLETE)
    session.on("GET /v1/session", view(last_seq=9))
    reader = TurnReader(client, RUNNING, 3)
    assert [one_connection(reader), one_connection(reader)] == [["gap"], [9]]
    assert session.calls(EVENTS)[1] == f"{EVENTS}?after=8"
    assert (reader.is_over, reader.result(has_output=False)) == (True, COMPLETE)


@pytest.mark.parametrize(("after", "replays"), [(9, True), (3, False)])
def test_a_turn_that_has_ended_needs_no_stream(session, client, after, replays):
    session.on("GET /v1/session", view(last_seq=9))
    reader = TurnReader(client, COMPLETE, after, replays=replays)
    assert (one_connection(reader), reader.result(has_output=False)) == ([], COMPLETE)


def ended_with(session, client, end, fetched):
    session.on(EVENTS, stream(end))
    session.on(TURN, fetched)
    reader = TurnReader(client, RUNNING, 0)
    one_connection(reader)
    return reader


def test_the_result_is_the_sessions_own(session, client):
    assert ended_with(session, client, ending(1), COMPLETE).result(has_output=False) == COMPLETE


@pytest.mark.parametrize(
    ("end", "has_output"),
    [(ending(1), False), (ending(1, output={"a": 1}), True), (ending(1, state="failed"), True)],
)
def test_the_ending_stands_in_when_the_session_has_gone(session, client, end, has_output):
    turn = ended_with(session, client, end, Gone("gone")).result(has_output=has_output)
    assert (turn.state, turn.final_text) == (end.state, "told")


def test_an_ending_without_the_output_that_is_due_does_not_stand_in(session, client):
    with pytest.raises(Gone):
        ended_with(session, client, ending(1), Gone("gone")).result(has_output=True)
