"""Where the reader of one session starts, and where it goes on after a break."""

import pytest

from tests.client.support import said, stream, view
from wrapper.client.errors import Gone
from wrapper.client.fleet import merged_events
from wrapper.client.fleet.merged_events import Merged
from wrapper.protocol import events as ev
from wrapper.store.folder import SessionDir

EARLIER, LATER = "2001-01-01T00:00:00.000Z", "2999-01-01T00:00:00.000Z"


@pytest.fixture
def reader(session, client, tmp_path, monkeypatch):
    """Gives a function that connects once to a session with these events, and returns those that it read."""

    def make(*, was_running=True, last=2):
        monkeypatch.setattr(merged_events, "is_running", lambda _: was_running)
        merged = Merged(lambda: [SessionDir(tmp_path, "api")], last=last)

        def read(stored, *more):
            def events(after, **_):
                return stream(*[event for event in stored if event.seq > after], *more)

            session.on("GET /v1/session", view(last_seq=stored[-1].seq))
            monkeypatch.setattr(client, "events", events)
            merged._read(client)
            found = [merged._events.get() for _ in range(merged._events.qsize())]
            return [event.seq or event.msg for _, event, _ in found]

        return read

    return make


def history(count, time=EARLIER, first=1):
    return [said(seq, time=time) for seq in range(first, first + count)]


@pytest.mark.parametrize(
    ("options", "seqs"), [({}, [3, 4, 5]), ({"last": 9}, [1, 2, 3, 4, 5]), ({"was_running": False}, [5])]
)
def test_only_a_session_that_ran_already_starts_some_events_back(reader, options, seqs):
    assert reader(**options)(history(4) + history(1, LATER, first=5)) == seqs


def test_a_restart_loses_and_repeats_nothing(reader):
    read = reader()
    live = ev.Delta(turn_id="t", stream_type="text", text="x")
    assert read(history(4), live, Gone("killed")) == [3, 4, "live words", "ended abruptly"]
    assert read(history(6)) == [5, 6]


def test_a_gap_is_told_once(reader):
    read = reader()
    assert read(history(2), ev.Gap(after_seq=2, next_seq=5)) == [1, 2, "history is missing"]
    assert read(history(6)) == [5, 6]


@pytest.mark.parametrize("count", [2, 5])
def test_a_session_that_numbers_from_one_again_is_read_from_its_start(reader, count):
    read = reader()
    read(history(4))
    assert read(history(count, LATER)) == list(range(1, count + 1))
