"""Builds the redactor from the settings."""

import os
from collections.abc import Sequence
from pathlib import Path

from wrapper.config.settings import Settings
from wrapper.redact import Redactor, SecretSources

Variables = Sequence[tuple[str, str]]


def redactor_for(settings: Settings, folder: Path, more_variables: Variables = ()) -> Redactor:
    sources = SecretSources(
        dict(os.environ),
        names=settings.secret_names,
        files=settings.secret_files,
        folder=folder,
        extra=settings.own_secrets(),
        more_variables=more_variables,
    )
    return Redactor(sources)
