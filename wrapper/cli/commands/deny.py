"""`ccw deny`."""

import click

from wrapper.cli.approvals import id_option, in_short, the_one_waiting
from wrapper.cli.naming import name_argument
from wrapper.cli.options import setting_options
from wrapper.cli.output import say
from wrapper.cli.remote import MaybeFleet, client_of, remote_instead
from wrapper.config.settings import Settings
from wrapper.protocol.bodies import Decision


@click.command()
@name_argument
@id_option
@click.option("-m", "--message", help="Tell the agent why, or what to do instead.")
@setting_options("state_dir")
@remote_instead
def deny(name: str | None, wanted: str, message: str | None, fleet: MaybeFleet, settings: Settings) -> None:
    """Refuse what the agent asks for."""
    client = client_of(settings, fleet, name)
    approval = the_one_waiting(client, wanted)
    client.decide(approval.id, Decision("deny", message))
    say(f"{client.name}: denied {in_short(approval)}")
