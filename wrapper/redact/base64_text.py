"""Text in base64."""

import base64
import re
from collections.abc import Iterator


def decoded(text: bytes) -> bytes:
    """What the text stands for, if it is base64 of readable text. Otherwise nothing."""
    body = text.rstrip(b"=")
    try:
        plain = base64.b64decode(body + b"=" * (-len(body) % 4), validate=True)
        is_readable = re.sub(r"\s", "", plain.decode()).isprintable()
    except ValueError:
        return b""
    return plain.strip() if is_readable else b""


def encodings_of(text: bytes) -> Iterator[bytes]:
    """At each of three alignments, the characters that do not depend on the bytes around the text."""
    for shift, first in enumerate((0, 2, 3)):
        yield base64.b64encode(bytes(shift) + text)[first : (shift + len(text)) * 4 // 3]
