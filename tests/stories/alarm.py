"""Makes a scheduled prompt fall due within seconds, where claude's own schedules go by whole minutes.

claude keeps a durable schedule in a file that it watches. One that is dated back there fires at the next
tick of claude's real scheduler, which is within a second or two.
"""

import json
import time

# No story runs at that minute, so the prompt cannot fire before it is dated back.
FAR_OFF = "17 3 29 2 *"


class Alarm:
    def __init__(self, story, folder):
        self._file = folder / ".claude/scheduled_tasks.json"
        self._delay = story.alarm_seconds
        self._noticed_at = None
        self.has_rung = False

    def ring_when_due(self):
        if self.has_rung or not self._tasks():
            return
        self._noticed_at = self._noticed_at or time.time()
        if time.time() >= self._noticed_at + self._delay:
            [task] = self._tasks()
            # claude works out a task's time only once for each id.
            task |= {"id": task["id"][::-1], "cron": "* * * * *", "createdAt": task["createdAt"] - 120_000}
            self._file.write_text(json.dumps({"tasks": [task]}))
            self.has_rung = True

    @property
    def is_set(self):
        return bool(self._tasks())

    def _tasks(self):
        try:
            return json.loads(self._file.read_bytes())["tasks"]
        except (OSError, ValueError):  # There is none, or claude is writing it.
            return []
