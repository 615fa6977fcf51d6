"""Talks to sessions, on this machine or elsewhere. Programs start with `connect`; docs/api.md shows how.

The names below are loaded at first use, as ccw's own commands need none of them.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wrapper.base.errors import CcwError
    from wrapper.client.agent import Agent, connect
    from wrapper.client.errors import (
        BadRequest,
        Conflict,
        Gone,
        NotFound,
        Refused,
        Unauthorized,
        Unavailable,
        Unresponsive,
    )
    from wrapper.protocol.bodies import Attachment, Decision, OpenApproval
    from wrapper.protocol.turns import Turn

__all__ = [
    "Agent",
    "Attachment",
    "BadRequest",
    "CcwError",
    "Conflict",
    "Decision",
    "Gone",
    "NotFound",
    "OpenApproval",
    "Refused",
    "Turn",
    "Unauthorized",
    "Unavailable",
    "Unresponsive",
    "connect",
]


def __getattr__(name: str) -> object:
    for module in ("client.errors", "protocol.bodies", "client.agent") if name in __all__ else ():
        if found := getattr(importlib.import_module(f"wrapper.{module}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
