"""Reads from hook payloads the prompts that claude has scheduled for itself."""

from typing import Any

import msgspec

from wrapper.base.clock import timestamp
from wrapper.claude.signals import Schedule

# What `UserPromptSubmit` gives as the source of a scheduled prompt. 2.1.358 documents it, and leaves it out.
SOURCES = ("loop_wakeup", "schedule_wakeup")


class Listed(msgspec.Struct):
    """An entry in a Stop hook's list."""

    id: str = ""
    prompt: str = ""
    schedule: str = ""
    recurring: bool = False
    next_fire_at: float | None = None  # In milliseconds since 1970.

    def as_schedule(self) -> Schedule:
        # The description leaves the prompt out: claude cuts a long one, and half a secret is not masked.
        if self.recurring or not self.next_fire_at:
            description = f"a prompt on the schedule {self.schedule}"
        else:
            description = f"a wake-up at {timestamp(self.next_fire_at / 1000)}"
        return Schedule(self.id, self.prompt, self.recurring, description)


def set_by_call(tool: str, tool_use_id: str, tool_input: Any, response: Any) -> Schedule | None:
    """A prompt can fall due before any Stop has listed it, so the call that sets it counts too."""
    match tool, tool_input, response:
        case "CronCreate", {"prompt": str(prompt)}, {"id": str(schedule_id)}:
            return Schedule(schedule_id, prompt, recurs=bool(response.get("recurring")))
        case "ScheduleWakeup", {"prompt": str(prompt)}, {"scheduledFor": due} if due:
            return Schedule(tool_use_id, prompt, recurs=False)  # Its own id is not in the result.
    return None
