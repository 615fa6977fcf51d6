"""The user's check of one turn: whether it is owed, whether it runs, and what it said.

    idle -> running -> judged -> idle again, when the model has been told of a failure
                    -> stopping -> idle, when the agent goes back to work or the turn is halted

A result is about the files, so it stands until the next tool call, whatever is said meanwhile.
"""

from typing import Literal

from msgspec import Struct

from wrapper.session.machine import messages as msg

# A schedule that fires more often than the check takes would otherwise keep the turn open for ever.
MAX_DISTURBED_RUNS = 10


class Check(Struct):
    max_tries: int = 0  # It is 0 for a turn that is never checked.
    is_required: bool = False  # Even if the turn changes nothing.
    state: Literal["idle", "running", "stopping", "judged"] = "idle"
    _may_have_changed: bool = False
    _failures: int = 0
    _disturbed_runs: int = 0
    _result: msg.Verified | None = None

    @classmethod
    def of(cls, request: msg.Submit, max_tries: int) -> "Check":
        if request.verify is False:
            return cls()
        return cls(max_tries, is_required=request.verify is True)

    @property
    def is_owed(self) -> bool:
        return self.max_tries > 0 and (self.is_required or self._may_have_changed)

    @property
    def has_processes(self) -> bool:
        return self.state in ("running", "stopping")

    @property
    def has_tries_left(self) -> bool:
        return self._failures < self.max_tries

    @property
    def is_always_disturbed(self) -> bool:
        return self._disturbed_runs >= MAX_DISTURBED_RUNS

    def note_changes(self, has_changed: bool | None) -> None:
        """When no snapshot can tell, any tool call counts as a change."""
        if has_changed is not None:
            self._may_have_changed = has_changed

    def tool_started(self) -> None:
        self._may_have_changed = True
        if self.state in ("running", "judged"):
            self._disturbed_runs += 1
        if self.state == "judged":
            self.state = "idle"
            self._result = None
        self.stop()

    def stop(self) -> None:
        if self.state == "running":
            self.state = "stopping"

    def run(self, turn_id: str) -> msg.Verify:
        self.state = "running"
        self.is_required = True  # Undoing its change must not get the agent out of a check that has failed.
        return msg.Verify(turn_id, attempt=self._failures + 1)

    def take(self, result: msg.Verified) -> None:
        if self.state == "running":
            self.state = "judged"
            self._result = result
        elif self.state == "stopping":
            self.state = "idle"

    def use_result(self) -> msg.Verified | None:
        """A failure is given out once, and costs a try."""
        result = self._result
        if result and not result.passed:
            self.state = "idle"
            self._result = None
            self._failures += 1
        return result
