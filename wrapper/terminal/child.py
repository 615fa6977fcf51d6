"""Starts a program in a PTY. Synchronous and light, so that it can run before the heavy imports."""

import contextlib
import os
import signal
import time
from collections.abc import Mapping, Sequence

from ptyprocess import PtyProcess

ROWS, COLUMNS = 40, 120


class Child:
    def __init__(self, argv: Sequence[str], environ: Mapping[str, str]) -> None:
        self.started_at = time.time()
        self._process = PtyProcess.spawn(
            list(argv), env=dict(environ), dimensions=(ROWS, COLUMNS), preexec_fn=_restore_signals
        )
        # ptyprocess's own close, wait and finaliser can block, and would compete for the exit status.
        self._process.closed = True
        self.pid: int = self._process.pid
        self.fd: int = self._process.fd
        self.exit_code: int | None = None  # negative for a signal
        os.set_blocking(self.fd, False)

    def resize(self, rows: int, columns: int) -> None:
        self._process.setwinsize(rows, columns)

    def send(self, number: signal.Signals) -> None:
        if self.exit_code is None:  # or else the pid may be someone else's
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def reap(self) -> None:
        if self.exit_code is None and (found := os.waitpid(self.pid, os.WNOHANG))[0]:
            self.exit_code = os.waitstatus_to_exitcode(found[1])

    def close(self) -> None:
        self._process.fileobj.close()


def _restore_signals() -> None:
    # Python ignores these, and a child would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
