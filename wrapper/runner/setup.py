"""Runs the user's set-up command, before claude starts."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from wrapper.base.errors import CcwError
from wrapper.claude.secrets import ClaudeSecrets
from wrapper.config.settings import Settings
from wrapper.feed.masking import redactor_for
from wrapper.terminal.cleanup_guard import Keeper
from wrapper.text.display import one_line
from wrapper.text.escaping import neutralise
from wrapper.workspace.user_command import run_command

SETUP_SECONDS = 1800.0


def set_up(command: str, folder: Path, origin: Path, settings: Settings, tell: Callable[[str], None]) -> None:
    """Raises unless it succeeds. `origin` is the person's own folder, whose secrets it may copy or print."""
    redactor = redactor_for(settings, origin, ClaudeSecrets(os.environ))
    redactor.work_in(folder)

    def mask(text: str) -> str:
        redactor.refresh()  # The command may have written a `.env`.
        return neutralise(redactor.mask(text))

    tell(f"setting up: {one_line(mask(command))}")
    # The keeper ends the command even if this process is killed.
    with contextlib.closing(Keeper()) as keeper:
        outcome = run_command(command, folder, seconds=SETUP_SECONDS, variables=keeper.variables())
    if output := outcome.masked(mask).rstrip():
        tell(f"the set-up printed:\n{output}")
    if not outcome.succeeded:
        raise CcwError(f"the set-up command {outcome.ending}")
