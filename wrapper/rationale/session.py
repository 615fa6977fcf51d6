"""A whole transcript, from its records to its turns."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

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


class Passage(NamedTuple):
    """The text and thinking blocks of one record, as they were written."""

    record_id: str | None
    role: str
    blocks: list[str]


class ProseReader:
    """Takes records in batches, so that a transcript of any size can be streamed.

    `mask` gets all the texts of a batch at once, which is much faster than one by one.
    """

    def __init__(self, mask: Callable[[list[str]], list[str]] = list) -> None:
        self.session_id: str | None = None
        self.timestamp: str | None = None
        self.stats = Stats()
        self._mask = mask
        self._kept_ids: set[str] = set()
        self._is_subagent_file = False

    def note_origin(self, session_id: str | None, timestamp: str | None) -> None:
        """The first of each counts."""
        self.session_id = self.session_id or session_id or None
        self.timestamp = self.timestamp or timestamp or None

    def read(self, records: Sequence[Record], damaged: int = 0) -> list[Turn]:
        """`damaged` is the number of pieces beside them that were no record."""
        if not (self.session_id and self.timestamp):
            self.note_origin(_first(formats.session_id, records), _first(formats.timestamp, records))
        passages = self._passages_in(records)
        self.stats.damaged_records += damaged
        self.stats.total_records += damaged + len(records) - len(passages)
        return self.read_passages(passages)

    def read_passages(self, passages: Sequence[Passage]) -> list[Turn]:
        # Masking comes first: removing code could cut a secret into pieces that are no longer recognised.
        masked = iter(self._mask([block for passage in passages for block in passage.blocks]))
        turns: list[Turn] = []
        changed = []  # The places of the turns that are not just as they were masked.
        for record_id, role, unmasked in passages:
            blocks = list(islice(masked, len(unmasked)))
            text = "\n\n".join(filter(None, [prose(role, block) for block in blocks]))
            if not text or record_id in self._kept_ids:  # Claude Code can append old records again.
                continue
            if record_id:
                self._kept_ids.add(record_id)
            if text != blocks[0]:
                changed.append(len(turns))
            turns.append(Turn(role, text))
        # A removal could have joined a secret's pieces, so those turns are masked once more.
        for place, text in zip(changed, self._mask([turns[place].text for place in changed]), strict=True):
            turns[place] = Turn(turns[place].role, text)
        self._count(len(passages), turns)
        return turns

    def _passages_in(self, records: Sequence[Record]) -> list[Passage]:
        passages = []
        for record in records:
            if self._is_subagent_file:
                break
            role, blocks = formats.spoken(record)
            if blocks:
                record_id = record.get(RECORD_ID)
                passages.append(Passage(record_id if isinstance(record_id, str) else None, role, blocks))
            else:
                self._is_subagent_file = formats.opens_subagent_file(record)
        return passages

    def _count(self, records: int, turns: list[Turn]) -> None:
        stats = self.stats
        stats.total_records += records
        stats.kept_turns += len(turns)
        stats.dropped_records = stats.total_records - stats.kept_turns
        stats.code_blocks_redacted += sum(turn.text.count(CODE_REDACTION) for turn in turns)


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
    reader = ProseReader()
    turns: list[Turn] = []
    unread = (record if isinstance(record, dict) else {} for record in records)
    while batch := list(islice(unread, BATCH_RECORDS)):
        turns += reader.read(batch)
    if isinstance(records, Records):
        reader.read([], records.damaged)
    return RedactedTranscript(reader.session_id, reader.timestamp, turns, reader.stats)


def render_turn(turn: Turn) -> str:
    return f"## {turn.role.capitalize()}\n\n{turn.text}\n"


def render_transcript(redacted: RedactedTranscript) -> str:
    return "\n".join(render_turn(turn) for turn in redacted.turns)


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
