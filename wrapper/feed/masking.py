"""Builds the redactor from the settings."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Protocol

from wrapper.config.settings import Settings
from wrapper.redact import Redactor, SecretSources
from wrapper.redact.known.variables import Named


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
