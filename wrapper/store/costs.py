"""What was spent, when, and on which model. These rows outlive the trimming of events and turns."""

from collections.abc import Iterable
from typing import NamedTuple

from wrapper.store.history import TOKEN_KINDS, Stored

# It is added to any journal that lacks it. The schema's version stays, so 0.1.0 can still open the file.
TABLE = """CREATE TABLE IF NOT EXISTS costs (
    time TEXT NOT NULL, model TEXT NOT NULL, cost_usd REAL, turns INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL,
    cache_creation_input_tokens INTEGER NOT NULL, cache_read_input_tokens INTEGER NOT NULL
)"""
INDEX = "CREATE INDEX IF NOT EXISTS costs_by_time ON costs (time)"
COUNTS = ("turns", *TOKEN_KINDS)
SUMS = ", ".join(f"total({name})" for name in COUNTS)


class Cost(NamedTuple):
    time: str
    model: str  # empty when unknown
    cost_usd: float | None
    counts: tuple[int, ...]  # in the order of COUNTS


def added(costs: Iterable[Cost]) -> Cost:
    """With the last one's time and model. The dollars are unknown only if none of them has any."""
    times, models, dollars, counts = zip(*costs, strict=True)
    known = [cost for cost in dollars if cost is not None]
    return Cost(
        times[-1], models[-1], sum(known) if known else None, tuple(map(sum, zip(*counts, strict=True)))
    )


def costs_between(stored: Stored, since: str, until: str) -> list[Cost]:
    """Added up by model and quarter of an hour, since a day starts at one of those in every time zone."""
    found = [cost for cost in unrecorded(stored) if since <= cost.time < until]
    if stored.has_table("costs"):
        rows = stored.query(
            f"SELECT min(time), model, sum(cost_usd), {SUMS} FROM costs WHERE time >= ? AND time < ? "
            "GROUP BY substr(time, 1, 13), substr(time, 15, 2) / 15, model",
            since,
            until,
        )
        found += [Cost(time, model, cost, tuple(map(int, counts))) for time, model, cost, *counts in rows]
    return found


def dollars_since(stored: Stored, time: str) -> float:
    rows = (
        stored.query("SELECT total(cost_usd) FROM costs WHERE time >= ?", time)
        if stored.has_table("costs")
        else []
    )
    return float(rows[0][0]) if rows else 0.0


def unrecorded(stored: Stored) -> list[Cost]:
    """The turns that 0.1.0 ended. It kept their tokens, and no row here."""
    latest, recorded = "", [0] * len(COUNTS)
    if stored.has_table("costs") and (
        rows := stored.query(f"SELECT ifnull(max(time), ''), {SUMS} FROM costs")
    ):
        latest, *recorded = rows[0]
    totals = [stored.counters.get(name, 0) for name in ("turns_ended", *TOKEN_KINDS)]
    if latest and totals[0] <= recorded[0]:
        return []
    tokens = ", ".join(f"ifnull(json_extract(turn, '$.usage.{kind}'), 0)" for kind in TOKEN_KINDS)
    rows = stored.query(
        f"SELECT json_extract(turn, '$.completedAt') AS time, 1, {tokens} "
        "FROM (SELECT CAST(body AS TEXT) AS turn FROM turns WHERE ended) WHERE time > ? ORDER BY time",
        latest,
    )
    found = [Cost(time, "", None, tuple(counts)) for time, *counts in rows]
    if found:
        # Turns that it has trimmed survive only in its counters. They are dated with the oldest that is left.
        counted = zip(totals, recorded, added(found).counts, strict=True)
        if (trimmed := tuple(max(total - int(old) - new, 0) for total, old, new in counted))[0]:
            found.insert(0, found[0]._replace(counts=trimmed))
    return found
