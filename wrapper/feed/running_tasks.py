"""Gives `turn_end` the subagents and background commands that are over, though claude has not said so.

claude sends no notification for a subagent that an interrupt stops, and may send a command's only in a later
turn. Without this, each reader would have to work out for itself what is still running.
"""

from collections.abc import Sequence

from msgspec import UNSET, Struct

from wrapper.protocol import events as ev
from wrapper.transcript.records.outcomes import starts_subagent

MAX_RUNNING = 1024


class _Running(Struct):
    turn_id: str
    is_subagent: bool


class RunningTasks:
    def __init__(self) -> None:
        self._running: dict[str, _Running] = {}

    def take(self, events: Sequence[ev.Event]) -> None:
        for event in events:
            match event:
                case ev.ToolResult(task=ev.TaskReport(id=task_id, status="running")):
                    self._add(task_id, _Running(event.turn_id, starts_subagent(event)))
                case ev.Text(tasks=[*reports]):
                    self._forget(reports)
                case ev.TurnEnd():
                    reports = self._over_at(event)
                    self._forget(reports)
                    event.tasks = reports or UNSET
                case ev.ClaudeExit():
                    self._running.clear()

    def _add(self, task_id: str, task: _Running) -> None:
        self._running[task_id] = task
        if len(self._running) > MAX_RUNNING:
            del self._running[next(iter(self._running))]

    def _forget(self, reports: list[ev.TaskReport]) -> None:
        for report in reports:
            self._running.pop(report.id, None)

    def _over_at(self, end: ev.TurnEnd) -> list[ev.TaskReport]:
        listed = {task.id for task in end.background_tasks}
        reports = []
        for task_id, task in self._running.items():
            if task_id in listed:
                continue
            if task.is_subagent:
                # A turn that fails takes its subagents with it, but lets its commands go on.
                if task.turn_id == end.turn_id and end.state == "failed":
                    reports.append(ev.TaskReport(task_id, "killed"))
            elif end.stop_reason == "end_turn":
                # Only after an answer does claude list what still runs.
                reports.append(ev.TaskReport(task_id, "ended"))
        return reports
