"""The part of a start that takes over the session's backup. It comes before claude is launched."""

import contextlib
import importlib.util
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from wrapper.base.errors import SettingError
from wrapper.claude import arguments as args
from wrapper.claude.settings import ClaudeSettings, given_settings
from wrapper.config.remembered import Guards
from wrapper.config.settings import MIN_BACKUP_KEY_CHARACTERS, Settings
from wrapper.store.folder import SessionDir

if TYPE_CHECKING:
    from wrapper.backup.archive import SavedStart
    from wrapper.backup.takeover import Backup


def need_backup_extra() -> None:
    if not (importlib.util.find_spec("obstore") and importlib.util.find_spec("zstandard")):
        raise SettingError("CCW_BACKUP_URL needs ccw's `backup` extra: install ccw as '.[backup]'")


def _need_key_and_extra(settings: Settings) -> None:
    if len(settings.backup_key) < MIN_BACKUP_KEY_CHARACTERS:
        raise SettingError(
            f"CCW_BACKUP_URL needs CCW_BACKUP_KEY, a random secret of {MIN_BACKUP_KEY_CHARACTERS} characters "
            "or more, such as `openssl rand -hex 32` prints"
        )
    need_backup_extra()


def saved_start(settings: Settings, where: SessionDir) -> "SavedStart | None":
    """None if the name has no backup.

    A process of its own asks. The store's library starts threads, which the session's fork would lack.
    """
    _need_key_and_extra(settings)
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    from wrapper.backup.takeover import read_saved_start

    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as asker:
        return asker.submit(read_saved_start, settings, where.name).result()


def take_over_backup(
    settings: Settings, where: SessionDir, folder: Path, claude_arguments: Sequence[str]
) -> "Backup":
    _need_key_and_extra(settings)
    from wrapper.backup.takeover import Backup

    args.check(claude_arguments)
    given, _ = args.take(claude_arguments, ["--settings"])
    is_new = [path.name for path in where.path.iterdir()] == ["lock"]
    with contextlib.ExitStack() as undo:
        if is_new:  # A start that is refused must not leave a session to be listed.
            undo.callback(shutil.rmtree, where.path, ignore_errors=True)
        backup = Backup(settings, where)
        undo.callback(backup.close)
        backup.take_over(folder, ClaudeSettings(os.environ, folder, given_settings(given)).home)
        undo.pop_all()
    return backup


def with_restored_guards(guards: Guards, backup: "Backup") -> Guards:
    """A cap or the shield moves with its session, unless this start has its own word on it."""
    # An empty value says only that this machine had none to offer.
    own = {
        name: value for name, value in guards.values.items() if value or name not in backup.restored_guards
    }
    return Guards(backup.restored_guards | own, guards.overruled)


def has_begun_task(where: SessionDir, prompt: str) -> bool:
    from wrapper.backup.task import turns_before_task

    return turns_before_task(where, prompt) is not None
