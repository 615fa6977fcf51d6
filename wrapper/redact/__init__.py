"""Finds secrets, and masks them.

`redactor.py` is the way in. A text takes these steps:

1. `plain_text.py` takes off colours, escapes and line prefixes, and keeps a map back to the original.
2. `known/` finds the values that ccw has, in any spelling.
3. `find/` proposes candidates, from one kind of evidence in each file and from the data in `rules/`.
4. `judge/` decides which of them are credentials, and `learning.py` which of those to remember.
5. `masks.py` merges what was found, and replaces it.

`events.py` does this for rendered events, `live_text.py` for words as they arrive, and `shield.py`
in a way that can be undone.
"""

from wrapper.redact.known.sources import SecretSources
from wrapper.redact.redactor import Redactor

__all__ = ["Redactor", "SecretSources"]
