"""One pass of `ccw export` over a transcript, from its lines to what is printed."""

import dataclasses
import itertools
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO, TypedDict

import click
import msgspec

from wrapper.base.errors import CcwError
from wrapper.rationale import PathHarvest, formats
from wrapper.rationale.session import Sifted, TurnReader, parse_jsonl, render_turn
from wrapper.redact import Redactor
from wrapper.repofiles import exists_under
from wrapper.text.escaping import neutralise
from wrapper.transcript.parse.lines import Run, decode_runs
from wrapper.transcript.records import prose_fields

# The turns come first, since the rest is known only at the end.
JSON_OPENING = '{"turns": ['
REPORT = (
    "Kept {kept_turns} of {total_records} records, dropped {dropped_records} "
    "({damaged_records} damaged); code blocks removed: {code_blocks_redacted}."
)


class _Text(msgspec.Struct, gc=False):
    text: str


def _only(names: Iterable[str], **types: object) -> Any:
    """A type that msgspec decodes to a dict of just these keys, skipping the others at little cost."""
    return TypedDict("Only", dict.fromkeys(names, Any) | types, total=False)  # type: ignore[operator]


_decode_lines = msgspec.json.Decoder(
    _only(
        formats.FIELDS,
        **{prose_fields.MESSAGE: _only(prose_fields.MESSAGE_FIELDS), prose_fields.OUTPUT: msgspec.Raw},
    )
).decode_lines
_encode_lines, _decode_texts = msgspec.json.Encoder().encode_lines, msgspec.json.Decoder(_Text).decode_lines


def sift(runs: list[Run]) -> Sifted:
    records, damaged = [], 0
    for line, decoded in decode_runs(runs, _decode_lines):
        if decoded is not None:
            records += decoded
        elif isinstance(line, bytes):
            records += (salvaged := parse_jsonl(line))
            damaged += salvaged.damaged
        else:
            damaged += 1
    return Sifted(records, damaged)


class Export:
    def __init__(self, redactor: Redactor, root: Path | None, out: BinaryIO, *, as_json: bool) -> None:
        self.redactor = redactor
        self.reader = TurnReader(self._mask_all)
        self.root = ""
        self.harvests = [PathHarvest(None)]  # and a second one, from where the root is known
        self._out, self._as_json = out, as_json
        if root:
            self.set_root(str(root))

    def set_root(self, root: str) -> None:
        self.root = root
        self.harvests.append(PathHarvest(root, exists=exists_under(Path(root))))

    def take(self, batch: Sifted) -> None:
        self._note_paths(batch.records)
        is_first = not self.reader.stats.kept_turns
        if not (turns := self.reader.read(batch)):
            return
        if self._as_json:  # in ASCII, which keeps controls off a terminal
            listed = json.dumps([{"role": role, "text": text} for role, text in turns])[1:-1]
            self._write(f"{JSON_OPENING if is_first else ', '}{listed}".encode())
        else:
            # In runs, since one other character would bring the slow search on all the ASCII around it.
            runs = itertools.groupby(itertools.starmap(render_turn, turns), str.isascii)
            shown = [neutralise("\n".join(run)).encode() for _, run in runs]
            self._write(b"\n".join(shown if is_first else [b"", *shown]))

    def finish(self) -> None:
        reader, mask = self.reader, self.redactor.mask
        stats = reader.stats
        if stats.total_records and stats.total_records == stats.damaged_records:
            raise CcwError("not a transcript: it must have one JSON object on each line, and no line is one")
        paths = sorted({mask(path) for harvest in self.harvests for path in harvest.paths()})
        if self._as_json:
            rest = {
                "session_id": mask(reader.session_id or ""),
                "timestamp": mask(reader.timestamp or ""),
                "paths": paths,
                "stats": dataclasses.asdict(stats),
            }
            self._write(f"{'' if stats.kept_turns else JSON_OPENING}], {json.dumps(rest)[1:]}\n".encode())
            return
        if paths:
            gap, listed = "\n" if stats.kept_turns else "", "".join(f"- {path}\n" for path in paths)
            self._write(neutralise(f"{gap}## Paths\n\n{listed}").encode())
        click.echo(REPORT.format_map(dataclasses.asdict(stats)), err=True)

    def _write(self, data: bytes) -> None:
        self._out.write(data)
        self._out.flush()

    def _mask_all(self, texts: list[str]) -> list[str]:
        """As lines of JSON, which the redactor searches all at once."""
        lines = _encode_lines(list(map(_Text, texts)))
        masked = self.redactor.mask_lines(lines)
        return texts if masked == lines else [line.text for line in _decode_texts(masked)]

    def _note_paths(self, records: Sequence[prose_fields.Record]) -> None:
        for at, record in enumerate(() if self.root else records):
            if root := _root_in(record):
                self._add_calls(records[:at])
                self.set_root(root)
                records = records[at:]
                break
        self._add_calls(records)

    def _add_calls(self, records: Sequence[prose_fields.Record]) -> None:
        for tool, tool_input in formats.tool_calls(records):
            self.harvests[-1].add(tool, tool_input)


def _root_in(record: prose_fields.Record) -> str:
    folder = os.path.normpath(formats.working_folder(record))
    # A session that ran in / has no repository, and every path would count as inside it.
    return folder if os.path.isabs(folder) and folder.strip("/") and folder.isprintable() else ""
