"""`ccw cost`: what running and ended sessions have spent."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

import click

from wrapper.cli.histories import histories
from wrapper.cli.naming import complete_known_name
from wrapper.cli.options import setting_options
from wrapper.cli.output import say, tell
from wrapper.cli.period import period_options
from wrapper.cli.remote import MaybeFleet, remote_too
from wrapper.config.settings import Settings
from wrapper.store import removed
from wrapper.store.costs import Cost, added, costs_between
from wrapper.store.folder import state_root
from wrapper.store.history import TOKEN_KINDS, History
from wrapper.text import display

if TYPE_CHECKING:
    from wrapper.client.api import Client

HEADINGS = ("TURNS", "COST", "INPUT", "OUTPUT", "CACHE WRITE", "CACHE READ")


@click.command(short_help="Show what the sessions have spent.")
@click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=complete_known_name)
@click.option("--by", type=click.Choice(["session", "day", "model"]), default="session", show_default=True)
@period_options
@click.option("--json", "as_json", is_flag=True, help="Print one array of {key, turns, costUsd, usage}.")
@setting_options("state_dir")
@remote_too
def cost(
    names: Sequence[str],
    by: str,
    since: str,
    until: str,
    as_json: bool,
    fleet: MaybeFleet,
    settings: Settings,
) -> None:
    """Show the turns, dollars and tokens of the named sessions, or of all, running or ended."""
    groups: dict[str, list[Cost]] = defaultdict(list)

    def fetch(client: "Client") -> list[Cost]:
        from wrapper.client.fleet.remote_history import costs_of

        return costs_of(client, since, until)

    with histories(settings, names, fleet, fetch) as (opened, fetched):
        spent = [(name, costs_between(history, since, until)) for name, history in opened]
        spent += [*_long_removed(settings, names, since, until), *fetched.items()]
        for name, items in spent:
            for item in items:
                groups[name if by == "session" else _key(item, by)].append(item)
        totals = {key: added(groups[key]) for key in sorted(groups)}
        if as_json:
            say(json.dumps([_entry(key, total) for key, total in totals.items()]))
        elif totals:
            rows = [_cells(*row) for row in [*totals.items(), ("total", added(totals.values()))]]
            say("\n".join(map("".join, display.aligned([(by.upper(), *HEADINGS), *rows], right_from=1))))
            if any(item.cost_usd is None and any(item.counts[1:]) for g in groups.values() for item in g):
                tell("COST leaves out the work for which claude gave ccw no figure")
            if any(total.unknown_price for total in totals.values()):
                tell(display.GUESSES)
    if not (totals or as_json):  # and every session could be read
        click.echo("Nothing was spent.", err=True)


def _long_removed(
    settings: Settings, names: Sequence[str], since: str, until: str
) -> Iterator[tuple[str, list[Cost]]]:
    """Those whose log has expired. They are opened one at a time, since they are kept for good."""
    for journal in removed.journals(state_root(settings.state_dir)):
        if not journal.has_log and (not names or journal.name in names):
            with contextlib.closing(History(journal.path, settings)) as history:
                yield journal.name, costs_between(history, since, until)


def _key(item: Cost, by: str) -> str:
    if by == "model":
        return item.model or "unknown"
    return datetime.fromisoformat(item.time).astimezone().date().isoformat()


def _entry(key: str, total: Cost) -> dict[str, object]:
    turns, *tokens = total.counts
    dollars = total.cost_usd and round(total.cost_usd, 9)
    entry: dict[str, object] = {
        "key": key,
        "turns": turns,
        "costUsd": dollars,
        "usage": dict(zip(TOKEN_KINDS, tokens, strict=True)),
    }
    if total.unknown_price:
        entry["unknownPrice"] = True
    return entry


def _cells(key: str, total: Cost) -> tuple[str, ...]:
    turns, *tokens = total.counts
    dollars = display.dollars(total.cost_usd, is_guess=total.unknown_price)
    return display.one_line(key), str(turns), dollars, *map(display.count, tokens)
