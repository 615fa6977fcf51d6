"""Keeps `/resume` out of a conversation that another claude has open.

Only the hook that begins the conversation tells which one a title or claude's list has chosen, and that
hook cannot refuse. But claude writes nothing there until the hook returns. So it is killed first, and its
relaunch goes on with the conversation that it had.
"""

import signal

import structlog

from wrapper.claude.home import Home
from wrapper.claude.hooks import payloads
from wrapper.claude.launch import open_elsewhere
from wrapper.claude.process import Claude

log = structlog.get_logger()


class ResumeGuard:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._untold = ""

    def refuses(self, payload: payloads.Payload, claude: Claude) -> bool:
        """The boot has a check of its own, since there is no conversation to go back to then."""
        if not (payload.resumes and claude.session_started):
            return False
        other = open_elsewhere.holder_of(self._home, payload.session_id, own_pid=claude.status.pid)
        if not other:
            return False
        cause = open_elsewhere.describe(other)
        claude.refusal = self._untold = f"ccw refused /resume: {cause}"
        log.warning("/resume is refused, and claude restarts in the conversation it had", cause=cause)
        claude.child.send(signal.SIGKILL)
        return True

    def tell_at_start(self) -> bytes:
        """The answer to the next launch's first hook, for a person who typed the command."""
        untold, self._untold = self._untold, ""
        return payloads.tell_person(untold) if untold else b""
