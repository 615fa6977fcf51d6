"""`ccw diff`: an agent's work."""

import os

import click

from wrapper.cli.naming import complete_known_name
from wrapper.cli.options import setting_options
from wrapper.cli.output import tell, write
from wrapper.cli.remote import MaybeFleet, remote_instead
from wrapper.client.local.changes import PATIENCE_SECONDS, changes_from, changes_of
from wrapper.client.local.sessions import choose
from wrapper.config.settings import Settings
from wrapper.text import display
from wrapper.text.escaping import neutralise

# The first start that fits.
STYLES = {
    "commit ": display.YELLOW,
    **dict.fromkeys(["diff ", "+++ ", "--- "], display.BOLD),
    "@@": display.CYAN,
    "+": display.GREEN,
    "-": display.RED,
}


@click.command(short_help="Show what a session has changed.")
@click.argument("name", required=False, shell_complete=complete_known_name)
@click.option("--stat", is_flag=True, help="List only the commits and the changed files.")
@setting_options("state_dir", "secret_names", "secret_files")
@remote_instead
def diff(name: str | None, stat: bool, fleet: MaybeFleet, settings: Settings) -> None:
    """Show the commits, edits and new files since the session began, with secrets masked."""
    if fleet:
        text = neutralise(changes_from(fleet.only(name).transport(PATIENCE_SECONDS), stat=stat))
    else:
        where = choose(settings, name, may_have_ended=True)
        text = neutralise(changes_of(where, settings, stat=stat))
        if not where.read_baseline():
            tell(f"where {where.name} began is not known, so this is what is not committed")
    if display.wants_colour(1):
        text = "\n".join(display.paint(line, _style(line)) for line in text.split("\n"))
    write(text.encode())
    if not text and os.isatty(2):
        click.echo("No changes.", err=True)


def _style(line: str) -> str:
    return next((style for start, style in STYLES.items() if line.startswith(start)), "")
