"""Lets the claudes of a repository save permission rules one at a time.

claude reads its local settings, adds the rule and writes them back, with no lock. So if two save at once, one
rule is lost.
"""

import contextlib
import fcntl
import os
from collections.abc import AsyncIterator
from pathlib import Path

import anyio

from wrapper.base.checkouts import main_checkout

# Together they stay below the time for which the page waits for an answer.
LOCK_SECONDS = 2
WRITE_SECONDS = 1.5
POLL_SECONDS = 0.01


@contextlib.asynccontextmanager
async def turn_to_save(folder: Path) -> AsyncIterator[None]:
    """Give claude the rule inside this. Other sessions then wait until it has written the file."""
    root = main_checkout(folder)
    settings = root / ".claude/settings.local.json"
    with contextlib.ExitStack() as held:
        # The folder itself is the lock, so nothing is added to it. An answer matters more than the lock.
        with contextlib.suppress(OSError), anyio.move_on_after(LOCK_SECONDS):
            lock = os.open(root, os.O_RDONLY)
            held.callback(os.close, lock)
            while not _take(lock):
                await anyio.sleep(POLL_SECONDS)
        before = _content(settings)
        yield
        with anyio.move_on_after(WRITE_SECONDS):
            while _content(settings) in (before, b""):
                await anyio.sleep(POLL_SECONDS)


def _take(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _content(path: Path) -> bytes:
    with contextlib.suppress(OSError):
        if path.is_file():
            return path.read_bytes()
    return b""
