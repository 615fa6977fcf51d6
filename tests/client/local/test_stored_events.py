"""Several sessions' events as one stream."""

from wrapper.client.local import stored_events


def test_events_are_merged_by_time_from_since_up_to_but_not_at_until(monkeypatch):
    monkeypatch.setattr(stored_events, "range_between", lambda *_: None)
    monkeypatch.setattr(stored_events, "lines_in", lambda history, _: history)
    monkeypatch.setattr(stored_events, "time_of", bytes.decode)
    histories = [("a", [b"1", b"2", b"5", b"6"]), ("b", [b"3"])]
    lines = stored_events.stored_lines(histories, "2", "6", fetched={"far": iter([b"4"])})
    assert list(lines) == [("a", b"2"), ("b", b"3"), ("far", b"4"), ("a", b"5")]
