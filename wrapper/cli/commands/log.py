"""`ccw log`: the stored events of running and ended sessions."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

import click

from wrapper.cli.histories import histories
from wrapper.cli.naming import complete_known_name
from wrapper.cli.options import setting_options
from wrapper.cli.output import stream, tell
from wrapper.cli.period import period_options
from wrapper.cli.remote import MaybeFleet, remote_too
from wrapper.cli.viewing import View, view_options
from wrapper.client.local.stored_events import stored_lines
from wrapper.config.settings import Settings
from wrapper.protocol.decoding import decode
from wrapper.protocol.events import AnyEvent

if TYPE_CHECKING:
    from wrapper.client.api import Client


@click.command(short_help="Print what the sessions have done.")
@click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=complete_known_name)
@period_options
@click.option("-n", "--last", type=click.IntRange(0), metavar="N", help="Only the last N events that pass.")
@view_options
@setting_options("state_dir", "stream_policy", "log_transcript")
@remote_too
def log(
    names: Sequence[str],
    since: str,
    until: str,
    last: int | None,
    view: View,
    fleet: MaybeFleet,
    settings: Settings,
) -> None:
    """Print the stored events of the named sessions, or of all, oldest first. They need not be running."""

    def fetch(client: "Client") -> Iterator[bytes]:
        from wrapper.client.fleet.remote_history import events_of

        return events_of(client, since, until)

    with histories(settings, names, fleet, fetch) as (opened, fetched):
        for name, history in opened:
            if history.hidden_through:
                tell(f"{name}: what was stored under a looser policy is not shown")
        sessions = {*(name for name, _ in opened), *fetched}
        view.label(sessions, is_alone=len(set(names)) == 1 == len(sessions))
        stored = stored_lines(opened, since, until, view.text, fetched)
        decoded = ((name, decode(line), line) for name, line in stored)
        passed: Iterable[tuple[str, AnyEvent, bytes]] = (item for item in decoded if view.passes(item[1]))
        day = ""
        for name, event, line in passed if last is None else deque(passed, last):
            if lines := view.render(name, event, line):
                if not view.as_json and day != (day := _day_of(event.time)):
                    lines = f"── {day} ──\n{lines}"
                stream(lines.encode())
        if not day and not view.as_json and os.isatty(2):
            click.echo("No events.", err=True)


def _day_of(time: str) -> str:
    return f"{datetime.fromisoformat(time).astimezone():%A %Y-%m-%d}"
