"""What `log` and `cost` share: the options for a period, and the sessions' histories."""

import contextlib
import resource
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

import click

from wrapper.base.clock import timestamp
from wrapper.base.errors import CcwError, SettingError
from wrapper.client.sessions import choose, known_sessions
from wrapper.config.settings import Settings
from wrapper.store.history import History
from wrapper.text.when import read_when

if TYPE_CHECKING:
    from wrapper.client.api import Client
    from wrapper.client.fleet import Fleet

T = TypeVar("T")

EXAMPLES = "2h, 3 days ago, yesterday, tuesday, 14:30 or 2027-01-05"
OPENERS = 2
OPEN_FILES = 4096  # each history holds up to three


def period_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Passes `since` and `until` as text that compares with any timestamp, also when they are not given."""

    def read(_: click.Context, option: click.Parameter, text: str | None) -> str:
        if text is None:
            return "~" if option.name == "until" else ""
        try:
            return timestamp(read_when(text, datetime.now(), end=option.name == "until").timestamp())
        except (ValueError, OverflowError):
            raise SettingError(f"--{option.name}: {text!r} is not a time such as {EXAMPLES}") from None

    until = click.option(
        "--until", metavar="WHEN", callback=read, help="Up to then. A day is included whole."
    )
    return click.option("--since", metavar="WHEN", callback=read, help=f"Such as {EXAMPLES}.")(until(command))


@contextlib.contextmanager
def histories(
    settings: Settings, names: Sequence[str], fleet: "Fleet | None", fetch: "Callable[[Client], T]"
) -> Iterator[tuple[dict[str, History], dict[str, T]]]:
    """Of those sessions, or of all: the histories on this machine, and what was fetched from the others.

    One that cannot be read keeps no other from it, and fails the command.
    """
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, OPEN_FILES), hard))
    opened: dict[str, History] = {}
    fetched: dict[str, T] = {}
    problems: list[str] = []
    known, here = known_sessions(settings), list(dict.fromkeys(names))
    if fleet:
        from wrapper.client.gathered import gathered

        members, local = fleet.settled(names), {where.name for where in known}
        here = [name for name in here if name in local]
        for name in set(names) - local:
            if not any(member.answers_to(name) for member in members):
                raise fleet.no_such(name)
        fetched, problems = gathered(members + fleet.unknown_among(names), fetch)
    # The journal of a killed session takes a while to open, and SQLite lets other threads run meanwhile.
    with ThreadPoolExecutor(OPENERS) as pool:
        chosen = [choose(settings, name) for name in here] if names else known
        opening = {where.name: pool.submit(History, where.journal, settings) for where in chosen}
    with contextlib.ExitStack() as stack:
        for name, history in opening.items():
            try:
                opened[name] = stack.enter_context(contextlib.closing(history.result()))
            except CcwError as error:
                problems.append(str(error))
        yield opened, fetched
    if problems:
        raise CcwError("; ".join(problems))
