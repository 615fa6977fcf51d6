"""Wakes a task when something changes in a folder.

Linux is asked through inotify, which tells at once and exactly what has changed. Elsewhere watchfiles brings
the next poll forward. Where neither can be had, a quick poll does the job alone.
"""

import contextlib
import sys
import time
from pathlib import Path
from typing import Protocol, Self

import anyio

POLL_SECONDS = 0.05
# Even with notices, there is a slow poll: some file systems accept a watch and never report.
SAFETY_POLL_SECONDS = 5.0


class Notices(Protocol):
    """The system's reports of changes."""

    @property
    def poll_seconds(self) -> float | None:
        """How often to look all the same. None means that the notices miss nothing."""

    def place(self, folders: set[Path]) -> None:
        """Watches each folder, or else its nearest parent that exists."""

    async def wait(self) -> None:
        """Returns when there may be something to take."""

    def take(self) -> set[Path] | None:
        """What has changed since the last call, or None when that is not known."""

    def close(self) -> None: ...


class _NoNotices:
    @property
    def poll_seconds(self) -> float:
        return POLL_SECONDS

    def place(self, folders: set[Path]) -> None:
        pass

    async def wait(self) -> None:
        await anyio.sleep_forever()

    def take(self) -> None:
        return None

    def close(self) -> None:
        pass


def _system_notices() -> Notices:
    """Raises OSError when the system has no more to give."""
    if sys.platform == "linux":
        from wrapper.base.inotify_notices import InotifyNotices

        return InotifyNotices(POLL_SECONDS)
    else:  # noqa: RET505 - mypy skips the branch of another platform only in this form.
        from wrapper.base.portable_notices import PortableNotices

        return PortableNotices(POLL_SECONDS)


class Watcher:
    """A sync context manager. Folders can be named before it is entered."""

    def __init__(self) -> None:
        self._notices: Notices = _NoNotices()
        self._folders: set[Path] = set()
        self._placed_at = 0.0
        self._woken = False
        self._wait: anyio.CancelScope | None = None

    def __enter__(self) -> Self:
        with contextlib.suppress(OSError):
            self._notices = _system_notices()
        self._place_watches()
        return self

    def __exit__(self, *_: object) -> None:
        self._notices.close()
        self._notices = _NoNotices()

    def watch(self, folder: Path) -> None:
        """The folder need not exist yet."""
        if folder not in self._folders:
            self._folders.add(folder)
            self._place_watches()
            self.wake()

    def unwatch(self, folder: Path) -> None:
        if folder in self._folders:
            self._folders.remove(folder)
            self._place_watches()

    def wake(self) -> None:
        """Ends the current or the next `changed`."""
        self._woken = True
        if self._wait is not None:
            self._wait.cancel()

    async def changed(self) -> set[Path] | None:
        """Waits for a change directly in a watched folder. Returns as `take` does, and None after a poll."""
        try:
            with anyio.move_on_after(self._notices.poll_seconds or SAFETY_POLL_SECONDS) as self._wait:
                if self._woken:
                    self._wait.cancel()
                while True:
                    await self._notices.wait()
                    paths = self.take()
                    if paths is None or paths:
                        return paths
            if self._woken:
                return self.take()
            if time.monotonic() - self._placed_at >= SAFETY_POLL_SECONDS:
                self._place_watches()  # A watch that was refused may be granted now.
            return None
        finally:
            self._wait = None
            self._woken = False

    def take(self) -> set[Path] | None:
        """What has changed since the last look, or None when that is not known. Does not wait.

        A watched folder is listed itself when it appears, or when anything in it may have changed.
        """
        return self._notices.take()

    def _place_watches(self) -> None:
        self._placed_at = time.monotonic()
        self._notices.place(set(self._folders))
