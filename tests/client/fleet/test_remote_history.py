"""The stored events and costs of a session elsewhere."""

from unittest.mock import Mock

import pytest

from wrapper.base.clock import END_OF_TIME
from wrapper.base.errors import CcwError
from wrapper.client.fleet import remote_history
from wrapper.protocol.events import Usage
from wrapper.store.costs import Cost

LINES = [b'{"seq":1}', b'{"seq":2}', b'{"next_seq":5}', b'{"seq":5}', b'{"seq":6}']


def events(monkeypatch, last_seq, since, until):
    """An event's time is its number."""
    monkeypatch.setattr(remote_history, "time_of", lambda line: chr(line[-2]))
    client = Mock(last_seq_before=lambda *_: 0, lines=lambda _: (line for line in LINES))
    client.describe().last_seq = last_seq
    return list(remote_history.events_of(client, since, until))


@pytest.mark.parametrize(
    ("last_seq", "since", "until", "seqs"),
    [(6, "2", "6", [2, 5]), (5, "", "9", [1, 2, 5]), (4, "", "9", [1, 2])],
)
def test_the_events_of_the_period_that_were_there_at_the_start(monkeypatch, last_seq, since, until, seqs):
    assert events(monkeypatch, last_seq, since, until) == [b'{"seq":%d}' % seq for seq in seqs]


def test_a_stream_that_ends_early_is_an_error(monkeypatch):
    with pytest.raises(CcwError, match="ended while its events were read"):
        events(monkeypatch, 7, "", "9")


def test_a_cost_keeps_each_figure_in_its_place():
    row = Mock(time="t", model="m", cost_usd=0.5, turns=1, usage=Usage(2, 3, 4, 5), unknown_price=True)
    client = Mock(call=Mock(return_value=[row]))
    assert remote_history.costs_of(client, "s", END_OF_TIME) == [Cost("t", "m", 0.5, (1, 2, 3, 4, 5), True)]
    assert client.call.call_args.args[1] == "/v1/cost?since=s&until="
