"""The `ccw` command. A subcommand's module is imported only when it runs, which keeps every start short."""

import importlib

import click

from wrapper import __version__

# Command name -> the module in `commands/` that defines it under that name.
COMMANDS = {
    "start": "start",
    "run": "run",
    "demo": "demo",
    "tail": "tail",
    "export": "export",
    "ls": "ls",
    "send": "send",
    "watch": "watch",
    "log": "log",
    "diff": "diff",
    "patch": "patch",
    "cost": "cost",
    "attach": "attach",
    "interrupt": "interrupt",
    "approve": "approvals",
    "deny": "approvals",
    "stop": "stop",
    "rm": "rm",
    "ui": "ui",
    "doctor": "doctor",
    "model": "model",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(
            importlib.import_module(f"{__package__}.commands.{COMMANDS[cmd_name]}"), cmd_name
        )
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="ccw")
def ccw() -> None:
    """Supervise Claude Code, and stream what it does with secrets masked."""
