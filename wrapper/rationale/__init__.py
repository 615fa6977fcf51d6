"""The reasoning of an agent session, without its source code or tool I/O. Pure; standard library only."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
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
else:
    # Loaded on first use: `ccw tail` needs only `formats`, and the rest is slow to import.
    def __getattr__(name):
        for module in ("fences", "paths", "policy", "session") if name in __all__ else ():
            if hasattr(loaded := import_module(f"{__name__}.{module}"), name):
                return getattr(loaded, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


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
