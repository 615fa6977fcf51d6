"""The `--since` and `--until` options of `log` and `cost`."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

import click

from wrapper.base.clock import END_OF_TIME, timestamp
from wrapper.base.errors import SettingError
from wrapper.text.when import read_when

EXAMPLES = "2h, 3 days ago, yesterday, tuesday, 14:30 or 2027-01-05"


def period_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Passes `since` and `until` as text that compares with any timestamp, also when they are not given."""

    def read(_: click.Context, option: click.Parameter, text: str | None) -> str:
        if text is None:
            return END_OF_TIME if option.name == "until" else ""
        try:
            return timestamp(read_when(text, datetime.now(), end=option.name == "until").timestamp())
        except (ValueError, OverflowError):
            raise SettingError(f"--{option.name}: {text!r} is not a time such as {EXAMPLES}") from None

    until = click.option(
        "--until", metavar="WHEN", callback=read, help="Up to then. A day is included whole."
    )
    return click.option("--since", metavar="WHEN", callback=read, help=f"Such as {EXAMPLES}.")(until(command))
