"""Builds the redactor from the settings, and keeps its slow work off the event loop."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain
from pathlib import Path
from typing import Protocol, TypeVar

import msgspec

from wrapper.config.settings import Settings
from wrapper.redact import Redactor, SecretSources
from wrapper.redact.known.variables import Named
from wrapper.redact.redactor import COST_OF_A_STRING, MIN_SEARCHED_AHEAD, QUICK_CHARACTERS

_END = object()

T = TypeVar("T")


class AgentSecrets(Protocol):
    """What only the agent's own package knows: its variables, and the files that it keeps secrets in."""

    def variables(self) -> Sequence[Named]: ...

    def files(self, folder: Path) -> Iterable[tuple[Path, Callable[[str], Iterable[Named]]]]: ...


def redactor_for(settings: Settings, folder: Path, agent: AgentSecrets | None = None) -> Redactor:
    tls_key = (settings.tls_key_file,) if settings.tls_key_file else ()
    sources = SecretSources(
        dict(os.environ),
        names=settings.secret_names,
        files=(*settings.secret_files, *tls_key),
        folder=folder,
        extra=settings.own_secrets(),
        more_variables=agent.variables() if agent else (),
        agent_files=agent.files if agent else lambda _: (),
    )
    return Redactor(sources)


async def search_ahead(redactor: Redactor, value: object) -> None:
    """Await this before masking a value that may be large. It returns at once if the value is small."""
    if _is_quick(_parts_of(value)):
        return
    import anyio  # `ccw tail` has no event loop, and starts sooner without it.

    # A caller may hold events that it has read and must not lose.
    with anyio.CancelScope(shield=True):
        await anyio.to_thread.run_sync(_work_ahead, redactor, value)


async def off_loop_if_large(value: object, search: Callable[[], T]) -> T:
    """For a search of the value that is no masking."""
    from wrapper.base.threads import off_loop

    return search() if _is_quick(_parts_of(value)) else await off_loop(search)


def _work_ahead(redactor: Redactor, value: object) -> None:
    redactor.search_ahead([part for part in _parts_of(value) if isinstance(part, str)])
    redactor.mask_ahead([record for record in _records_in(value) if _is_crowded(record)])


def _is_quick(parts: Iterable[object]) -> bool:
    """It reads no more of them than it must."""
    costs = (COST_OF_A_STRING + (len(part) if isinstance(part, str) else 0) for part in parts)
    return all(total <= QUICK_CHARACTERS for total in accumulate(costs))


def _is_crowded(record: object) -> bool:
    """Whether it is slow to mask even after its long strings have been searched."""
    parts = _parts_of(record)
    return not _is_quick(x for x in parts if not isinstance(x, str) or len(x) < MIN_SEARCHED_AHEAD)


def _records_in(value: object) -> Iterator[object]:
    """What may be a field of a rendered line: the outermost maps, and the lists in a struct."""
    if isinstance(value, dict):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _records_in(item)
    elif isinstance(value, msgspec.Struct):
        yield from (field for field in msgspec.structs.astuple(value) if isinstance(field, dict | list))


def _parts_of(value: object) -> Iterator[object]:
    """The value and all that is in it, in order, however deeply it is nested."""
    unread: list[Iterator[object]] = [iter([value])]
    while unread:
        part = next(unread[-1], _END)
        if part is _END:
            unread.pop()
            continue
        yield part
        if isinstance(part, msgspec.Struct):
            unread.append(iter(msgspec.structs.astuple(part)))
        elif isinstance(part, dict):
            unread.append(chain.from_iterable(part.items()))
        elif isinstance(part, list | tuple):
            unread.append(iter(part))
