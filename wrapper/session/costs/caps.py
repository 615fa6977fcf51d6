"""The cost caps: what each piece of work may still spend. No I/O, and no clock."""

import math

from msgspec import Struct

from wrapper.base.recent import Recent
from wrapper.protocol.states import Origin

REMEMBERED_AGENTS = 1000
ROUNDING = 1e-9  # A sum of floats can fall this far short of a cap that it has reached.


class _Allowance(Struct):
    cap: float = math.inf
    is_callers: bool = False  # it came with the message, and not from the settings
    spent: float = 0.0

    @property
    def is_used_up(self) -> bool:
        return self.spent >= self.cap - ROUNDING


class Budget:
    def __init__(self, turn_cap: float | None, daily_cap: float | None) -> None:
        self._turn_cap = turn_cap or math.inf
        self._daily_cap = daily_cap or math.inf
        self._latest = _Allowance(self._turn_cap)
        # Work that runs beside the open turn has the same cap, and does not use up the turn's.
        self._beside = _Allowance(self._turn_cap)
        self._of_agents: Recent[str, _Allowance] = Recent(REMEMBERED_AGENTS)

    @property
    def has_cap(self) -> bool:
        caps = (allowance.cap for allowance in (self._latest, *self._of_agents.values()))
        return min(self._daily_cap, *caps) < math.inf

    def begin_turn(self, origin: Origin, cap: float | None) -> None:
        # A turn that claude begins by itself, as for a task's notification, goes on with the work before it.
        # A new allowance would let that work outspend its caller's cap, or resume after it was stopped.
        if origin == "agent" and (self._latest.is_callers or self._latest.is_used_up):
            return
        self._latest = _Allowance(min(cap or math.inf, self._turn_cap), is_callers=bool(cap))
        self._beside = _Allowance(self._latest.cap)

    def adopt(self, agent_id: str) -> None:
        """This subagent works for the open turn, and draws on its allowance even after it has ended."""
        self._of_agents[agent_id] = self._latest

    def charge(self, agent_id: str, usd: float, *, beside_turn: bool = False) -> None:
        self._allowance_of(agent_id, beside_turn).spent += usd

    def _allowance_of(self, agent_id: str, beside_turn: bool) -> _Allowance:
        if agent_id in self._of_agents:
            return self._of_agents[agent_id]
        return self._beside if beside_turn else self._latest

    def refusal(self, agent_id: str, spent_today: float, *, beside_turn: bool = False) -> str:
        """Why this agent may make no more requests, or nothing."""
        allowance = self._allowance_of(agent_id, beside_turn)
        if spent_today >= self._daily_cap - ROUNDING:
            cap = f"the daily cap of ${self._daily_cap:g} (CCW_DAILY_COST_USD)"
            return f"{cap} is reached, with ${spent_today:.4f} spent; it renews at 00:00 UTC"
        if allowance.is_used_up:
            return f"the turn's cap of ${allowance.cap:g} is reached, with ${allowance.spent:.4f} spent"
        return ""
