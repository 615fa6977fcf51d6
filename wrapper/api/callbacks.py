"""Posts each turn's result to its callback URL."""

from wrapper.config import Settings
from wrapper.feed.live import Feed
from wrapper.metrics import Metrics
from wrapper.session.turns import Turns


class Callbacks:
    def __init__(self, settings: Settings, turns: Turns, feed: Feed, metrics: Metrics) -> None:
        self._turns = turns

    async def run(self) -> None:
        """Delivers until it is cancelled."""

    async def flush(self) -> None:
        """Tries all that is owed once more, at once, while `run` runs. The caller sets a deadline."""
