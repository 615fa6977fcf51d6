"""Tells the old records of a resumed conversation from those of new work. It reads no clock itself.

claude writes some old records only after a resume, and under the next prompt's id: the whole conversation
when it forks one, and an ending that it makes up for a turn that was cut off. None of them is a new turn's.
"""

from datetime import datetime

# A record is stamped before it is written, so only a step of the clock can put it further ahead than this.
AHEAD_SECONDS = 1.0
# Each of these prompts may have been refused by a hook, and then has no record.
MAX_PROMPTS = 1024


class OldRecords:
    def __init__(self) -> None:
        self._resumed_at: float | None = None  # By the monotonic clock, until the history has ended.
        self._new_prompts: list[str] = []

    def resumed(self, now: float) -> None:
        self._resumed_at = now
        self._new_prompts = []

    def prompted(self, prompt_id: str) -> None:
        if self._resumed_at is not None:
            self._new_prompts = [*self._new_prompts, prompt_id][-MAX_PROMPTS:]

    def includes(self, began_prompt: str, written_at: str, *, now: float, wall_time: float) -> bool:
        """Takes each record in the order of its file. `began_prompt` is the id of a prompt that it is."""
        if began_prompt and began_prompt in self._new_prompts:
            self._resumed_at = None  # All that follows the first new prompt is new, whatever its time says.
        if self._resumed_at is None:
            return False
        # A command has no such record. Until there is one, a record is new if it is younger than the resume.
        # The resume's age comes from the monotonic clock, so this holds after the wall clock has stepped.
        try:
            age = wall_time - datetime.fromisoformat(written_at).timestamp()
        except ValueError:
            return False  # Only claude's bookkeeping has no time.
        return not -AHEAD_SECONDS <= age <= now - self._resumed_at
