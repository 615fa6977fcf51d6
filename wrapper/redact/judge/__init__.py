"""The one judge of whether a value is a credential.

It weighs three things: what the value looks like (looks.py), what a name claims it to be, and how certain it
is that the name means this value (verdict.py). The less a value looks the part, the more the others must say.
"""

from wrapper.redact.judge.harmless import is_placeholder
from wrapper.redact.judge.looks import JUDGED_LENGTH, Look, look_of
from wrapper.redact.judge.verdict import MIN_PASSWORD, Certainty, is_credential, is_distinctive

__all__ = [
    "JUDGED_LENGTH",
    "MIN_PASSWORD",
    "Certainty",
    "Look",
    "is_credential",
    "is_distinctive",
    "is_placeholder",
    "look_of",
]
