"""`ccw interrupt`."""

import click

from wrapper.cli.naming import name_argument
from wrapper.cli.options import setting_options
from wrapper.cli.output import say
from wrapper.cli.remote import MaybeFleet, client_of, remote_instead
from wrapper.config.settings import Settings

WAIT_SECONDS = 8


@click.command()
@name_argument
@setting_options("state_dir")
@remote_instead
def interrupt(name: str | None, fleet: MaybeFleet, settings: Settings) -> None:
    """End the running turn, as Escape does."""
    client = client_of(settings, fleet, name)
    if turn_id := client.interrupt():
        turn = client.turn(turn_id, WAIT_SECONDS)
        outcomes = {"failed": "interrupted", "complete": "the turn had just finished"}
        say(f"{client.name}: {outcomes.get(turn.state, 'the turn is being interrupted')}")
    else:
        say(f"{client.name}: no turn is running")
