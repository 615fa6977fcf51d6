"""`ccw tail`: the event stream of one transcript file."""

import os
import signal
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wrapper.base.errors import SettingError
from wrapper.cli.options import OUTPUT_SETTINGS, setting_options
from wrapper.cli.output import stream
from wrapper.cli.terminal import need_folder
from wrapper.config.settings import Settings
from wrapper.feed.formats import stdout_format
from wrapper.protocol.events import StreamEvent
from wrapper.rationale.formats import other_agent
from wrapper.transcript.lines import READ_BYTES
from wrapper.transcript.memory import Memory
from wrapper.transcript.parser import Parser, agent_of
from wrapper.transcript.salvage import salvage
from wrapper.transcript.side_files import SideFiles
from wrapper.transcript.stream import LARGE_BYTES, read_lines

if TYPE_CHECKING:
    from wrapper.feed.renderer import Renderer

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
STOP_SECONDS = 1.0

Show = Callable[[list[StreamEvent]], None]


@click.command(short_help="Print the events of a saved transcript.")
@click.argument("path")
@click.option("-f", "--follow", is_flag=True, help="Keep printing as the file grows, until interrupted.")
@setting_options(*OUTPUT_SETTINGS)
def tail(path: str, follow: bool, settings: Settings) -> None:
    """Print the events of the transcript at PATH, with secrets masked. `-` reads stdin."""
    if follow:
        for number in (*STOP_SIGNALS, signal.SIGALRM):
            signal.signal(number, lambda *_: os._exit(0))
    is_file = path != "-" and os.path.isfile(path)
    try:
        if follow and path != "-" and not os.path.lexists(path):
            show = _printer(settings, is_live=True)
            click.echo(f"ccw: {path!r} does not exist yet: waiting for it", err=True)
            return _follow(Path(path), show)
        with open(0 if path == "-" else path, "rb", buffering=0) as file:
            fd = file.fileno()
            # The rationale policy judges events by their masked text, so it cannot run ahead of the masking.
            is_shared = os.fstat(fd).st_size > LARGE_BYTES and settings.stream_policy == "full"
            if not (is_file and (follow or is_shared)):
                return _read(fd, path, settings, _printer(settings, is_live=not is_file))
            any(_check_format(framed) for framed, _ in read_lines(fd))
            if not follow:
                return _read_large(fd, path, settings)
        return _follow(Path(path), _printer(settings, is_live=True))
    except OSError as error:
        raise SettingError(f"cannot read {path!r}: {error.strerror}") from None


def _renderer(settings: Settings) -> "Renderer":
    # Imported late, so that the runners of a large file are at work meanwhile.
    from wrapper.claude.secrets import ClaudeSecrets
    from wrapper.feed.renderer import Renderer

    renderer = Renderer(settings, need_folder(), ClaudeSecrets(os.environ))
    renderer.redactor.refresh()
    return renderer


def _printer(settings: Settings, *, is_live: bool) -> Show:
    """A saved file is older than any change that is still to come to the secrets."""
    renderer, formatted = _renderer(settings), stdout_format(settings)

    def show(events: list[StreamEvent]) -> None:
        if events:
            stream(formatted(renderer.render(events, refresh=is_live)))

    return show


def _read(fd: int, path: str, settings: Settings, show: Show) -> None:
    parser = Parser(Memory(), agent_id=agent_of(path), debug=settings.log_level == "debug")
    side_files, is_checked = None if path == "-" else SideFiles(os.path.realpath(path)), False
    for framed, quiet in read_lines(fd):
        is_checked = is_checked or _check_format(framed)
        events = parser.parse(framed, release=quiet)
        for run in side_files.filled(events) if side_files else [events]:
            show(run)
    show(parser.parse([], finish=True))


def _read_large(fd: int, path: str, settings: Settings) -> None:
    from wrapper.cli.tail_large import shared_drafts

    with shared_drafts(fd, path, settings) as drafts:
        renderer, formatted = _renderer(settings), stdout_format(settings)
        for drafted in drafts:
            stream(formatted(renderer.finish(drafted)))


def _check_format(lines: Iterable[bytes | int]) -> bool:
    """Refuses another agent's transcript. Returns False while there is no record to judge by."""
    for line in lines:
        for record in salvage(line) if isinstance(line, bytes) and len(line) < READ_BYTES else ():
            if isinstance(record, dict):
                if agent := other_agent(record):
                    raise SettingError(f"this is a {agent} transcript, which only `ccw export` reads")
                return True
    return False


def _follow(path: Path, show: Show) -> None:
    import asyncio

    import anyio
    import anyio.lowlevel
    import structlog

    from wrapper.transcript.tailer import Tailer

    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))

    async def until_stopped() -> None:
        tailer = Tailer(
            deliver=lambda batch: show(batch.events),
            room=anyio.lowlevel.checkpoint_if_cancelled,
            turn_of=lambda *_: "",
            subagents=False,
        )
        loop, running = asyncio.get_running_loop(), anyio.CancelScope()

        # Not a handler on the loop, which a blocked stdout stalls. The alarm ends that wait too.
        def stop(*_: object) -> None:
            signal.setitimer(signal.ITIMER_REAL, STOP_SECONDS)
            loop.call_soon_threadsafe(running.cancel)

        for number in STOP_SIGNALS:
            signal.signal(number, stop)
        tailer.follow(path)
        with running:
            await tailer.run()
        await tailer.drain()
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)

    anyio.run(until_stopped)
