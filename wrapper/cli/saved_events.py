"""The events of a transcript file or a pipe that `ccw tail` reads once, to its end."""

import os
from collections.abc import Iterable, Iterator

from wrapper.base.errors import SettingError
from wrapper.protocol.events import StreamEvent
from wrapper.rationale.formats import other_agent
from wrapper.transcript.follow.side_files import SideFiles
from wrapper.transcript.follow.stream import read_runs
from wrapper.transcript.parse.lines import READ_BYTES, Run, lines_of
from wrapper.transcript.parse.memory import ParserMemory
from wrapper.transcript.parse.parser import Parser, agent_of
from wrapper.transcript.records.salvage import salvage

STDIN = "-"


def event_batches(path: str, *, debug: bool) -> Iterator[list[StreamEvent]]:
    """A batch can be empty. Raises SettingError for another agent's transcript."""
    parser = Parser(ParserMemory(), agent_id=agent_of(path), debug=debug)
    side_files = None if path == STDIN else SideFiles(os.path.realpath(path))
    is_claudes = False
    with open(0 if path == STDIN else path, "rb", buffering=0) as file:
        for runs, is_quiet in read_runs(file.fileno()):
            events = parser.parse(runs, release=is_quiet)
            if not is_claudes:
                # Only claude's records name their session, which settles it without a second look.
                is_claudes = any(event.session_id for event in events) or _check_format(runs)
            if side_files:
                yield from side_files.filled(events)
            else:
                yield events
    yield parser.parse([], finish=True)


def check_file(path: str) -> None:
    """Raises SettingError for another agent's transcript."""
    with open(path, "rb", buffering=0) as file:
        for runs, _ in read_runs(file.fileno()):
            if _check_format(runs):
                return


def _check_format(runs: Iterable[Run]) -> bool:
    """Judges by the first record. Returns False while there is none."""
    for line in lines_of(runs):
        if not isinstance(line, bytes) or len(line) >= READ_BYTES:
            continue  # A huge line is not worth decoding a second time.
        for record in salvage(line):
            if not isinstance(record, dict):
                continue
            agent = other_agent(record)
            if agent:
                raise SettingError(f"this is a {agent} transcript, which only `ccw export` reads")
            return True
    return False
