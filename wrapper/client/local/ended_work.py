"""`work` for a session that has ended, as `GET /v1/session` would give it."""

from typing import Any

import msgspec

from wrapper.config.settings import Settings
from wrapper.store.folder import SessionDir
from wrapper.workspace.readiness import work_of_ended


def work_now(where: SessionDir) -> dict[str, Any] | None:
    work = work_of_ended(where)
    if work and work.conflicts:
        from wrapper.client.local.changes import redactor_of_ended

        mask = redactor_of_ended(where, Settings()).mask
        work = msgspec.structs.replace(work, conflicts=[mask(path) for path in work.conflicts])
    found: dict[str, Any] | None = msgspec.to_builtins(work)
    return found
