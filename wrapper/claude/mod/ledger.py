"""Turns readings of claude's running total into charges. ccw keeps no prices of its own."""

from typing import NamedTuple

from wrapper.claude.mod.reports import Reading

ROUNDING = 1e-12


class Charge(NamedTuple):
    usd: float
    model: str
    agent_id: str = ""  # empty for the main agent and for side calls
    unknown_price: bool = False  # claude does not know the model, and has used another one's price


class CostLedger:
    """For one launch of claude."""

    def __init__(self) -> None:
        self.last: Reading | None = None
        self.unknown_models: set[str] = set()

    def restart_numbering(self) -> None:
        if self.last:
            self.last.number = 0

    def take(self, reading: Reading) -> list[Charge]:
        """What has been spent since the last reading."""
        self._note_unknown_models(reading)
        last = self.last
        if last and _is_outdated(reading, last):
            return []
        self.last = reading
        # `/clear` zeroes the total, and a resume loads one that was counted when it was spent.
        if last is None or not _is_of_one_total(reading, last):
            return []

        # The total includes the subagents' figures. What they do not explain is the main agent's.
        left = reading.cost.usd - last.cost.usd
        before = {agent.id: agent.cost.usd for agent in last.agents}
        charges = []
        for agent in reading.agents:
            growth = agent.cost.usd - before.get(agent.id, 0)
            share = max(min(growth, left), 0)
            charges.append(self._charge(share, agent.model or reading.model, agent.id))
            left -= share
        charges.append(self._charge(left, reading.model, ""))
        return [charge for charge in charges if charge.usd > ROUNDING]

    def _charge(self, usd: float, model: str, agent_id: str) -> Charge:
        name = plain_name(model)
        return Charge(usd, name, agent_id, unknown_price=name in self.unknown_models)

    def _note_unknown_models(self, reading: Reading) -> None:
        for agent in reading.agents:
            if agent.cost.has_unknown_price:
                self.unknown_models.add(plain_name(agent.model or reading.model))
        # The total stays marked for good, so it tells of the main model only if no other one explains it.
        is_unexplained = reading.cost.has_unknown_price and not self.unknown_models
        if reading.is_model_unknown or is_unexplained:
            self.unknown_models.add(plain_name(reading.model))


def plain_name(model: str) -> str:
    """Without a suffix such as `[1m]`, so that a model's dollars and its tokens have one name."""
    return model.partition("[")[0]


def _is_of_one_total(reading: Reading, last: Reading) -> bool:
    return (reading.conversation, reading.started_at) == (last.conversation, last.started_at)


def _is_outdated(reading: Reading, last: Reading) -> bool:
    # Numbers begin again when the mod is reloaded, and a late one can follow that. But a total only grows.
    has_grown = _is_of_one_total(reading, last) and reading.cost.usd > last.cost.usd
    return reading.number <= last.number and not has_grown
