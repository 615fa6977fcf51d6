"""Turns readings of claude's running total into charges. ccw keeps no prices of its own."""

from typing import NamedTuple

from wrapper.claude.mod.reports import Reading

ROUNDING = 1e-12


class Charge(NamedTuple):
    usd: float
    model: str
    agent_id: str = ""  # empty for the main agent and for side calls


class Ledger:
    """For one launch of claude."""

    def __init__(self) -> None:
        self.last: Reading | None = None
        self._agents: dict[str, float] = {}

    def restart_numbering(self) -> None:
        if self.last:
            self.last.number = 0

    def take(self, reading: Reading) -> list[Charge]:
        """What has been spent since the last reading."""
        last = self.last
        is_same = last and (last.conversation, last.started_at) == (reading.conversation, reading.started_at)
        # A total only grows. Numbers begin again when the mod is reloaded, and a late one can follow that.
        if last and reading.number <= last.number and not (is_same and reading.cost.usd > last.cost.usd):
            return []
        earlier, self._agents = self._agents, {agent.id: agent.cost.usd for agent in reading.agents}
        self.last = reading
        # `/clear` zeroes the total, and a resume loads one that was counted when it was spent.
        if not (last and is_same):
            return []
        left, charges = reading.cost.usd - last.cost.usd, []
        for agent in reading.agents:
            share = max(min(agent.cost.usd - earlier.get(agent.id, 0), left), 0)
            charges.append(Charge(share, _as_in_the_api(agent.model or reading.model), agent.id))
            left -= share
        charges.append(Charge(left, _as_in_the_api(reading.model)))
        return [charge for charge in charges if charge.usd > ROUNDING]


def _as_in_the_api(model: str) -> str:
    """Without a suffix such as `[1m]`, so that a model's dollars and its tokens have one name."""
    return model.partition("[")[0]
