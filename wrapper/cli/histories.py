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
from wrapper.store import removed
from wrapper.store.folder import state_root
from wrapper.store.history import History

if TYPE_CHECKING:
    from wrapper.client.api import Client

T = TypeVar("T")

OPENERS = 2
OPEN_FILES = 4096  # each history holds up to three


@contextlib.contextmanager
def histories(
    settings: Settings, names: Sequence[str], fleet: MaybeFleet, fetch: "Callable[[Client], T]"
) -> Iterator[tuple[list[tuple[str, History]], dict[str, T]]]:
    """Of those sessions, or of all: the histories on this machine, and what was fetched from the others.

    A name that was removed and used again has several.
    One that cannot be read keeps no other from it, and fails the command.
    """
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, OPEN_FILES), hard))
    opened: list[tuple[str, History]] = []
    fetched: dict[str, T] = {}
    problems: list[str] = []
    known = known_sessions(settings)
    gone = removed.journals(state_root(settings.state_dir))
    local = {where.name for where in known} | {journal.name for journal in gone}
    here = list(dict.fromkeys(names)) or sorted(local)
    if fleet:
        from wrapper.client.fleet.remote_history import fetch_from

        members = fleet.asked(names)
        here = [name for name in here if name in local]
        for name in set(names) - local:
            if not any(member.answers_to(name) for member in members):
                raise fleet.no_such(name)
        fetched, problems = fetch_from(members + fleet.unknown_among(names), fetch)
    for name in here:
        if name not in local:
            choose(settings, name)  # It says which names there are.
    paths = [(journal.name, journal.path) for journal in gone if journal.has_log]
    paths += [(where.name, where.journal) for where in known]
    # The journal of a killed session takes a while to open, and SQLite lets other threads run meanwhile.
    with ThreadPoolExecutor(OPENERS) as pool:
        opening = [(name, pool.submit(History, path, settings)) for name, path in paths if name in here]
    with contextlib.ExitStack() as stack:
        for name, history in opening:
            try:
                opened.append((name, stack.enter_context(contextlib.closing(history.result()))))
            except CcwError as error:
                problems.append(str(error))
        yield opened, fetched
    if problems:
        raise CcwError("; ".join(problems))
