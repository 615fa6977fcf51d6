"""The reasoning of an agent session, without its source code or tool I/O. Pure; standard library only."""

from wrapper.rationale.fences import CODE_REDACTION, redact_code_fences
from wrapper.rationale.paths import HARVESTED_PATH_EXTENSIONS, PathHarvest
from wrapper.rationale.policy import prose
from wrapper.rationale.session import (
    RedactedTranscript,
    Stats,
    Turn,
    parse_jsonl,
    redact_transcript,
    render_transcript,
    session_paths,
    session_timestamp,
)

__all__ = [
    "CODE_REDACTION",
    "HARVESTED_PATH_EXTENSIONS",
    "PathHarvest",
    "RedactedTranscript",
    "Stats",
    "Turn",
    "parse_jsonl",
    "prose",
    "redact_code_fences",
    "redact_transcript",
    "render_transcript",
    "session_paths",
    "session_timestamp",
]
