"""A whole transcript, from its records to its turns."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import repeat
from typing import Any

from wrapper.rationale import formats
from wrapper.rationale.fences import CODE_REDACTION
from wrapper.rationale.paths import PathHarvest
from wrapper.rationale.policy import prose
from wrapper.rationale.salvage import salvage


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


class TurnReader:
    """Takes records one by one, so that a transcript of any size can be streamed."""

    def __init__(self, mask: Callable[[str], str] = str) -> None:
        self.session_id: str | None = None
        self.timestamp: str | None = None
        self.stats = Stats()
        self._mask = mask
        self._kept_ids: set[str] = set()
        self._is_subagents = False

    def read(self, record: object) -> Turn | None:
        turn = self._turn(record) if isinstance(record, dict) else None
        self.stats.total_records += 1
        if turn is None:
            self.stats.dropped_records += 1
        else:
            self.stats.kept_turns += 1
        return turn

    def count_damaged(self, pieces: int = 1) -> None:
        self.stats.total_records += pieces
        self.stats.dropped_records += pieces
        self.stats.damaged_records += pieces

    def _turn(self, record: formats.Record) -> Turn | None:
        self.session_id = self.session_id or formats.session_id(record) or None
        self.timestamp = self.timestamp or formats.timestamp(record) or None
        role, blocks = formats.spoken(record)
        if not blocks and formats.opens_subagent_file(record):
            self._is_subagents = True
        if not blocks or self._is_subagents:
            return None
        uuid = record.get("uuid")
        if isinstance(uuid, str) and uuid in self._kept_ids:  # Claude Code can append old records again.
            return None
        # Masked before the fence, which could cut a secret, and after any change, which could join one.
        blocks = [*map(self._mask, blocks)]
        text = "\n\n".join(filter(None, map(prose, repeat(role), blocks)))
        if not text:
            return None
        if text != blocks[0]:
            text = self._mask(text)
        if isinstance(uuid, str) and uuid:
            self._kept_ids.add(uuid)
        self.stats.code_blocks_redacted += text.count(CODE_REDACTION)
        return Turn(role, text)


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
    turns = [turn for record in records if (turn := reader.read(record))]
    if isinstance(records, Records):
        reader.count_damaged(records.damaged)
    return RedactedTranscript(reader.session_id, reader.timestamp, turns, reader.stats)


def render_turn(turn: Turn) -> str:
    return f"## {turn.role.capitalize()}\n\n{turn.text}\n"


def render_transcript(redacted: RedactedTranscript) -> str:
    return "\n".join(map(render_turn, redacted.turns))


def session_timestamp(records: Iterable[object]) -> str | None:
    """The first timestamp in the file, as it is written there."""
    stamps = (formats.timestamp(record) for record in records if isinstance(record, dict))
    return next(filter(None, stamps), None)


def session_paths(
    records: Iterable[object],
    repo_root: str | os.PathLike[str] | None = None,
    *,
    exists: Callable[[str], bool] | None = None,
) -> list[str]:
    """The sorted repo-relative paths that the session's tools named. See PathHarvest."""
    harvest = PathHarvest(repo_root, exists=exists)
    for record in records:
        if isinstance(record, dict):
            for tool, tool_input in formats.tool_calls(record):
                harvest.add(tool, tool_input)
    return harvest.paths()
