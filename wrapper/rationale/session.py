"""A whole transcript, from its records to its turns."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, starmap
from typing import Any

from wrapper.rationale import formats
from wrapper.rationale.fences import CODE_REDACTION
from wrapper.rationale.paths import PathHarvest
from wrapper.rationale.policy import prose
from wrapper.transcript.records.prose_fields import ID as RECORD_ID
from wrapper.transcript.records.prose_fields import Record
from wrapper.transcript.records.salvage import salvage

BATCH_RECORDS = 64


@dataclass(frozen=True, slots=True)
class Turn:
    """The prose of one record."""

    role: str
    text: str


@dataclass(slots=True)
class Stats:
    total_records: int = 0
    kept_turns: int = 0
    dropped_records: int = 0
    damaged_records: int = 0  # Counted among the dropped too.
    code_blocks_redacted: int = 0


@dataclass(frozen=True, slots=True)
class RedactedTranscript:
    session_id: str | None
    timestamp: str | None
    turns: list[Turn]
    stats: Stats


class Records(list[dict[str, Any]]):
    """The intact records of a file, and the number of pieces that were not."""

    damaged = 0


class Sifted:
    """All that can be worked out from a batch of records without knowing those before it."""

    def __init__(self, records: Sequence[Record], damaged: int = 0) -> None:
        self.records, self.damaged = records, damaged
        self.said: list[tuple[object, str, list[str], str]] = []  # the id, role, blocks and their prose
        self.opens_subagent_file = False
        for record in records:
            role, blocks = formats.spoken(record)
            if blocks:
                self.said.append((record.get(RECORD_ID), role, blocks, _prose_of(role, blocks)))
            elif formats.opens_subagent_file(record):
                self.opens_subagent_file = True
                break


class TurnReader:
    """Takes records in batches, so that a transcript of any size can be streamed.

    `mask` gets all the texts of a batch at once, which is much faster than one by one.
    """

    def __init__(self, mask: Callable[[list[str]], list[str]] = list) -> None:
        self.session_id: str | None = None
        self.timestamp: str | None = None
        self.stats = Stats()
        self.kept_ids: dict[str, None] = {}  # an ordered set
        self.is_subagent_file = False
        self._mask = mask

    def read(self, batch: Sifted) -> list[tuple[str, str]]:
        """The role and text of each turn."""
        self.session_id = self.session_id or _first(formats.session_id, batch.records)
        self.timestamp = self.timestamp or _first(formats.timestamp, batch.records)
        turns: list[tuple[str, str]] = []
        changed = []
        for uuid, role, blocks, text in () if self.is_subagent_file else self._masked(batch):
            if not text:
                continue
            if uuid and isinstance(uuid, str):
                if uuid in self.kept_ids:  # Claude Code can append old records again.
                    continue
                self.kept_ids[uuid] = None
            if text != blocks[0]:
                changed.append(len(turns))
            turns.append((role, text))
        self.is_subagent_file |= batch.opens_subagent_file
        # Any change could have joined a secret's pieces.
        for at, text in zip(changed, self._mask([turns[at][1] for at in changed]), strict=True):
            turns[at] = turns[at][0], text
        stats = self.stats
        stats.total_records += len(batch.records) + batch.damaged
        stats.damaged_records += batch.damaged
        stats.kept_turns += len(turns)
        stats.dropped_records = stats.total_records - stats.kept_turns
        stats.code_blocks_redacted += sum([text.count(CODE_REDACTION) for _, text in turns if "[" in text])
        return turns

    def _masked(self, batch: Sifted) -> list[tuple[object, str, list[str], str]]:
        """The fence could cut a secret, so the prose of blocks that hold one is taken again, once masked."""
        plain = [block for _, _, blocks, _ in batch.said for block in blocks]
        if (masked := self._mask(plain)) == plain:
            return batch.said
        said, unused = [], iter(masked)
        for uuid, role, blocks, text in batch.said:
            safe = list(islice(unused, len(blocks)))
            said.append((uuid, role, safe, text if safe == blocks else _prose_of(role, safe)))
        return said


def _prose_of(role: str, blocks: list[str]) -> str:
    if len(blocks) == 1:
        return prose(role, blocks[0])
    return "\n\n".join(filter(None, [prose(role, block) for block in blocks]))


def _first(field: Callable[[Record], str], records: Iterable[Record]) -> str | None:
    return next(filter(None, map(field, records)), None)


def parse_jsonl(raw: str | bytes) -> Records:
    """Every intact record of a transcript, also from a damaged line. Never raises on content."""
    records = Records()
    for line in (raw.encode(errors="surrogatepass") if isinstance(raw, str) else raw).split(b"\n"):
        for piece in salvage(line):
            if isinstance(piece, dict):
                records.append(piece)
            else:
                records.damaged += 1
    return records


def redact_transcript(records: Iterable[object]) -> RedactedTranscript:
    """What the person typed and the assistant said or thought, with code removed. Secrets are not masked."""
    reader = TurnReader()
    turns: list[Turn] = []
    unread = (record if isinstance(record, dict) else {} for record in records)
    while batch := list(islice(unread, BATCH_RECORDS)):
        turns += starmap(Turn, reader.read(Sifted(batch)))
    if isinstance(records, Records):
        reader.read(Sifted([], records.damaged))
    return RedactedTranscript(reader.session_id, reader.timestamp, turns, reader.stats)


def render_turn(role: str, text: str) -> str:
    return f"## {role.capitalize()}\n\n{text}\n"


def render_transcript(redacted: RedactedTranscript) -> str:
    return "\n".join(render_turn(turn.role, turn.text) for turn in redacted.turns)


def session_timestamp(records: Iterable[object]) -> str | None:
    """The first timestamp in the file, as it is written there."""
    return _first(formats.timestamp, (record for record in records if isinstance(record, dict)))


def session_paths(
    records: Iterable[object],
    repo_root: str | os.PathLike[str] | None = None,
    *,
    exists: Callable[[str], bool] | None = None,
) -> list[str]:
    """The sorted repo-relative paths that the session's tools named. See PathHarvest."""
    harvest = PathHarvest(repo_root, exists=exists)
    for tool, tool_input in formats.tool_calls(record for record in records if isinstance(record, dict)):
        harvest.add(tool, tool_input)
    return harvest.paths()
