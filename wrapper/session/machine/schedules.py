"""Recognises the prompts that claude has scheduled for itself. Their hook looks like that of typed words."""

from wrapper.claude import signals as sig

# claude cuts a long prompt when it lists it, so prompts are compared by this many of their first characters.
OPENING_CHARACTERS = 400
# Past this many, the oldest is forgotten. Each Stop brings back those that are still set.
MAX_SCHEDULES = 256


class Schedules:
    def __init__(self) -> None:
        self._by_opening: dict[str, sig.Schedule] = {}
        self._has_had_any = False

    def note(self, hook: sig.Hook) -> None:
        """A schedule that is no longer listed is kept, since its prompt may be waiting in claude's queue."""
        if isinstance(hook, sig.Stopped):
            for schedule in hook.schedules:
                self._add(schedule)
        elif isinstance(hook, sig.ToolEnded) and hook.scheduled:
            self._add(hook.scheduled)

    def recognise(self, hook: sig.Prompted, *, typed: str, expects_words: bool) -> bool:
        """`typed` is what ccw has just entered. `expects_words` says that another cause is in sight."""
        if hook.notifies:
            return False
        if hook.is_scheduled:
            return True
        opening = _opening(hook.text)
        if typed and opening == _opening(typed):
            return False
        if opening in self._by_opening:
            return True
        # claude rewrites some prompts as it fires them, as in a loop. Those are known by having no sender.
        return self._has_had_any and not expects_words

    def fired(self, hook: sig.Prompted) -> sig.Schedule | None:
        """Once it is forgotten, a person who types the same words is not taken for it."""
        return self._by_opening.pop(_opening(hook.text), None)

    def _add(self, schedule: sig.Schedule) -> None:
        self._has_had_any = True
        self._by_opening[_opening(schedule.prompt)] = schedule
        if len(self._by_opening) > MAX_SCHEDULES:
            del self._by_opening[next(iter(self._by_opening))]


def _opening(prompt: str) -> str:
    return prompt.strip()[:OPENING_CHARACTERS]
