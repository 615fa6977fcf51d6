"""Builds the redactor from the settings, and keeps its slow work off the event loop."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Protocol

import msgspec

from wrapper.config.settings import Settings
from wrapper.redact import Redactor, SecretSources
from wrapper.redact.known.variables import Named
from wrapper.redact.redactor import QUICK_CHARACTERS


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
    texts = _strings_in(value)
    if sum(map(len, texts)) <= QUICK_CHARACTERS:
        return
    import anyio  # `ccw tail` has no event loop, and starts sooner without it.

    # A caller may hold events that it has read and must not lose.
    with anyio.CancelScope(shield=True):
        await anyio.to_thread.run_sync(redactor.search_ahead, texts)


def _strings_in(value: object) -> list[str]:
    strings = []
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            strings.append(item)
        elif isinstance(item, msgspec.Struct):
            waiting += msgspec.structs.astuple(item)
        elif isinstance(item, dict):
            waiting += item.values()
        elif isinstance(item, list | tuple):
            waiting += item
    return strings[::-1]
