"""A session's changes as masked text, whether it runs or has ended."""

import os
from pathlib import Path

from wrapper.client.errors import Gone
from wrapper.client.transport.interface import Transport, read_all, request
from wrapper.client.transport.unix import UnixSocket
from wrapper.config.settings import Settings, with_flags
from wrapper.store.folder import SessionDir

PATIENCE_SECONDS = 120  # git can take long in a large repository


def changes_of(where: SessionDir, settings: Settings, *, stat: bool = False) -> str:
    try:
        # Only the session knows the secrets in its own environment.
        return changes_from(UnixSocket(where, PATIENCE_SECONDS), stat=stat)
    except Gone:
        return _from_disk(where, settings, stat=stat)


def changes_from(session: Transport, *, stat: bool = False) -> str:
    return read_all(request(session, "GET", f"/v1/diff?stat={str(stat).lower()}")).decode()


def _from_disk(where: SessionDir, settings: Settings, *, stat: bool) -> str:
    from wrapper.claude.secrets import ClaudeSecrets
    from wrapper.feed.masking import redactor_for
    from wrapper.workspace.changes import changes_since

    folder, recipe = Path(where.working_folder() or where.path / "no folder"), where.read_recipe()
    changes = changes_since(where.read_baseline(), folder, stat=stat)
    remembered = recipe.get("flags", {}) | where.read_guards().get("values", {})
    flags = {name: text for name, text in remembered.items() if name.startswith("secret_")}
    first = Path(recipe.get("origin") or where.read_card().get("folder", folder))
    redactor = redactor_for(with_flags(settings, flags), first, ClaudeSecrets(os.environ))
    redactor.work_in(folder)
    redactor.refresh()
    redactor.inherit(where.read_fingerprints())
    return changes.masked(redactor.mask)
