"""A turn's result, as the API, the journal and callbacks show it."""

import re
from typing import Any, Literal

from msgspec import UNSET, Struct, structs

from wrapper.protocol.changes import ChangedFile
from wrapper.protocol.events import BackgroundTask, CheckResult, TurnEnd, Usage
from wrapper.protocol.states import Origin, StopReason, TurnState


class Denial(Struct, frozen=True, rename="camel"):
    tool: str
    tool_use_id: str


class Verification(Struct, frozen=True, rename="camel"):
    """The last run of the session's check in a turn."""

    passed: bool
    tries: int
    exit_code: int | None  # negative for a signal, and None if it was stopped
    output: str  # its end

    @classmethod
    def of(cls, result: CheckResult) -> "Verification":
        exit_code = None if result.exit_code is UNSET else result.exit_code
        return cls(result.passed, result.tries, exit_code, result.output)

    def in_event(self) -> CheckResult:
        exit_code = UNSET if self.exit_code is None else self.exit_code
        return CheckResult(passed=self.passed, tries=self.tries, exit_code=exit_code, output=self.output)


class Turn(Struct, kw_only=True, rename="camel"):
    turn_id: str
    state: TurnState = "queued"
    origin: Origin = "api"
    caller: str = ""
    text: str = ""
    metadata: dict[str, str] = {}
    traceparent: str = ""
    final_text: str = ""
    output: Any = None
    denials: list[Denial] = []
    stop_reason: Literal[StopReason, ""] = ""
    error: str = ""
    usage: Usage | None = None
    cost_usd: float | None = None
    unknown_price: bool = False  # claude does not know a model that worked, so the cost is a guess
    transcript_gap: str = ""  # why claude could not record all of it, so that events and tokens are missing
    background_tasks: list[BackgroundTask] = []
    changes: list[ChangedFile] | None = None  # None outside a repository, and until the turn has ended
    verification: Verification | None = None  # None if the check has not run
    started_at: str | None = None
    last_activity_at: str | None = None
    completed_at: str | None = None

    @property
    def ended(self) -> bool:
        return self.state in ("complete", "failed")

    def ended_by(self, end: TurnEnd) -> "Turn":
        """For a reader that has the ending's event, and may not be able to ask for the turn again."""
        told = {
            k: v for k, v in structs.asdict(end).items() if k in self.__struct_fields__ and v is not UNSET
        }
        told["denials"] = [Denial(call.tool, call.tool_use_id) for call in end.denials]
        if end.verification:
            told["verification"] = Verification.of(end.verification)
        began = self.started_at or (end.time if end.duration_ms else None)
        return structs.replace(self, **told, started_at=began, completed_at=end.time)


def valid_traceparent(text: str) -> str:
    """W3C Trace Context has a malformed one ignored, and so this is empty for it."""
    found = re.fullmatch(r"([0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2})(-.*)?", text.strip())
    return found[1] if found else ""
