"""Reads a file that is to go with a prompt."""

import os
import re

from wrapper.base.errors import SettingError
from wrapper.protocol.bodies import MAX_MESSAGE_BYTES, Attachment, MediaType

MAX_BYTES = MAX_MESSAGE_BYTES * 3 // 4  # it travels as base64
_OPENINGS: dict[MediaType, bytes] = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "image/webp": rb"RIFF....WEBP",
    "application/pdf": rb"%PDF-",
}


def read_attachment(path: str | os.PathLike[str]) -> Attachment:
    """Its content says what it is, as a name often does not."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SettingError(f"cannot read {os.fspath(path)}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise SettingError(f"{os.fspath(path)} is over {MAX_BYTES >> 20} MiB, the most that a request holds")
    for media_type, opening in _OPENINGS.items():
        if re.match(opening, data, re.DOTALL):
            return Attachment(media_type, data)
    raise SettingError(f"{os.fspath(path)} is not a PNG, JPEG, GIF, WebP or PDF; put text in the prompt")
