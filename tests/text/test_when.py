from datetime import datetime

import pytest

from wrapper.text.when import read_when

NOW = datetime(2027, 1, 7, 10, 30)  # a Thursday
MEANINGS = {
    "2027-01-07 08:30": ["2h", "2 hours ago", "120m", "1h60min", "last 2 hours", "8:30", "today at 8:30am"],
    "2027-01-07 09:30": ["an hour ago", "last hour", "-1h", "3600s"],
    "2027-01-07 00:00": ["today", "Thursday", "midnight", "12am", "this morning"],
    "2027-01-06 00:00": ["yesterday", "wed", "2027-01-06", "20270106", "Jan 6", "6th January, 2027"],
    "2027-01-06 12:00": ["noon", "yesterday 12pm", "2027-01-06T12:00", "2027-01-06 12:00:00"],
    "2027-01-06 18:00": ["last night", "yesterday evening", "Wednesday night"],
    "2027-01-05 00:00": ["tuesday", "Tues", "last tuesday"],
    "2026-12-31 00:00": ["last thursday", "dec 31"],
    "2026-12-31 10:30": ["1w", "7d", "last week"],
}


@pytest.mark.parametrize(("meant", "typed"), [(meant, t) for meant, ways in MEANINGS.items() for t in ways])
def test_what_people_type(meant, typed):
    assert read_when(typed, NOW) == datetime.fromisoformat(meant).astimezone()


def test_an_end_includes_its_day_and_an_offset_is_heeded():
    assert read_when("yesterday", NOW, end=True) == read_when("today", NOW)
    assert read_when("last night", NOW, end=True) == read_when("6am", NOW)
    assert read_when("2h", NOW, end=True) == read_when("2h", NOW)
    assert read_when("2027-01-06T12:00:00+02:00", NOW) == read_when("2027-01-06 10:00:00.000z", NOW)


@pytest.mark.parametrize("typed", ["", "soon", "2", "2 parsecs", "25:00", "2027-02-30", "mo"])
def test_what_is_no_time(typed):
    with pytest.raises(ValueError):
        read_when(typed, NOW)
