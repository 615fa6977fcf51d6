"""Making claude stop, or leave a dialog: Escape, again each second, and at last a restart."""

import math
from typing import Literal

from msgspec import Struct

from wrapper.session.machine import messages as msg

ESCAPE_EVERY_SECONDS = 1.0  # over claude's double-press window, in which a second Escape opens a menu
SPARING_SECONDS = 2.5
ESCAPE_SECONDS = 15.0  # a claude that ignores Escape for this long is restarted

Reason = Literal["interrupted", "timeout", "budget", "blocked"]
ERRORS: dict[Reason, str] = {
    "interrupted": "the turn was interrupted",
    "timeout": "the turn ran past its timeoutSeconds",
    "budget": "the turn reached a cost cap",
    "blocked": "claude does not take an attached image: it is damaged, or too large",
}


class Abort(Struct):
    state: Literal["idle", "escaping", "restarting"] = "idle"
    reason: Reason | None = None  # without one, Escape only declines a dialog
    next_escape: float = 0.0
    _first_escape: float = math.inf

    @property
    def has_escaped(self) -> bool:
        return self._first_escape < math.inf

    @property
    def is_under_way(self) -> bool:
        return self.reason is not None or self.state != "idle"

    def escape(self, now: float, *, own_agents: bool, other_agents: bool) -> msg.Effect:
        """One key stops all subagents. Another turn's are spared, unless they hide whether claude stopped."""
        first = self.state == "idle"
        if first:
            self.state, self._first_escape = "escaping", now
        if now >= self._first_escape + ESCAPE_SECONDS:
            return self.restart("claude ignores Escape")
        self.next_escape = now + ESCAPE_EVERY_SECONDS
        is_unheeded = self.reason is not None and now - self._first_escape > SPARING_SECONDS
        return msg.PressEscape(
            own_agents or (other_agents and is_unheeded), read_dialog=first and not self.reason
        )

    def restart(self, why: str) -> msg.Restart:
        self.state = "restarting"
        return msg.Restart(why)

    def dialog_closed(self) -> None:
        if self.state == "escaping" and not self.reason:
            self.state = "idle"
