"""`ccw diff`: an agent's work."""

import os

import click

from wrapper.cli.naming import complete_known_name
from wrapper.cli.options import not_empty, setting_options
from wrapper.cli.output import tell, write
from wrapper.cli.remote import MaybeFleet, remote_instead
from wrapper.client.local.changes import PATIENCE_SECONDS, changes_from, changes_of, has_beginning
from wrapper.client.local.sessions import choose
from wrapper.config.settings import Settings
from wrapper.protocol.changes import DiffQuery
from wrapper.text import display
from wrapper.text.escaping import neutralise

# The first start that fits.
STYLES = {
    "commit ": display.YELLOW,
    **dict.fromkeys(["diff ", "+++ ", "--- "], display.BOLD),
    **dict.fromkeys(["uncommitted ", "! "], display.YELLOW),
    "@@": display.CYAN,
    "+": display.GREEN,
    "-": display.RED,
}

turn_option = click.option(
    "--turn",
    callback=not_empty,
    metavar="TURN",
    help="Only this turn: its number, the start of its id, or last. TURN.. adds the later ones.",
)


@click.command(short_help="Show what a session has changed.")
@click.argument("name", required=False, shell_complete=complete_known_name)
@turn_option
@click.option("--stat", is_flag=True, help="List only the commits and the changed files.")
@setting_options("state_dir", "secret_names", "secret_files")
@remote_instead
def diff(name: str | None, turn: str, stat: bool, fleet: MaybeFleet, settings: Settings) -> None:
    """Show the agent's commits and changed files, with secrets masked. `ccw patch` gives them exactly."""
    query = DiffQuery(turn, stat)
    if fleet:
        text = neutralise(changes_from(fleet.only(name).transport(PATIENCE_SECONDS), query))
    else:
        where = choose(settings, name, may_have_ended=True)
        text = neutralise(changes_of(where, settings, query))
        if not has_beginning(where):
            tell(f"where {where.name} began is not known, so this is what is not committed")
    if display.wants_colour(1):
        text = "\n".join(display.paint(line, _style(line)) for line in text.split("\n"))
    write(text.encode())
    if not text and os.isatty(2):
        click.echo("No changes.", err=True)


def _style(line: str) -> str:
    return next((style for start, style in STYLES.items() if line.startswith(start)), "")
