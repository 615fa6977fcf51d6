"""Turns settings into flags."""

import functools
import os
from collections.abc import Callable
from typing import Any

import click

from wrapper.base.errors import SettingError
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


# The headings of the help of a command that takes every setting. Its other options come before these.
HELP_GROUPS = {
    "Checks and limits": ("setup", "verify", "max_cost_usd", "daily_cost_usd", "shield", "notify"),
    "claude": ("claude", "unattended", "mod", "state_dir", "backup_url"),
    "Secrets and output": (*OUTPUT_SETTINGS, "log_transcript", "traces"),
    "The API and callbacks": ("http_", "tls_", "oidc_", "callback_", "approval_url"),
    "Time limits and the rest": ("",),
}


def help_group(name: str) -> str:
    """The first heading that lists the start of this setting's name."""
    if name not in TABLE:
        return "Options"
    return next(heading for heading, starts in HELP_GROUPS.items() if name.startswith(starts))


class WrapsClaude(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {heading: [] for heading in ("Options", *HELP_GROUPS)}
        for parameter in self.get_params(ctx):
            record = parameter.get_help_record(ctx)
            if record and isinstance(parameter, click.Option):
                groups[help_group(parameter.name or "")].append(record)
        for heading, records in groups.items():
            with formatter.section(heading):
                formatter.write_dl(records)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            raise click.UsageError(f"{error.format_message()} claude's options go after --.", ctx) from None


def not_empty(_: click.Context, parameter: click.Parameter, text: str | None) -> str:
    """Gives "" for what was left out. An empty value is most likely a script's unset variable."""
    if text is not None and not text.strip():
        label = parameter.opts[0] if isinstance(parameter, click.Option) else parameter.human_readable_name
        raise SettingError(f"{label} is empty; give it a value, or leave it out")
    return text or ""


def given_flags() -> dict[str, str | None]:
    """The running command's flags for settings, as they were typed. None is one that was not given."""
    given = click.get_current_context().params
    return {name: given.get(name) for name in TABLE}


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
