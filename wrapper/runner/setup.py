"""Runs the user's set-up command, before claude starts."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from wrapper.base.errors import CcwError
from wrapper.claude.secrets import ClaudeSecrets
from wrapper.config.settings import Settings
from wrapper.feed.masking import redactor_for
from wrapper.feed.output_lines import READ_SECONDS, OutputLines, skip_note
from wrapper.feed.renderer import allows_previews
from wrapper.protocol.events import SetupEnd
from wrapper.redact import Redactor
from wrapper.terminal.cleanup_guard import Keeper
from wrapper.text.display import one_line
from wrapper.text.escaping import neutralise
from wrapper.workspace.user_command import PrintedToPipe, run_command

SETUP_SECONDS = 1800.0
# After a first burst. These lines can end up in a log, unlike those for a reader of the API.
BYTES_PER_SECOND = 2048


def set_up(
    command: str, folder: Path, origin: Path, settings: Settings, tell: Callable[[str], None]
) -> SetupEnd:
    """Raises unless it succeeds. `origin` is the person's own folder, whose secrets it may copy or print."""
    redactor = redactor_for(settings, origin, ClaudeSecrets(os.environ))
    redactor.work_in(folder)

    def mask(text: str) -> str:
        redactor.refresh()  # The command may have written a `.env`.
        return neutralise(redactor.mask(text))

    tell(f"setting up: {one_line(mask(command))}")
    began_at = time.monotonic()
    printed = PrintedToPipe()
    is_live = allows_previews(settings)
    showing = _shown_meanwhile(printed, redactor, command, tell) if is_live else contextlib.nullcontext()
    # The keeper ends the command even if this process is killed.
    with contextlib.closing(Keeper()) as keeper, showing:
        outcome = run_command(
            command, folder, seconds=SETUP_SECONDS, variables=keeper.variables(), printed=printed
        )
    duration_ms = round((time.monotonic() - began_at) * 1000)
    output = outcome.masked(mask).rstrip()
    if output and not is_live:
        tell(f"the set-up printed:\n{output}")
    if not outcome.succeeded:
        raise CcwError(f"the set-up command {outcome.ending}")
    return SetupEnd(duration_ms=duration_ms, text=output if is_live else "")


@contextlib.contextmanager
def _shown_meanwhile(
    printed: PrintedToPipe, redactor: Redactor, command: str, tell: Callable[[str], None]
) -> Iterator[None]:
    has_ended = threading.Event()

    def show() -> None:
        output = OutputLines(printed, redactor, command, BYTES_PER_SECOND)
        unfinished = ""
        is_last = False
        while not is_last:
            is_last = has_ended.wait(READ_SECONDS)
            piece = output.take(time.monotonic(), is_last=is_last)
            if not piece:
                continue
            redactor.refresh()
            lines = output.mask(piece)
            # A log cannot be redrawn, so a line that has not changed as it ended is not told again.
            text = skip_note(lines.skipped_bytes) + lines.text.removeprefix(unfinished)
            unfinished = lines.text.split("\n")[-2] + "\n" if lines.is_unfinished else ""
            for line in neutralise(text).split("\n")[:-1]:
                tell(f"| {line}")

    thread = threading.Thread(target=show)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()
