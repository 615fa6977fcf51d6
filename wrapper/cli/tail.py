"""`ccw tail`: the event stream of one transcript file."""

import os
import signal
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wrapper.base.errors import SettingError
from wrapper.base.forks import ahead
from wrapper.cli.options import OUTPUT_SETTINGS, setting_options
from wrapper.cli.output import stream
from wrapper.cli.terminal import need_folder
from wrapper.config.settings import Settings
from wrapper.feed.drafts import Numbering, draft
from wrapper.feed.formats import stdout_format
from wrapper.protocol.events import StreamEvent
from wrapper.transcript.lines import READ_BYTES, Run, lines_of
from wrapper.transcript.stream import read_runs

if TYPE_CHECKING:
    from wrapper.feed.renderer import Renderer

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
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
    try:
        if follow and path != "-" and not os.path.lexists(path):
            renderer = _renderer(settings)
            click.echo(f"ccw: {path!r} does not exist yet: waiting for it", err=True)
            return _follow(Path(path), renderer, settings)
        with open(0 if path == "-" else path, "rb", buffering=0) as file:
            is_file = path != "-" and os.path.isfile(path)
            if not (is_file and follow):
                return _read(file.fileno(), path, settings, is_live=not is_file)
            any(_check_format(framed) for framed, _ in read_runs(file.fileno()))
        return _follow(Path(path), _renderer(settings), settings)
    except OSError as error:
        raise SettingError(f"cannot read {path!r}: {error.strerror}") from None


def _renderer(settings: Settings) -> "Renderer":
    # Imported late, so that the process that parses is at work meanwhile.
    from wrapper.claude.secrets import ClaudeSecrets
    from wrapper.feed.renderer import Renderer

    renderer = Renderer(settings, need_folder(), ClaudeSecrets(os.environ))
    renderer.redactor.refresh()
    return renderer


def _read(fd: int, path: str, settings: Settings, *, is_live: bool) -> None:
    """A saved file is older than any change that is still to come to the secrets."""
    numbering = Numbering(settings)
    batches = filter(None, _events(fd, path, debug=numbering.keeps_debug))
    if settings.stream_policy == "rationale":  # It judges masked text, so it cannot run ahead of the masking.
        renderer, formatted = _renderer(settings), stdout_format(settings)
        for events in batches:
            stream(formatted(renderer.render(events, refresh=is_live)))
        return
    with ahead(draft(numbering.numbered(events)) for events in batches) as drafts:
        renderer, formatted = _renderer(settings), stdout_format(settings)
        for drafted in drafts:
            if is_live:
                renderer.redactor.refresh()
            stream(formatted(renderer.finish(drafted)))


def _events(fd: int, path: str, *, debug: bool) -> Iterator[list[StreamEvent]]:
    # Imported late, so that the process that masks is at work meanwhile.
    from wrapper.transcript.memory import Memory
    from wrapper.transcript.parser import Parser, agent_of
    from wrapper.transcript.side_files import SideFiles

    parser = Parser(Memory(), agent_id=agent_of(path), debug=debug)
    side_files, is_checked = None if path == "-" else SideFiles(os.path.realpath(path)), False
    for framed, quiet in read_runs(fd):
        events = parser.parse(framed, release=quiet)
        # Only claude's records name their session.
        is_checked = is_checked or any(event.session_id for event in events) or _check_format(framed)
        yield from side_files.filled(events) if side_files else [events]
    yield parser.parse([], finish=True)


def _check_format(runs: Iterable[Run]) -> bool:
    """Refuses another agent's transcript. Returns False while there is no record to judge by."""
    from wrapper.rationale.formats import other_agent
    from wrapper.transcript.salvage import salvage

    for line in (line for run in runs for line in lines_of([run])):
        for record in salvage(line) if isinstance(line, bytes) and len(line) < READ_BYTES else ():
            if isinstance(record, dict):
                if agent := other_agent(record):
                    raise SettingError(f"this is a {agent} transcript, which only `ccw export` reads")
                return True
    return False


def _follow(path: Path, renderer: "Renderer", settings: Settings) -> None:
    import asyncio

    import anyio
    import structlog

    from wrapper.transcript.tailer import Batch, Tailer

    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))

    formatted = stdout_format(settings)

    def show(batch: Batch) -> None:
        if batch.events:
            stream(formatted(renderer.render(batch.events)))

    async def until_stopped() -> None:
        tailer = Tailer(deliver=show, subagents=False, debug=renderer.keeps_debug)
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
