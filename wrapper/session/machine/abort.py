"""Making claude stop, or leave a dialog: Escape, again each second, and at last a restart."""

import math
from typing import Literal

from msgspec import Struct

from wrapper.session.machine import messages as msg

# This is longer than claude's double-press window, in which a second Escape opens a menu.
ESCAPE_EVERY_SECONDS = 1.0
# A prompt that claude takes up during an abort is stopped this soon, without waiting for the next second.
AFTER_PROMPT_SECONDS = 0.2
# Other turns' subagents are spared for this long. After that they may be hiding whether claude has stopped.
SPARING_SECONDS = 2.5
# A claude that ignores Escape for this long is restarted.
ESCAPE_SECONDS = 15.0

Reason = Literal["interrupted", "timeout", "budget", "blocked"]
ERRORS: dict[Reason, str] = {
    "interrupted": "the turn was interrupted",
    "timeout": "the turn ran past its timeoutSeconds",
    "budget": "the turn reached a cost cap",
    "blocked": "claude does not take an attached image: it is damaged, or too large",
}


class Abort(Struct):
    state: Literal["idle", "escaping", "restarting"] = "idle"
    reason: Reason | None = None  # Without one, Escape only declines a dialog.
    next_escape: float = 0.0
    _first_escape: float = math.inf

    @property
    def has_escaped(self) -> bool:
        return self._first_escape < math.inf

    @property
    def is_under_way(self) -> bool:
        return self.reason is not None or self.state != "idle"

    def begin(self, reason: Reason) -> None:
        self.reason = reason

    def claude_took_prompt(self, now: float) -> None:
        self.next_escape = min(self.next_escape, now + AFTER_PROMPT_SECONDS)

    def escape(self, now: float, *, own_agents: bool, other_agents: bool) -> msg.Effect:
        """The key for subagents stops them all, whichever turn they belong to."""
        is_first = self.state == "idle"
        if is_first:
            self.state = "escaping"
            self._first_escape = now
        if now >= self._first_escape + ESCAPE_SECONDS:
            return self.restart("claude ignores Escape")
        self.next_escape = now + ESCAPE_EVERY_SECONDS
        if self.reason is None:
            return msg.PressEscape(subagents=own_agents, read_dialog=is_first)
        is_unheeded = now - self._first_escape > SPARING_SECONDS
        return msg.PressEscape(subagents=own_agents or (other_agents and is_unheeded))

    def restart(self, why: str) -> msg.Restart:
        self.state = "restarting"
        return msg.Restart(why)

    def dialog_closed(self) -> None:
        if self.state == "escaping" and not self.reason:
            self.state = "idle"
