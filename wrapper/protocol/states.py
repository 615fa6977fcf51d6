"""The closed sets of words in events and turns. mypy, OpenAPI and the metrics' labels all follow these."""

from typing import Literal

SessionStateName = Literal["booting", "ready", "busy", "waiting", "stopping", "dead"]
TurnState = Literal["queued", "running", "complete", "failed"]
Origin = Literal["api", "terminal", "agent"]
Failure = Literal["interrupted", "api_error", "crashed", "timeout", "shutdown", "blocked", "not_delivered"]
StopReason = Literal["end_turn", "command", Failure]
Decision = Literal["allow", "deny", "withdrawn"]
Decider = Literal["api", "timeout", "claude"]  # claude, when it stopped asking
