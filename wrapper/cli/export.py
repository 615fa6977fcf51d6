"""`ccw export`: the rationale of a transcript, streamed."""

import contextlib
import dataclasses
import json
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import click
import msgspec

from wrapper.base.errors import CcwError, SettingError
from wrapper.claude.secrets import ClaudeSecrets
from wrapper.cli.options import setting_options
from wrapper.cli.terminal import need_folder
from wrapper.client.sessions import known_sessions
from wrapper.config.settings import Settings
from wrapper.feed.masking import redactor_for
from wrapper.rationale import PathHarvest, Turn, formats
from wrapper.rationale.session import TurnReader, parse_jsonl, render_turn
from wrapper.repofiles import exists_under
from wrapper.store.folder import SessionDir
from wrapper.text.escaping import neutralise
from wrapper.transcript.stream import read_lines

_decode = msgspec.json.Decoder(dict).decode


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
    job = _Export(redactor.mask, root)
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

    def __init__(self, mask: Callable[[str], str], root: Path | None) -> None:
        self._mask = mask
        self._reader = TurnReader(mask)
        self._root_known = root is not None
        self._harvests = [_harvest(root)]

    def turns(self, batches: Iterator[list[formats.Record]]) -> Iterator[Turn]:
        # One step at a time for a whole batch is faster, as each loop stays in the processor's caches.
        for records in batches:
            for record in records:
                if not self._root_known:
                    self._find_root(record)
                for tool, tool_input in formats.tool_calls(record):
                    self._harvests[-1].add(tool, tool_input)
            yield from list(filter(None, map(self._reader.read, records)))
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


def _write_json(job: _Export, turns: Iterator[Turn], out: BinaryIO) -> None:
    # The turns come first, since the rest is known only at the end. ASCII keeps controls off a terminal.
    opening, rows = b'{"turns": [', 0
    for rows, turn in enumerate(turns, 1):
        out.write(opening if rows == 1 else b", ")
        out.write(json.dumps({"role": turn.role, "text": turn.text}).encode())
    if not rows:  # Written late, so that a file that is refused leaves no half of a document.
        out.write(opening)
    out.write(b"], " + json.dumps(job.summary()).removeprefix("{").encode() + b"\n")
    out.flush()


def _write_text(job: _Export, turns: Iterator[Turn], out: BinaryIO) -> None:
    gap = ""
    for turn in turns:
        out.write(neutralise(gap + render_turn(turn)).encode())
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
