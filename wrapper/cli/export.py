"""`ccw export`: the rationale of a transcript, streamed."""

import contextlib
import dataclasses
import itertools
import json
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, TypedDict

import click
import msgspec

from wrapper.base.errors import CcwError, SettingError
from wrapper.claude.secrets import ClaudeSecrets
from wrapper.cli.options import setting_options
from wrapper.cli.terminal import need_folder
from wrapper.client.sessions import known_sessions
from wrapper.config.settings import Settings
from wrapper.feed.masking import redactor_for
from wrapper.rationale import PathHarvest, formats
from wrapper.rationale.session import TurnReader, parse_jsonl, render_turn
from wrapper.redact import Redactor
from wrapper.repofiles import exists_under
from wrapper.store.folder import SessionDir
from wrapper.text.escaping import neutralise
from wrapper.transcript.stream import read_lines

Turns = list[tuple[str, str]]  # the role and text of each


class _Text(msgspec.Struct, gc=False):
    text: str


def _only(names: Iterable[str], **types: object) -> Any:
    """A type that msgspec decodes to a dict of just these keys, skipping the others at little cost."""
    return TypedDict("Only", dict.fromkeys(names, Any) | types, total=False)  # type: ignore[operator]


_decode = msgspec.json.Decoder(
    _only(formats.FIELDS, message=_only(formats.MESSAGE_FIELDS), toolUseResult=msgspec.Raw)
).decode
_encode_lines, _decode_texts = msgspec.json.Encoder().encode_lines, msgspec.json.Decoder(_Text).decode_lines


@click.command()
@click.argument("path", metavar="PATH|NAME", type=click.Path(allow_dash=True))
@click.option(
    "--format", "output_format", type=click.Choice(["text", "json"]), default="text", show_default=True
)
@click.option(
    "--repo-root",
    type=click.Path(file_okay=False),
    help="The folder that paths are relative to. Default: the working folder that the transcript names.",
)
@setting_options("secret_names", "secret_files", "state_dir")
def export(path: str, output_format: str, repo_root: str | None, settings: Settings) -> None:
    """Print a session's prose, without code, tool I/O or secrets.

    PATH is a Claude Code, Codex or Cursor transcript, - for stdin, or the name of a running or ended session.
    """
    folder, where = need_folder(), _session_named(path, settings)
    root = Path(os.path.abspath(repo_root)) if repo_root else None
    if where and where.working_folder():
        root = root or Path(where.working_folder())
    redactor = redactor_for(settings, folder, ClaudeSecrets(os.environ))
    redactor.refresh()
    job = _Export(redactor, root)
    write = _write_json if output_format == "json" else _write_text
    try:
        if where:
            return write(
                job, job.turns([record] for record in _stored_records(where, settings)), sys.stdout.buffer
            )
        with click.open_file(path, "rb") as source:
            write(job, job.turns(job.batches(source)), sys.stdout.buffer)  # type: ignore[arg-type]
    except BrokenPipeError:
        raise  # click ends quietly, as `| head` expects.
    except OSError as error:
        with contextlib.suppress(OSError):
            sys.stdout.close()  # or Python tries a failed write again at exit, and complains
        raise CcwError(f"cannot export {neutralise(path)}: {error.strerror}") from None


def _session_named(path: str, settings: Settings) -> SessionDir | None:
    """A file wins over a session, and a session over a folder, as it is often named after one."""
    if path == "-" or (os.path.exists(path) and not os.path.isdir(path)):
        return None
    if where := next((where for where in known_sessions(settings) if where.name == path), None):
        return where
    problem = "is a directory" if os.path.isdir(path) else "does not exist"
    raise SettingError(f"the file {path!r} {problem}, and no session has that name")


def _stored_records(where: SessionDir, settings: Settings) -> Iterator[formats.Record]:
    """From the journal, where the session has masked the secrets that only it knew."""
    from wrapper.protocol.decoding import decode
    from wrapper.store.history import History
    from wrapper.store.search import lines_in
    from wrapper.transcript.retelling import record_of

    with contextlib.closing(History(where.journal, settings)) as history:
        yield from filter(
            None, (record_of(decode(line)) for line in lines_in(history, (0, history.last_seq)))
        )


class _Export:
    """One pass over a transcript. `summary` is complete once `turns` is exhausted."""

    def __init__(self, redactor: Redactor, root: Path | None) -> None:
        self._mask, self._mask_lines = redactor.mask, redactor.mask_lines
        self._reader = TurnReader(self._mask_all)
        self._root_known = root is not None
        self._harvests = [_harvest(root)]

    def turns(self, batches: Iterator[list[formats.Record]]) -> Iterator[Turns]:
        for records in batches:
            self._note_paths(records)
            if turns := self._reader.read(records):
                yield turns
        stats = self._reader.stats
        if stats.total_records and stats.total_records == stats.damaged_records:
            raise CcwError("not a transcript: it must have one JSON object on each line, and no line is one")

    def summary(self) -> dict[str, Any]:
        reader = self._reader
        return {
            "session_id": self._mask(reader.session_id or ""),
            "timestamp": self._mask(reader.timestamp or ""),
            "paths": sorted({self._mask(path) for harvest in self._harvests for path in harvest.paths()}),
            "stats": dataclasses.asdict(reader.stats),
        }

    def _mask_all(self, texts: list[str]) -> list[str]:
        """As lines of JSON, which the redactor searches all at once."""
        lines = _encode_lines(list(map(_Text, texts)))
        masked = self._mask_lines(lines)
        return texts if masked == lines else [line.text for line in _decode_texts(masked)]

    def _note_paths(self, records: list[formats.Record]) -> None:
        """Until a record names the root, they are taken one by one, as it holds only from there on."""
        done = 0
        while not self._root_known and done < len(records):
            self._find_root(records[done])
            self._add_calls(records[done : done + 1])
            done += 1
        self._add_calls(records[done:])

    def _add_calls(self, records: list[formats.Record]) -> None:
        for tool, tool_input in formats.tool_calls(records):
            self._harvests[-1].add(tool, tool_input)

    def _find_root(self, record: formats.Record) -> None:
        folder = os.path.normpath(formats.working_folder(record))
        # A session that ran in / has no repository, and every path would count as inside it.
        if os.path.isabs(folder) and folder.strip("/") and folder.isprintable():
            self._root_known = True
            self._harvests.append(_harvest(Path(folder)))

    def batches(self, source: BinaryIO) -> Iterator[list[formats.Record]]:
        return (list(self._records(framed)) for framed, _ in read_lines(source.fileno()))

    def _records(self, framed: list[bytes | int]) -> Iterator[formats.Record]:
        for line in framed:
            if isinstance(line, int):
                self._reader.count_damaged()
                continue
            try:
                yield _decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                records = parse_jsonl(line)
                self._reader.count_damaged(records.damaged)
                yield from records


def _harvest(root: Path | None) -> PathHarvest:
    return PathHarvest(root, exists=exists_under(root) if root else None)


def _write_json(job: _Export, batches: Iterator[Turns], out: BinaryIO) -> None:
    # The turns come first, since the rest is known only at the end. ASCII keeps controls off a terminal.
    opening, rows = b'{"turns": [', 0
    for rows, (role, text) in enumerate(itertools.chain.from_iterable(batches), 1):
        out.write(opening if rows == 1 else b", ")
        out.write(json.dumps({"role": role, "text": text}).encode())
    if not rows:  # Written late, so that a file that is refused leaves no half of a document.
        out.write(opening)
    out.write(b"], " + json.dumps(job.summary()).removeprefix("{").encode() + b"\n")
    out.flush()


def _write_text(job: _Export, batches: Iterator[Turns], out: BinaryIO) -> None:
    gap = ""
    for turns in batches:
        # In runs, since one other character would bring the slow search on all the ASCII around it.
        runs = itertools.groupby(itertools.starmap(render_turn, turns), str.isascii)
        out.write(gap.encode() + b"\n".join([neutralise("\n".join(run)).encode() for _, run in runs]))
        gap = "\n"
    summary = job.summary()
    if summary["paths"]:
        listed = "".join(f"- {path}\n" for path in summary["paths"])
        out.write(neutralise(f"{gap}## Paths\n\n{listed}").encode())
    out.flush()
    report = (
        "Kept {kept_turns} of {total_records} records, dropped {dropped_records} "
        "({damaged_records} damaged); code blocks removed: {code_blocks_redacted}."
    )
    click.echo(report.format_map(summary["stats"]), err=True)
