"""Builds the redactor from the settings."""

import os
from pathlib import Path

from wrapper.config import Settings
from wrapper.redact import Redactor, SecretSources


def redactor_for(settings: Settings, folder: Path) -> Redactor:
    sources = SecretSources(
        dict(os.environ),
        names=settings.secret_names,
        files=settings.secret_files,
        folder=folder,
        extra=settings.own_secrets(),
    )
    return Redactor(sources)
