"""The `ccw` command. A subcommand's module is imported only when it runs, which keeps every start short."""

import importlib

import click

from wrapper import __version__

# In the order of the help. Each is defined in the module of its name in `commands/`.
COMMANDS = (
    "start",
    "run",
    "demo",
    "tail",
    "export",
    "ls",
    "send",
    "watch",
    "log",
    "diff",
    "patch",
    "cost",
    "attach",
    "interrupt",
    "approve",
    "deny",
    "stop",
    "rm",
    "ui",
    "doctor",
    "model",
)


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(
            importlib.import_module(f"{__package__}.commands.{cmd_name}"), cmd_name
        )
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="ccw")
def ccw() -> None:
    """Supervise Claude Code, and stream what it does with secrets masked."""
