"""The closed sets of words in events and turns. mypy, OpenAPI and the metrics' labels all follow these."""

from typing import Literal, get_args

SessionStateName = Literal["booting", "ready", "busy", "waiting", "stopping", "dead"]
TurnState = Literal["queued", "running", "complete", "failed"]
Origin = Literal["api", "terminal", "agent"]
Failure = Literal[
    "interrupted",
    "api_error",
    "crashed",
    "timeout",
    "shutdown",
    "blocked",
    "not_delivered",
    "budget",
    "cancelled",
    "invalid_output",
    "unverified",
]
StopReason = Literal["end_turn", "pause_turn", "command", Failure]
Decision = Literal["allow", "deny", "withdrawn"]
Decider = Literal["api", "terminal", "hook", "policy", "timeout", "claude"]  # claude, when it stopped asking
ApprovalKind = Literal["tool", "question", "plan"]
Intervention = Literal["steer", "interrupt", "cancel", "allow_secrets"]
OnApproval = Literal["ask", "deny"]

_SETS = (SessionStateName, TurnState, Origin, StopReason, Decision, Decider, ApprovalKind, Intervention)
# These are never masked in the fields below, even if a secret equals one: the line would no longer decode.
WORDS = frozenset(word for words in _SETS for word in get_args(words))
FIELDS = frozenset({"state", "origin", "stop_reason", "stopReason", "decision", "decided_by", "kind"})
