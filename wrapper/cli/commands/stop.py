"""`ccw stop`."""

import contextlib
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

import click

from wrapper.base.errors import CcwError, SettingError
from wrapper.cli.naming import for_each, name_argument
from wrapper.cli.options import setting_options
from wrapper.cli.output import say
from wrapper.cli.remote import MaybeFleet, remote_instead
from wrapper.client.api import Client
from wrapper.client.errors import Gone
from wrapper.client.local.sessions import choose, holds_name, known_sessions
from wrapper.client.transport.unix import UnixSocket
from wrapper.config.settings import Settings
from wrapper.protocol.bodies import SessionView
from wrapper.store.folder import SessionDir

if TYPE_CHECKING:
    from wrapper.client.fleet.member import Member

POLL_SECONDS = 0.02
STOP_SECONDS = 120  # far past any sensible CCW_SHUTDOWN_SECONDS


@click.command()
@name_argument
@click.option("--all", "every", is_flag=True, help="Every running session.")
@setting_options("state_dir")
@remote_instead
def stop(name: str | None, every: bool, fleet: MaybeFleet, settings: Settings) -> None:
    """Shut a session down, and wait until it has ended."""
    if every and name:
        raise SettingError("give a name or --all, not both")
    if fleet:
        members = fleet.asked() if every else [fleet.only(name)]
        return _stop_together({member.label: partial(_stop_elsewhere, member) for member in members})
    sessions = list(filter(holds_name, known_sessions(settings))) if every else [choose(settings, name)]
    if not sessions:
        return say("no session is running")
    return _stop_together({where.name: partial(_stop, where) for where in sessions})


def _stop_together(stops: dict[str, Callable[[], str]]) -> None:
    with ThreadPoolExecutor(len(stops)) as pool:  # each can take its time
        endings = {name: pool.submit(stop) for name, stop in stops.items()}
        for_each(list(stops), lambda name: say(f"{name}: {endings[name].result()}"))


def _stop_elsewhere(member: "Member") -> str:
    if member.problem:
        raise member.problem
    client = Client(member.transport())
    last_seq = client.call("DELETE", "/v1/session", SessionView).last_seq
    with contextlib.suppress(Gone):  # the stream lasts as long as the session
        deque(client.lines(last_seq), 0)
    return "stopped"


def _stop(where: SessionDir) -> str:
    pid, asked, was_running = where.read_card().get("pid"), False, holds_name(where)
    deadline = time.monotonic() + STOP_SECONDS
    while True:
        with contextlib.suppress(Gone):  # one that is just starting does not listen yet
            if not asked:
                Client(UnixSocket(where)).call("DELETE", "/v1/session", SessionView)
                pid, asked = where.read_card().get("pid"), True
        # Another pid is a new session, which something has started under the same name.
        if not holds_name(where) or (asked and where.read_card().get("pid") != pid):
            if was_running and where.read_card().get("is_backup_behind"):
                raise CcwError(
                    f"{where.name} has stopped, but its backup could not be written; "
                    "start and stop it here again before you go on elsewhere"
                )
            return "stopped" if was_running else "not running"
        if time.monotonic() > deadline:
            raise CcwError(f"{where.name} has not ended after {STOP_SECONDS} s; its process id is {pid}")
        time.sleep(POLL_SECONDS)
