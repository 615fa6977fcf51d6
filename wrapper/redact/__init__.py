"""The secret fence: where secrets come from, how they are printed, and how they are masked."""

from wrapper.redact.known.sources import SecretSources
from wrapper.redact.redactor import Redactor

__all__ = ["Redactor", "SecretSources"]
