"""Small jobs on files and folders."""

import errno
import os
import tempfile
from pathlib import Path

TRIAL_BYTES = 4096  # A smaller file can be kept without a block of its own.


def write_whole(path: Path, data: bytes) -> None:
    """Replaces the file in one step, so that no reader sees a part of it. Only its owner can read it."""
    # The draft's name is random, as two processes can write the same file at once.
    draft = path.with_name(f"{path.name}.{os.urandom(4).hex()}.new")
    try:
        draft.touch(0o600, exist_ok=False)
        draft.write_bytes(data)
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


def nearest_folder(path: Path) -> Path:
    """The path itself if it is a folder, or else the closest of its parents that is one."""
    return next((folder for folder in (path, *path.parents) if os.path.isdir(folder)), path)


def why_unwritable(path: Path) -> str:
    """The system's reason why this file could not grow now, or "". The file need not exist yet."""
    if os.path.exists(path) and not os.access(path, os.W_OK):
        return os.strerror(errno.EACCES)
    try:
        # Only a real write shows a quota, or the blocks that are kept for root.
        with tempfile.TemporaryFile(dir=nearest_folder(path), buffering=0) as trial:
            trial.write(bytes(TRIAL_BYTES))
    except OSError as error:
        return error.strerror or str(error)
    return ""
