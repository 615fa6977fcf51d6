"""A session's changes, as a masked diff or an exact patch, whether it runs or has ended."""

import dataclasses
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from wrapper.base.errors import CcwError
from wrapper.base.users import user
from wrapper.client.api import Client
from wrapper.client.errors import Gone
from wrapper.client.transport.interface import Transport
from wrapper.client.transport.unix import UnixSocket
from wrapper.config.settings import Settings, with_flags
from wrapper.protocol.changes import DiffQuery, PatchQuery
from wrapper.store.folder import SessionDir

if TYPE_CHECKING:  # a running session does this work itself, and then the command need not import it
    from wrapper.redact import Redactor
    from wrapper.workspace.snapshots.store import Store
    from wrapper.workspace.spans import TurnSpan

T = TypeVar("T")

PATIENCE_SECONDS = 120  # git can take long in a large repository
_WHOLE_DIFF = DiffQuery()


def changes_of(where: SessionDir, settings: Settings, query: DiffQuery = _WHOLE_DIFF) -> str:
    try:
        # Only the session knows the secrets in its own environment.
        return changes_from(UnixSocket(where, PATIENCE_SECONDS), query)
    except Gone:
        from wrapper.workspace.review import rendered_diff

        return _from_disk(where, settings, query.turn, partial(rendered_diff, query=query)).decode()


def changes_from(session: Transport, query: DiffQuery = _WHOLE_DIFF) -> str:
    return Client(session).diff(query)


def patch_of(where: SessionDir, settings: Settings, query: PatchQuery) -> bytes:
    try:
        return patch_from(UnixSocket(where, PATIENCE_SECONDS), query)
    except Gone:
        from wrapper.feed.afterwards import add_to_ended_log
        from wrapper.workspace import patches

        reader = partial(patches.patch_of, allow_secrets=query.allow_secrets)
        patch = _from_disk(where, settings, query.turn, reader)
        if patch.secrets:
            add_to_ended_log(where, settings, patches.note_of_release(patch, user(os.getuid())))
        return patch.content


def patch_from(session: Transport, query: PatchQuery) -> bytes:
    return Client(session).patch(query)


def has_beginning(where: SessionDir) -> bool:
    """0.1.0 kept nothing of the files that a session began with."""
    return where.snapshots.exists() or where.read_baseline() is not None


def _from_disk(
    where: SessionDir, settings: Settings, turn: str, reader: Callable[["Store", "TurnSpan", "Redactor"], T]
) -> T:
    from wrapper.workspace.snapshots.album import reading
    from wrapper.workspace.spans import span_of

    redactor = _redactor_of(where, settings)
    try:
        with reading(where) as album:
            return reader(album.store, span_of(album, _folder_of(where), turn), redactor)
    except OSError as error:
        raise CcwError(f"cannot use {error.filename}: {error.strerror}") from None


def _redactor_of(where: SessionDir, settings: Settings) -> "Redactor":
    from wrapper.claude.secrets import ClaudeSecrets
    from wrapper.feed.masking import redactor_for

    folder = _folder_of(where)
    recipe = where.read_recipe()
    remembered = recipe.get("flags", {}) | where.read_guards().get("values", {})
    flags = {name: text for name, text in remembered.items() if name.startswith("secret_")}
    first = Path(recipe.get("origin") or where.read_card().get("folder", folder))
    own = with_flags(Settings(), flags)
    # What the session masked is added to what the caller names now, and neither replaces the other.
    both = dataclasses.replace(
        settings,
        secret_names=settings.secret_names + own.secret_names,
        secret_files=settings.secret_files + own.secret_files,
    )
    redactor = redactor_for(both, first, ClaudeSecrets(os.environ))
    redactor.work_in(folder)
    redactor.refresh()
    redactor.inherit(where.read_fingerprints())
    return redactor


def _folder_of(where: SessionDir) -> Path:
    return Path(where.working_folder() or where.path / "no folder")
