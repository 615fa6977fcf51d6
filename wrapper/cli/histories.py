"""Opens the histories that `log` and `cost` read, on this machine and elsewhere."""

import contextlib
import resource
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

from wrapper.base.errors import CcwError
from wrapper.cli.remote import MaybeFleet
from wrapper.client.local.sessions import choose, known_sessions
from wrapper.config.settings import Settings
from wrapper.store.history import History

if TYPE_CHECKING:
    from wrapper.client.api import Client

T = TypeVar("T")

OPENERS = 2
OPEN_FILES = 4096  # each history holds up to three


@contextlib.contextmanager
def histories(
    settings: Settings, names: Sequence[str], fleet: MaybeFleet, fetch: "Callable[[Client], T]"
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
        from wrapper.client.fleet.remote_history import fetch_from

        members, local = fleet.asked(names), {where.name for where in known}
        here = [name for name in here if name in local]
        for name in set(names) - local:
            if not any(member.answers_to(name) for member in members):
                raise fleet.no_such(name)
        fetched, problems = fetch_from(members + fleet.unknown_among(names), fetch)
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
