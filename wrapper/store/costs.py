"""What was spent, when, and on which model. These rows outlive the trimming of events and turns."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from wrapper.store.history import TOKEN_KINDS, JournalReader

COUNTS = ("turns", *TOKEN_KINDS)


class Cost(NamedTuple):
    time: str
    model: str  # It is empty when unknown.
    cost_usd: float | None
    counts: tuple[int, ...]  # They are in the order of COUNTS.
    unknown_price: bool = False  # claude does not know the model, so the dollars are its guess.


def added(costs: Iterable[Cost]) -> Cost:
    """The sum, with the last one's time and model. The dollars are unknown only if none of them has any."""
    times, models, dollars, counts, guesses = zip(*costs, strict=True)
    known_dollars = [amount for amount in dollars if amount is not None]
    return Cost(
        time=times[-1],
        model=models[-1],
        cost_usd=sum(known_dollars) if known_dollars else None,
        counts=tuple(sum(column) for column in zip(*counts, strict=True)),
        unknown_price=any(guesses),
    )


def write_costs(db: sqlite3.Connection, costs: Iterable[Cost]) -> None:
    db.executemany(
        f"INSERT INTO costs (time, model, cost_usd, unknown_price, {', '.join(COUNTS)}) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [(cost.time, cost.model, cost.cost_usd, cost.unknown_price, *cost.counts) for cost in costs],
    )


def costs_between(journal: JournalReader, since: str, until: str) -> list[Cost]:
    """Added up by model and quarter of an hour, since a day starts at one of those in every time zone."""
    sums = ", ".join(f"total({name})" for name in COUNTS)
    hour = "substr(time, 1, 13)"
    quarter = "substr(time, 15, 2) / 15"
    rows = journal.query(
        f"SELECT min(time), model, sum(cost_usd), max(unknown_price), {sums} FROM costs "
        f"WHERE time >= ? AND time < ? GROUP BY {hour}, {quarter}, model",
        since,
        until,
    )
    return [
        Cost(time, model, cost_usd, tuple(map(int, counts)), bool(unknown_price))
        for time, model, cost_usd, unknown_price, *counts in rows
    ]


def dollars_since(journal: JournalReader, time: str) -> float:
    rows = journal.query("SELECT total(cost_usd) FROM costs WHERE time >= ?", time)
    return float(rows[0][0]) if rows else 0.0
