"""What the commands that take a session's name share."""

import os
from collections.abc import Callable
from typing import Any

import click

from wrapper.base.errors import CcwError
from wrapper.client.sessions import is_running, known_sessions
from wrapper.config.settings import read_settings


def complete_name(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    try:
        known = known_sessions(read_settings(os.environ, context.params, ["state_dir"]))
    except CcwError:
        return []
    return [where.name for where in known if where.name.startswith(typed) and is_running(where)]


def name_argument(command: Callable[..., Any]) -> Callable[..., Any]:
    return click.argument("name", required=False, shell_complete=complete_name)(command)
