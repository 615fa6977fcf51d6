"""`--since` and `--until`, as a command gets them."""

from datetime import datetime

import click
import pytest

from wrapper.base.clock import END_OF_TIME, timestamp
from wrapper.base.errors import SettingError
from wrapper.cli.period import period_options


@click.command()
@period_options
def period(since, until):
    return since, until


def read(*arguments):
    return period.main(arguments, standalone_mode=False)


def local(*moment):
    return timestamp(datetime(*moment).timestamp())


def test_without_them_the_period_is_all_of_time():
    assert read() == ("", END_OF_TIME)


def test_a_day_is_included_whole():
    assert read("--since", "2026-03-04", "--until", "2026-03-04") == (local(2026, 3, 4), local(2026, 3, 5))


@pytest.mark.parametrize("text", ["soon", "99999999 years"])
def test_what_is_no_time_is_refused_with_examples(text):
    with pytest.raises(SettingError, match=f"^--until: '{text}' is not a time such as 2h, "):
        read("--until", text)
