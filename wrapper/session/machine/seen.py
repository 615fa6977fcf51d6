"""What is known of claude's terminal: its status as it was last read, and whether a person is there."""

import math

from msgspec import Struct

from wrapper.claude import signals as sig
from wrapper.session.machine import messages as msg

# Work that starts this soon after a person's Enter is taken to be theirs.
PERSON_SECONDS = 5.0


class Seen(Struct):
    mode: sig.Mode = "busy"
    since: float = -math.inf
    drawn_at: float = -math.inf  # When a command's dialog last changed.
    attended: bool = False
    has_approval: bool = False  # A request that waits explains a dialog.
    _request_shown_at: float = -math.inf  # The last moment at which a request with a dialog was waiting.
    _person_entered_at: float = -math.inf

    @property
    def shows_decided_request(self) -> bool:
        """The status still has a request's dialog for a moment after the decision."""
        return self.mode == "dialog" and self.since <= self._request_shown_at

    @property
    def has_watched_dialog(self) -> bool:
        """A dialog that a person is looking at is theirs to close."""
        return self.mode == "dialog" and self.attended

    def take(self, message: msg.Input, now: float) -> None:
        match message:
            case sig.Status():
                self.mode = message.mode
                self.since = now - message.age
            case msg.Attended():
                self.attended = message.attended
            case msg.DialogDrawn():
                self.drawn_at = now
            case msg.PersonTyped(enter=True):
                self._person_entered_at = now

    def note_approvals(self, waiting: list[msg.Approval], now: float) -> None:
        self.has_approval = bool(waiting)
        if any(approval.asked.has_dialog for approval in waiting):
            self._request_shown_at = now

    def person_just_entered(self, now: float) -> bool:
        return now - self._person_entered_at < PERSON_SECONDS

    def forget_enter(self) -> None:
        """One Enter explains one turn."""
        self._person_entered_at = -math.inf

    def claude_gone(self) -> None:
        """The next claude is not at rest until it says so."""
        self.mode = "busy"
