"""A turn's result, as the API, the journal and callbacks show it."""

from typing import Literal

from msgspec import Struct

from wrapper.protocol.events import BackgroundTask, Usage
from wrapper.protocol.states import Origin, StopReason, TurnState


class Turn(Struct, kw_only=True, rename="camel"):
    turn_id: str
    state: TurnState = "queued"
    origin: Origin = "api"
    final_text: str = ""
    stop_reason: Literal[StopReason, ""] = ""
    error: str = ""
    usage: Usage | None = None
    cost_usd: float | None = None
    background_tasks: list[BackgroundTask] = []
    started_at: str | None = None
    last_activity_at: str | None = None
    completed_at: str | None = None

    @property
    def ended(self) -> bool:
        return self.state in ("complete", "failed")
