"""`ccw tail`: the event stream of one transcript file."""

import os
import signal
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wrapper.base.errors import SettingError
from wrapper.base.forks import Parts, Standby
from wrapper.cli.options import OUTPUT_SETTINGS, setting_options
from wrapper.cli.output import stream, tell
from wrapper.cli.terminal import need_folder
from wrapper.config.settings import Settings

if TYPE_CHECKING:
    from wrapper.feed.renderer import Renderer

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
STOP_SECONDS = 1.0


@click.command(short_help="Print the events of a saved transcript.")
@click.argument("path")
@click.option("-f", "--follow", is_flag=True, help="Keep printing as the file grows, until interrupted.")
@setting_options(*OUTPUT_SETTINGS)
@click.pass_obj
def tail(parsing: Standby, path: str, follow: bool, settings: Settings) -> None:
    """Print the events of the transcript at PATH, with secrets masked. `-` reads stdin."""
    if follow:
        for number in (*STOP_SIGNALS, signal.SIGALRM):
            signal.signal(number, lambda *_: os._exit(0))
    is_stream = path == "-" or (os.path.lexists(path) and not os.path.isfile(path))
    try:
        if follow and not is_stream:
            parsing.end()
            _follow(path, settings)
        elif settings.stream_policy == "rationale":  # It judges masked text, so it cannot run ahead of that.
            parsing.end()
            _print_prose(path, settings, is_stream=is_stream)
        else:
            _print(parsing.run(path, settings.keeps_debug), settings, is_stream=is_stream)
    except OSError as error:
        raise SettingError(f"cannot read {path!r}: {error.strerror}") from None


def _renderer(settings: Settings) -> tuple["Renderer", Callable[[bytes], None]]:
    """And how to print its lines. All this is imported late, so that the parser is at work meanwhile."""
    from wrapper.claude.secrets import ClaudeSecrets
    from wrapper.feed.formats import stdout_format
    from wrapper.feed.renderer import Renderer

    renderer = Renderer(settings, need_folder(), ClaudeSecrets(os.environ))
    renderer.redactor.refresh()
    formatted = stdout_format(settings)
    return renderer, lambda lines: stream(formatted(lines))


def _print(drafts: Iterable[Parts], settings: Settings, *, is_stream: bool) -> None:
    renderer, show = _renderer(settings)
    for drafted in drafts:
        if is_stream:  # A saved file is older than any change that is still to come to the secrets.
            renderer.redactor.refresh()
        show(renderer.finish(drafted))


def _print_prose(path: str, settings: Settings, *, is_stream: bool) -> None:
    from wrapper.cli.tail_parsing import batches

    renderer, show = _renderer(settings)
    for events in filter(None, batches(path, debug=settings.keeps_debug)):
        show(renderer.render(events, refresh=is_stream))


def _follow(path: str, settings: Settings) -> None:
    import asyncio

    import anyio
    import structlog

    from wrapper.cli.tail_parsing import check_file
    from wrapper.transcript.follow.tailer import Batch, Tailer

    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))

    renderer, show = _renderer(settings)
    if os.path.lexists(path):
        check_file(path)
    else:
        tell(f"{path!r} does not exist yet: waiting for it")

    def deliver(batch: Batch) -> None:
        if batch.events:
            show(renderer.render(batch.events))

    async def until_stopped() -> None:
        tailer = Tailer(deliver=deliver, subagents=False, debug=settings.keeps_debug)
        loop, running = asyncio.get_running_loop(), anyio.CancelScope()

        # Not a handler on the loop, which a blocked stdout stalls. The alarm ends that wait too.
        def stop(*_: object) -> None:
            signal.setitimer(signal.ITIMER_REAL, STOP_SECONDS)
            loop.call_soon_threadsafe(running.cancel)

        for number in STOP_SIGNALS:
            signal.signal(number, stop)
        tailer.follow(Path(path))
        with running:
            await tailer.run()
        await tailer.drain()
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)

    anyio.run(until_stopped)
