"""Reads `--from OTHER[@TURN]`."""

import contextlib
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from wrapper.base.errors import CcwError, SettingError
from wrapper.cli.output import tell
from wrapper.client.local.plain_claudes import PREFIX, plain_claude
from wrapper.client.local.sessions import choose, holds_name
from wrapper.config.settings import Settings
from wrapper.runner import fork_sources
from wrapper.runner.forking import Fork
from wrapper.store.folder import SessionDir
from wrapper.workspace.snapshots.store import Store


@contextlib.contextmanager
def fork_of(text: str, where: SessionDir, here: Path | None, settings: Settings) -> Iterator[Fork]:
    with tempfile.TemporaryDirectory(prefix="ccw-") as scratch:
        store = Store(Path(scratch))
        try:
            fork = Fork(_source_of(text, store, where, here, settings), store, where, tell)
        except CcwError as error:
            raise type(error)(f"cannot start from {text}: {error}") from None
        yield fork


def _source_of(
    text: str, store: Store, where: SessionDir, here: Path | None, settings: Settings
) -> fork_sources.Source:
    name, at, turn = text.partition("@")
    if not name or (at and not turn):
        raise SettingError("give NAME, NAME@TURN or claude:PID")
    turn = turn or "last"
    if not name.startswith(PREFIX):
        other = choose(settings, name)
        return fork_sources.of_session(other, turn, store, here, partial(holds_name, other))
    if turn != "last":
        raise SettingError("ccw has no snapshots of a plain claude's earlier turns")
    return fork_sources.of_plain_claude(plain_claude(name), store, where.path.parent)
