"""One pass of `ccw export`, from a transcript's lines or a journal's events to what is printed."""

import dataclasses
import itertools
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO, TypedDict

import click
import msgspec

from wrapper.base.errors import CcwError
from wrapper.protocol import events as ev
from wrapper.rationale import PathHarvest, Turn, formats
from wrapper.rationale.session import BATCH_RECORDS, Passage, ProseReader, parse_jsonl, render_turn
from wrapper.redact import Redactor
from wrapper.repofiles import exists_under
from wrapper.text.escaping import neutralise
from wrapper.transcript.parse.lines import Run, decode_runs
from wrapper.transcript.records import prose_fields
from wrapper.transcript.records.event_words import said_in

# The turns come first, since the rest is known only at the end.
JSON_OPENING = '{"turns": ['
REPORT = (
    "Kept {kept_turns} of {total_records} records, dropped {dropped_records} "
    "({damaged_records} damaged); code blocks removed: {code_blocks_redacted}."
)


class _Text(msgspec.Struct):
    text: str


def _only(names: Iterable[str], **types: object) -> Any:
    """A type that msgspec decodes to a dict of just these keys, skipping the others at little cost."""
    return TypedDict("Only", dict.fromkeys(names, Any) | types, total=False)  # type: ignore[operator]


_NESTED_FIELDS = {prose_fields.MESSAGE: _only(prose_fields.MESSAGE_FIELDS), prose_fields.OUTPUT: msgspec.Raw}
_decode_records = msgspec.json.Decoder(_only(formats.FIELDS, **_NESTED_FIELDS)).decode_lines
_encode_texts = msgspec.json.Encoder().encode_lines
_decode_texts = msgspec.json.Decoder(_Text).decode_lines


class Export:
    """Give it a transcript with `take_lines` or a journal with `take_events`, and then call `finish`."""

    def __init__(self, redactor: Redactor, root: Path | None, out: BinaryIO, *, as_json: bool) -> None:
        self._redactor = redactor
        self._out = out
        self._as_json = as_json
        self._reader = ProseReader(self._mask_all)
        self._has_turns = False
        self._has_root = False
        self._harvest = PathHarvest(None)
        self._paths: set[str] = set()  # Those that are not in the current harvest.
        if root:
            self._set_root(str(root))

    def take_lines(self, runs: list[Run]) -> None:
        records, damaged = _records_in(runs)
        for record in records:
            self._note_paths(record)
        self._print(self._reader.read(records, damaged))

    def take_events(self, events: Iterable[ev.AnyEvent]) -> None:
        main_agents = (event for event in map(self._note_event, events) if event)
        # Each block has an event of its own, and the export has one turn for each record.
        records = itertools.groupby(main_agents, lambda event: event.transcript_uuid or event.seq)
        passages = (_passage_of(blocks) for _, blocks in records)
        while batch := list(itertools.islice(passages, BATCH_RECORDS)):
            self._print(self._reader.read_passages(batch))

    def finish(self) -> None:
        stats = self._reader.stats
        if stats.total_records and stats.total_records == stats.damaged_records:
            raise CcwError("not a transcript: it must have one JSON object on each line, and no line is one")
        mask = self._redactor.mask
        paths = sorted({mask(path) for path in (*self._paths, *self._harvest.paths())})
        if self._as_json:
            rest = {
                "session_id": mask(self._reader.session_id or ""),
                "timestamp": mask(self._reader.timestamp or ""),
                "paths": paths,
                "stats": dataclasses.asdict(stats),
            }
            opening = "" if self._has_turns else JSON_OPENING
            self._write(f"{opening}], {json.dumps(rest).removeprefix('{')}\n")
            return
        if paths:
            self._print_sections(["## Paths\n\n" + "".join(f"- {path}\n" for path in paths)])
        click.echo(REPORT.format_map(dataclasses.asdict(stats)), err=True)

    def _print(self, turns: list[Turn]) -> None:
        if not turns:
            return
        if self._as_json:
            # `json` writes only ASCII, which keeps control characters off a terminal.
            listed = json.dumps([{"role": turn.role, "text": turn.text} for turn in turns])
            self._write((", " if self._has_turns else JSON_OPENING) + listed[1:-1])
        else:
            self._print_sections([render_turn(turn) for turn in turns])
        self._has_turns = True

    def _print_sections(self, sections: list[str]) -> None:
        separator = "\n" if self._has_turns else ""
        self._write(separator + "\n".join(map(neutralise, sections)))

    def _write(self, text: str) -> None:
        self._out.write(text.encode())
        self._out.flush()

    def _mask_all(self, texts: list[str]) -> list[str]:
        """As lines of JSON, which the redactor searches all at once."""
        lines = _encode_texts([_Text(text) for text in texts])
        masked = self._redactor.mask_lines(lines)
        if masked == lines:
            return texts
        return [line.text for line in _decode_texts(masked)]

    def _set_root(self, root: str) -> None:
        self._has_root = True
        self._paths.update(self._harvest.paths())
        self._harvest = PathHarvest(root, exists=exists_under(Path(root)))

    def _note_paths(self, record: prose_fields.Record) -> None:
        if not self._has_root:
            root = _root_in(record)
            if root:
                self._set_root(root)
        for tool, tool_input in formats.tool_calls([record]):
            self._harvest.add(tool, tool_input)

    def _note_event(self, event: ev.AnyEvent) -> ev.StreamEvent | None:
        """Takes all but the words from an event. Returns it if it is of one of the main agent's records."""
        if isinstance(event, ev.ToolUse):
            self._harvest.add(event.tool, event.input)
        elif isinstance(event, ev.TurnEnd) and event.paths:
            self._paths.update(event.paths)  # The rationale policy stores these in place of the calls.
        if not isinstance(event, ev.StreamEvent) or isinstance(event, ev.MessageEnd) or event.agent_id:
            return None
        self._reader.note_origin(event.session_id, event.ts)
        return event


def _records_in(runs: list[Run]) -> tuple[list[prose_fields.Record], int]:
    """The intact records, and the number of damaged pieces."""
    records = []
    damaged = 0
    for line, decoded in decode_runs(runs, _decode_records):
        if decoded is not None:
            records += decoded
        elif isinstance(line, bytes):
            salvaged = parse_jsonl(line)
            records += salvaged
            damaged += salvaged.damaged
        else:
            damaged += 1  # The line was past the limit.
    return records, damaged


def _passage_of(events: Iterable[ev.StreamEvent]) -> Passage:
    spoken = [said for said in map(said_in, events) if said]
    # It needs no id, since a journal has each record once.
    return Passage(None, spoken[0].role if spoken else "", [said.text for said in spoken])


def _root_in(record: prose_fields.Record) -> str:
    folder = os.path.normpath(formats.working_folder(record))
    # A session that ran in / has no repository, and every path would count as inside it.
    is_usable = os.path.isabs(folder) and folder.strip("/") != "" and folder.isprintable()
    return folder if is_usable else ""
