"""The pauses between attempts at something that keeps failing."""

import math
import random

# Those who failed together should not all come back together.
SHORTEST_SHARE = 0.8


class Backoff:
    """Each pause is about twice the one before, up to the longest."""

    def __init__(self, first: float, longest: float = math.inf) -> None:
        self.failures = 0
        self._pause = first
        self._longest = longest

    def after_failure(self, at_least: float = 0) -> float:
        """Returns the seconds to wait. `at_least` is what the other side has asked for."""
        pause = self._pause * random.uniform(SHORTEST_SHARE, 1)
        self.failures += 1
        self._pause = min(self._pause * 2, self._longest)
        return max(pause, at_least)
