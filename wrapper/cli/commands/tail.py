"""`ccw tail`: the event stream of one transcript file."""

import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from wrapper.base.errors import SettingError
from wrapper.claude.secrets import ClaudeSecrets
from wrapper.cli.options import OUTPUT_SETTINGS, setting_options
from wrapper.cli.output import stream, tell
from wrapper.cli.saved_events import STDIN, check_file, event_batches
from wrapper.cli.terminal import need_folder
from wrapper.config.settings import Settings
from wrapper.feed.formats import stdout_format
from wrapper.protocol.events import Event

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
# After a stop signal, a reader that has stalled gets this long to take the last events.
STOP_SECONDS = 1.0


@click.command(short_help="Print the events of a saved transcript.")
@click.argument("path")
@click.option("-f", "--follow", is_flag=True, help="Keep printing as the file grows, until interrupted.")
@setting_options(*OUTPUT_SETTINGS)
def tail(path: str, follow: bool, settings: Settings) -> None:
    """Print the events of the transcript at PATH, with secrets masked. `-` reads stdin."""
    if follow:
        for number in (*STOP_SIGNALS, signal.SIGALRM):
            signal.signal(number, lambda *_: os._exit(0))
    is_pipe = path == STDIN or (os.path.lexists(path) and not os.path.isfile(path))
    try:
        printer = _EventPrinter(settings)
        if follow and not is_pipe:
            _follow(path, printer, debug=settings.keeps_debug)
            return
        for events in event_batches(path, debug=settings.keeps_debug):
            # A saved file cannot hold a secret that is newer than this command, but a pipe can.
            printer.print(events, refresh_secrets=is_pipe)
    except OSError as error:
        raise SettingError(f"cannot read {path!r}: {error.strerror}") from None


class _EventPrinter:
    def __init__(self, settings: Settings) -> None:
        from wrapper.feed.renderer import Renderer  # `ccw --help` imports every command, and masks nothing.

        self._renderer = Renderer(settings, need_folder(), ClaudeSecrets(os.environ))
        self._renderer.refresh_secrets()
        self._format = stdout_format(settings)

    def print(self, events: Sequence[Event], *, refresh_secrets: bool = True) -> None:
        if events:
            stream(self._format(self._renderer.render(events, refresh=refresh_secrets)))


def _follow(path: str, printer: _EventPrinter, *, debug: bool) -> None:
    # Only this mode needs an event loop, which is slow to import.
    import asyncio

    import anyio
    import structlog

    from wrapper.transcript.follow.tailer import Tailer

    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
    if os.path.lexists(path):
        check_file(path)
    else:
        tell(f"{path!r} does not exist yet: waiting for it")

    async def until_stopped() -> None:
        tailer = Tailer(deliver=lambda batch: printer.print(batch.events), subagents=False, debug=debug)
        loop = asyncio.get_running_loop()
        running = anyio.CancelScope()

        # A blocked stdout stalls the loop, so this is no handler of the loop's. The alarm ends that wait.
        def stop(*_: object) -> None:
            signal.setitimer(signal.ITIMER_REAL, STOP_SECONDS)
            loop.call_soon_threadsafe(running.cancel)

        for number in STOP_SIGNALS:
            signal.signal(number, stop)
        tailer.follow(Path(path))
        with running:
            await tailer.run()
        await tailer.drain()
        # Python drops its handlers as it exits, and a late signal would then be fatal.
        for number in (*STOP_SIGNALS, signal.SIGALRM):
            signal.signal(number, signal.SIG_IGN)

    anyio.run(until_stopped)
