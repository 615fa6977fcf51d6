"""Turns settings into flags."""

import functools
import os
from collections.abc import Callable
from typing import Any

import click

from wrapper.config.settings import TABLE, boolean, read_settings
from wrapper.config.variables import SECRETS, variable

OUTPUT_SETTINGS = (
    "stream_policy",
    "secret_names",
    "secret_files",
    "max_event_bytes",
    "log_level",
    "log_format",
)

Command = Callable[..., Any]


class WrapsClaude(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            raise click.UsageError(f"{error.format_message()} claude's options go after --.", ctx) from None


def setting_options(*names: str) -> Callable[[Command], Command]:
    """Gives a command a flag for each named setting, and passes it `settings`."""
    flagged = [name for name in names if name not in SECRETS]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_settings(**arguments: Any) -> Any:
            flags = {name: arguments.pop(name) for name in flagged}
            return command(settings=read_settings(os.environ, flags, names), **arguments)

        for name in reversed(flagged):
            entry = TABLE[name]
            # A boolean works bare, as `--unattended`, and with a value, as `--log-transcript=false`.
            shape: dict[str, Any] = {"metavar": "VALUE"}
            if entry["parse"] is boolean:
                shape = {"metavar": "[BOOL]", "is_flag": False, "flag_value": "true"}
            flag = f"--{name.replace('_', '-')}"
            click.option(flag, help=f"{entry['help']} [{variable(name)}]", **shape)(with_settings)
        return with_settings

    return decorate
