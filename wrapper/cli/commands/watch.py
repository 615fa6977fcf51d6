"""`ccw watch`: what several sessions do, live and in one stream."""

import os
import signal
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import click

from wrapper.base.clock import timestamp
from wrapper.cli.naming import complete_name
from wrapper.cli.options import setting_options
from wrapper.cli.output import stream, tell
from wrapper.cli.remote import MaybeFleet, remote_too
from wrapper.cli.viewing import View, view_options
from wrapper.client.fleet.merged_events import Merged
from wrapper.client.local.plain_claudes import PREFIX, plain_claude
from wrapper.client.local.sessions import is_running, known_sessions
from wrapper.config.settings import Settings
from wrapper.protocol.events import Live
from wrapper.store.folder import NAME, SessionDir, state_root
from wrapper.text.display import can_redraw
from wrapper.text.notices import notice_of
from wrapper.text.preview import Preview

if TYPE_CHECKING:
    from wrapper.client.fleet.member import Member


@click.command()
@click.argument("wanted", metavar="[NAME]...", nargs=-1, shell_complete=complete_name)
@click.option(
    "-n",
    "--last",
    type=click.IntRange(0),
    default=20,
    metavar="N",
    help="Start N events back; 20 by default.",
)
@view_options
@setting_options("state_dir", "secret_names", "secret_files", "stream_policy")
@remote_too
def watch(wanted: Sequence[str], last: int, view: View, fleet: MaybeFleet, settings: Settings) -> None:
    """Follow the named sessions, or all of ccw's, until Ctrl-C. New and restarted ones join in.

    A plain claude is followed by the name that `ccw ls` gives it.
    """
    wanted, began = list(dict.fromkeys(wanted)), timestamp()
    plain = [name for name in wanted if name.startswith(PREFIX)]
    here = [name for name in wanted if name not in plain and (NAME.fullmatch(name) or not fleet)]
    named = [SessionDir(state_root(settings.state_dir), name) for name in here]
    told: dict[str, str] = {}

    def sessions() -> list[SessionDir]:
        return named if wanted else known_sessions(settings)

    def elsewhere() -> "list[Member]":
        members = fleet.members(wanted) if fleet else []
        for member in members:
            problem = str(member.problem or "") if member.was_asked else ""
            if problem and not told.get(member.url):
                tell(problem)
            told[member.url] = problem
        return members

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))
    # Whether a block passes --grep is known only at its end.
    merged = Merged(
        sessions, last=last, live=can_redraw(1) and not (view.as_json or view.text), elsewhere=elsewhere
    )
    for name in plain:
        from wrapper.client.local.plain_follower import PlainFollower

        merged.add(name, PlainFollower(plain_claude(name), settings, last).run)
    running = plain + [where.name for where in sessions() if is_running(where)]
    members = fleet.asked(wanted, briefly=True) if fleet else []
    running += [member.label for member in members]
    unknown = [name for name in wanted if not any(member.answers_to(name) for member in members)]
    if absent := [name for name in unknown if name not in running] or ["a session"] * (not running):
        tell(f"waiting for {', '.join(absent)} to start")
    view.label([*wanted, *running], is_alone=len(wanted) == 1 and not fleet)
    rings = os.isatty(1) and not view.as_json
    preview = Preview(1)
    for name, event, line in merged:
        render = partial(view.render, name, line=line)
        if view.passes(event):
            bell = "\a" if rings and event.time >= began and notice_of(event) else ""
            stream((preview.show(event, render, name) + bell).encode())
        elif not isinstance(event, Live):  # a turn's end clears its words, even where it is not shown
            preview.take(event, render, name)
            stream(preview.around("").encode())
