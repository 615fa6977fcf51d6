"""`work` for a session that has ended, as `GET /v1/session` would give it."""

import os
from typing import Any

import msgspec

from wrapper.store.folder import SessionDir
from wrapper.workspace.readiness import work_of_ended


def work_now(where: SessionDir) -> dict[str, Any] | None:
    work = work_of_ended(where)
    if work and work.conflicts:
        work = msgspec.structs.replace(work, conflicts=_masked(work.conflicts, where))
    found: dict[str, Any] | None = msgspec.to_builtins(work)
    return found


def _masked(paths: list[str], where: SessionDir) -> list[str]:
    """No file is searched for secrets, since that takes seconds in a large repository."""
    from wrapper.redact import Redactor, SecretSources

    redactor = Redactor(SecretSources(dict(os.environ)))
    redactor.inherit(where.read_fingerprints())
    return [redactor.mask(path) for path in paths]
