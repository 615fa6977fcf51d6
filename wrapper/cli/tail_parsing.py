"""The half of `ccw tail` that reads and parses, which runs in a process of its own where it can."""

import os
from collections.abc import Iterable, Iterator

from wrapper.base.errors import SettingError
from wrapper.feed.drafts import Draft, Numbering, draft
from wrapper.protocol.events import StreamEvent
from wrapper.transcript.follow.side_files import SideFiles
from wrapper.transcript.follow.stream import read_runs
from wrapper.transcript.parse.lines import READ_BYTES, Run, lines_of
from wrapper.transcript.parse.memory import Memory
from wrapper.transcript.parse.parser import Parser, agent_of


def work(path: str, debug: bool) -> Iterator[Draft]:
    numbering = Numbering(keeps_debug=debug)
    return (draft(numbering.numbered(events)) for events in batches(path, debug=debug) if events)


def batches(path: str, *, debug: bool) -> Iterator[list[StreamEvent]]:
    parser = Parser(Memory(), agent_id=agent_of(path), debug=debug)
    side_files, is_checked = None if path == "-" else SideFiles(os.path.realpath(path)), False
    with open(0 if path == "-" else path, "rb", buffering=0) as file:
        for framed, quiet in read_runs(file.fileno()):
            events = parser.parse(framed, release=quiet)
            # Only claude's records name their session.
            is_checked = is_checked or any(event.session_id for event in events) or _check_format(framed)
            yield from side_files.filled(events) if side_files else [events]
    yield parser.parse([], finish=True)


def check_file(path: str) -> None:
    with open(path, "rb", buffering=0) as file:
        any(_check_format(framed) for framed, _ in read_runs(file.fileno()))


def _check_format(runs: Iterable[Run]) -> bool:
    """Refuses another agent's transcript. Returns False while there is no record to judge by."""
    from wrapper.rationale.formats import other_agent
    from wrapper.transcript.records.salvage import salvage

    for line in (line for run in runs for line in lines_of([run])):
        for record in salvage(line) if isinstance(line, bytes) and len(line) < READ_BYTES else ():
            if isinstance(record, dict):
                if agent := other_agent(record):
                    raise SettingError(f"this is a {agent} transcript, which only `ccw export` reads")
                return True
    return False
