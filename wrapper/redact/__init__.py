"""The secret fence: where secrets come from, how they are printed, and how they are masked."""

from wrapper.redact.redactor import Redactor
from wrapper.redact.sources import SecretSources

__all__ = ["Redactor", "SecretSources"]
