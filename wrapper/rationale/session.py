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
from wrapper.rationale.salvage import salvage

_BATCH_RECORDS = 64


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
    """Takes records in batches, so that a transcript of any size can be streamed.

    Each step is done for a whole batch before the next, which lets `mask` search all its texts at once.
    """

    def __init__(self, mask: Callable[[list[str]], list[str]] = list) -> None:
        self.session_id: str | None = None
        self.timestamp: str | None = None
        self.stats = Stats()
        self._mask = mask
        self._kept_ids: set[str] = set()
        self._is_subagents = False

    def read(self, records: Sequence[formats.Record]) -> list[tuple[str, str]]:
        """The role and text of each turn."""
        self.session_id = self.session_id or _first(formats.session_id, records)
        self.timestamp = self.timestamp or _first(formats.timestamp, records)
        spoken = self._spoken(records)
        # Masked before the fence, which could cut a secret, and after any change, which could join one.
        masked = iter(self._mask([block for _, _, blocks in spoken for block in blocks]))
        texts: list[str] = []
        roles, changed = [], []
        for uuid, role, blocks in spoken:
            text = prose(role, first := next(masked))
            if len(blocks) > 1:
                text = "\n\n".join(filter(None, [text, *(prose(role, next(masked)) for _ in blocks[1:])]))
            if text and self._is_new(uuid):
                if text != first:
                    changed.append(len(texts))
                roles.append(role)
                texts.append(text)
        for at, text in zip(changed, self._mask([texts[at] for at in changed]), strict=True):
            texts[at] = text
        self.stats.total_records += len(records)
        self.stats.kept_turns += len(texts)
        self.stats.dropped_records += len(records) - len(texts)
        self.stats.code_blocks_redacted += sum([text.count(CODE_REDACTION) for text in texts if "[" in text])
        return list(zip(roles, texts, strict=True))

    def count_damaged(self, pieces: int = 1) -> None:
        self.stats.total_records += pieces
        self.stats.dropped_records += pieces
        self.stats.damaged_records += pieces

    def _spoken(self, records: Sequence[formats.Record]) -> list[tuple[object, str, list[str]]]:
        """The id, role and blocks of each record that has words."""
        spoken = []
        for record in () if self._is_subagents else records:
            role, blocks = formats.spoken(record)
            if blocks:
                spoken.append((record.get("uuid"), role, blocks))
            elif formats.opens_subagent_file(record):
                self._is_subagents = True
                break
        return spoken

    def _is_new(self, uuid: object) -> bool:
        """Claude Code can append old records again."""
        if uuid and isinstance(uuid, str):
            if uuid in self._kept_ids:
                return False
            self._kept_ids.add(uuid)
        return True


def _first(field: Callable[[formats.Record], str], records: Iterable[formats.Record]) -> str | None:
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
    while batch := list(islice(unread, _BATCH_RECORDS)):
        turns += starmap(Turn, reader.read(batch))
    if isinstance(records, Records):
        reader.count_damaged(records.damaged)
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
