"""What the commands that take a session's name share."""

import os
from collections.abc import Callable
from typing import TypeVar

import click

from wrapper.base.errors import CcwError, one_error
from wrapper.client.local.sessions import is_running, known_sessions
from wrapper.config.settings import read_settings
from wrapper.store.folder import SessionDir

T = TypeVar("T")


def complete_name(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    return [where.name for where in _starting_with(context, typed) if is_running(where)]


def complete_known_name(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    return [where.name for where in _starting_with(context, typed)]


def _starting_with(context: click.Context, typed: str) -> list[SessionDir]:
    try:
        known = known_sessions(read_settings(os.environ, context.params, ["state_dir"]))
    except CcwError:
        return []
    return [where for where in known if where.name.startswith(typed)]


def for_each(sessions: list[T], work: Callable[[T], object]) -> None:
    """One that fails keeps no other from its turn."""
    problems = []
    for where in sessions:
        try:
            work(where)
        except CcwError as error:
            problems.append(str(error))
    if problems:
        raise one_error(problems)


name_argument = click.argument("name", required=False, shell_complete=complete_name)
