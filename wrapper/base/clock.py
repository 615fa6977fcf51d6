"""The one format for times."""

from datetime import UTC, datetime

END_OF_TIME = "~"  # sorts after every timestamp, as "" sorts before


def timestamp(seconds: float | None = None) -> str:
    moment = datetime.now(UTC) if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
