"""Change notices from watchfiles, for macOS and every other system without inotify.

They come from a thread and a little late, so they can never prove that nothing has changed. Each one only
says that it is time to look.
"""

import contextlib
import os
import socket
import threading
from pathlib import Path

import anyio

# This is watchfiles' documented lower layer. Unlike `watch`, it has placed its watches when it returns.
from watchfiles._rust_notify import RustNotify, WatchfilesRustInternalError

from wrapper.base.files import nearest_folder

STEP_MILLISECONDS = 10  # watchfiles sleeps in such steps, and reports a change after one or two of them.
POLL_SECONDS = 1.0  # macOS can keep back the notice of a write until the writer closes the file.


class PortableNotices:
    def __init__(self, fallback_seconds: float) -> None:
        """`fallback_seconds` is how often to poll while the system refuses a watch."""
        self.poll_seconds = fallback_seconds
        self._fallback_seconds = fallback_seconds
        self._folders: set[Path] = set()
        self._watched: set[tuple[str, int]] = set()  # Each path with its inode, which shows a replacement.
        self._thread: threading.Thread | None = None
        self._stop = threading.Event()
        # The thread writes a byte to one end for each notice, which wakes the loop at the other.
        self._ring, self._bell = socket.socketpair()
        self._ring.setblocking(False)
        self._bell.setblocking(False)

    def place(self, folders: set[Path]) -> None:
        self._folders = folders
        try:
            nearest = {(str(folder), os.stat(folder).st_ino) for folder in map(nearest_folder, folders)}
            if nearest != self._watched:
                self._restart(nearest)
        except (OSError, WatchfilesRustInternalError):
            self.poll_seconds = self._fallback_seconds
            self._watched = set()

    async def wait(self) -> None:
        await anyio.wait_readable(self._bell)
        self._bell.recv(4096)
        self.place(self._folders)  # The notice may be of a folder that came or went.

    def take(self) -> None:
        """Leaves the notices for `wait`, so that each one leads to a look."""

    def close(self) -> None:
        self._end_thread()
        self._ring.close()
        self._bell.close()

    def _restart(self, nearest: set[tuple[str, int]]) -> None:
        """watchfiles cannot change its paths, so a new watch takes over from the old one."""
        notify = RustNotify(
            [path for path, _ in nearest],
            debug=False,
            force_polling=False,
            poll_delay_ms=0,
            recursive=False,
            ignore_permission_denied=False,
        )
        self._end_thread()
        self._watched = nearest
        self.poll_seconds = POLL_SECONDS
        self._stop.clear()
        self._thread = threading.Thread(target=self._relay, args=(notify,), daemon=True)
        self._thread.start()
        self._notify()  # The old watch's last notices are lost, and a deeper folder may exist by now.

    def _end_thread(self) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join()  # It takes one step at most.

    def _relay(self, notify: RustNotify) -> None:
        # If watchfiles fails, the slow poll goes on alone.
        with notify, contextlib.suppress(WatchfilesRustInternalError):
            while notify.watch(1, STEP_MILLISECONDS, 0, self._stop) != "stop":
                self._notify()

    def _notify(self) -> None:
        with contextlib.suppress(BlockingIOError):  # Enough are waiting already.
            self._ring.send(b"!")
