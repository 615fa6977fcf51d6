"""Follows a plain claude's transcript for `ccw watch`, masked as a session would mask it."""

import contextlib
import os
import sys
from collections import deque
from collections.abc import Callable
from pathlib import Path

import anyio
import anyio.lowlevel
import psutil
import structlog

from wrapper.claude.home import Home
from wrapper.claude.running import Running, still_running
from wrapper.claude.secrets import ClaudeSecrets
from wrapper.config.settings import Settings
from wrapper.feed.renderer import Renderer
from wrapper.protocol.events import SessionState
from wrapper.transcript.follow.tailer import Tailer

POLL_SECONDS = 0.25
MISSES = 8  # its status file is unreadable for a moment at each change


class PlainFollower:
    def __init__(self, claude: Running, settings: Settings, last: int) -> None:
        self._claude = claude
        self._last = last
        self._home = Home(os.environ)
        variables: dict[str, str] = {}
        with contextlib.suppress(psutil.Error):  # its terminal may have secrets that this one lacks
            variables = psutil.Process(claude.pid).environ()
        folder = Path(claude.folder)
        self._renderer = Renderer(settings, folder, ClaudeSecrets(os.environ, (), list(variables.items())))
        structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))

    def run(self, show: Callable[[bytes], None]) -> None:
        """Gives `show` each event's JSON, from the last few on, until claude ends."""
        anyio.run(self._follow, show)

    async def _follow(self, show: Callable[[bytes], None]) -> None:
        backlog: deque[bytes] = deque(maxlen=self._last)
        take: Callable[[bytes], None] = backlog.append

        def deliver(lines: bytes) -> None:
            for line in lines.splitlines():
                take(line)

        tailer = Tailer(deliver=lambda batch: deliver(self._renderer.render(batch.events)))
        self._look(tailer)
        await tailer.drain()
        take = show
        deliver(b"\n".join(backlog))
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(tailer.run)
            misses = 0
            while misses < MISSES:
                await anyio.sleep(POLL_SECONDS)
                misses = 0 if self._look(tailer) else misses + 1
            tasks.cancel_scope.cancel()
        await tailer.drain(final=True)
        ended = SessionState(state="dead", session_id=self._claude.session_id, activity="dead")
        deliver(self._renderer.render([ended]))

    def _look(self, tailer: Tailer) -> bool:
        """`/clear` and a worktree each bring another transcript."""
        claude = still_running(self._home.status_file(self._claude.pid))
        if claude and (transcript := claude.transcript(self._home)):
            self._claude = claude
            self._renderer.work_in(Path(claude.folder))
            tailer.follow(transcript)
        return bool(claude)
