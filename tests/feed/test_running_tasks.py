"""What `turn_end` says of the tasks that claude has sent no notification for."""

import pytest
from msgspec import UNSET

from wrapper.feed.running_tasks import RunningTasks
from wrapper.protocol import events as ev

IDS = {"session_id": "", "transcript_uuid": "", "ts": "", "turn_id": "t"}


def started(tool, task_id):
    result = {"tool_use_id": "", "is_error": False, "content": "", "attachments": []}
    return ev.ToolResult(**IDS, **result, tool=tool, task=ev.TaskReport(task_id, "running"))


def end(stop_reason, turn_id="t", listed=()):
    return ev.TurnEnd(
        turn_id=turn_id,
        origin="api",
        state="complete" if stop_reason == "end_turn" else "failed",
        stop_reason=stop_reason,
        final_text="",
        error="",
        duration_ms=0,
        background_tasks=[ev.BackgroundTask(task_id) for task_id in listed],
    )


def reported_by_the_last_of(*events):
    RunningTasks().take([started("Agent", "agent"), started("Bash", "shell"), *events])
    return events[-1].tasks


@pytest.mark.parametrize(
    ("ending", "reports"),
    [
        (end("interrupted"), [ev.TaskReport("agent", "killed")]),
        (end("cancelled", "queued"), UNSET),
        (end("end_turn"), [ev.TaskReport("shell", "ended")]),
        (end("end_turn", listed=["shell"]), UNSET),
    ],
)
def test_an_ending_names_the_tasks_that_are_over(ending, reports):
    assert reported_by_the_last_of(ending) == reports


@pytest.mark.parametrize(
    "earlier",
    [
        end("end_turn"),
        ev.Text(**IDS, role="user", text="", tasks=[ev.TaskReport("shell", "failed")]),
        ev.ClaudeExit(exit_code=1, expected=False),
    ],
)
def test_a_task_ends_only_once(earlier):
    assert reported_by_the_last_of(earlier, end("end_turn", "later")) is UNSET
