"""Which tasks run, which owe a report, and whose they are."""

import pytest

from wrapper.claude import signals as sig
from wrapper.protocol.events import BackgroundTask
from wrapper.session.machine import tasks as module
from wrapper.session.machine.tasks import Tasks


def starts(agent):
    return sig.SubagentStarted(agent_id=agent)


def stops(agent):
    return sig.SubagentStopped(agent_id=agent)


def leaves(task, kind="shell", by=""):
    return sig.ToolEnded(tool_use_id="u", agent_id=by, left_running=(task, kind))


def reports(task, outcome="completed"):
    return sig.Prompted(notifies=frozenset(task), outcome=outcome)


def lists(*tasks):
    return sig.Stopped(text="", tasks=tuple(BackgroundTask(task, "shell") for task in tasks))


def after(*hooks, own=True, tasks=None, by_call=False):
    tasks = tasks or Tasks()
    for hook in hooks:
        tasks.note(hook, own, by_call=by_call)
    return tasks


PARENT = [starts("a"), leaves("b", "subagent", by="a")]
# The hooks, and then for task `a`: whether it runs, and how many reports it owes.
CASES = {
    "an agent starts": ([starts("a")], (True, 1)),
    "its start is told twice": ([starts("a"), starts("a")], (True, 1)),
    "it stops": ([starts("a"), stops("a")], (False, 1)),
    "the API fails it": ([starts("a"), sig.ApiFailed(agent_id="a", error="")], (False, 1)),
    "it reports": ([starts("a"), stops("a"), reports("a")], (False, 0)),
    "another reports": ([starts("a"), stops("a"), reports("b")], (False, 1)),
    "it fails": ([starts("a"), reports("a", "failed")], (False, 0)),
    "a hook makes it go on": (
        [starts("a"), stops("a"), sig.ToolStarted(agent_id="a", tool_use_id="u", tool="")],
        (True, 1),
    ),
    "it wakes before its report": ([starts("a"), stops("a"), starts("a")], (True, 2)),
    "that report comes late": ([starts("a"), stops("a"), starts("a"), reports("a")], (True, 1)),
    "it wakes for its shell": ([starts("a"), leaves("s", by="a"), stops("a"), starts("a")], (True, 2)),
    "it wakes for a shell that had ended": (
        [starts("a"), leaves("s", by="a"), lists("a"), stops("a"), starts("a")],
        (True, 2),
    ),
    "it wakes for its agent": ([*PARENT, stops("a"), stops("b"), starts("a")], (True, 1)),
    "the same, after a report": ([*PARENT, stops("a"), reports("a"), stops("b"), starts("a")], (True, 1)),
    "a Stop does not list it": ([starts("a"), lists()], (False, 1)),
    "a Stop lists a shell first": ([lists("a")], (True, 1)),
    "a shell is no longer listed": ([leaves("a"), lists()], (False, 1)),
    "a shell reports": ([leaves("a"), reports("a")], (False, 0)),
    "it is listed again after that": ([leaves("a"), reports("a"), lists("a")], (True, 1)),
    "a monitor ticks": ([leaves("a"), reports("a", "running")], (True, 1)),
    "its parent fails": ([starts("p"), leaves("a", by="p"), reports("p", "failed")], (False, 0)),
    "its parent takes its report": ([starts("p"), leaves("a", by="p"), lists("p"), stops("p")], (False, 0)),
    "its parent wakes for it": (
        [starts("p"), leaves("a", by="p"), stops("p"), lists(), starts("p")],
        (False, 0),
    ),
    "its parent pauses for it": ([starts("p"), leaves("a", by="p"), stops("p")], (True, 1)),
}


@pytest.mark.parametrize("name", CASES)
def test_what_a_task_is_doing(name):
    hooks, state = CASES[name]
    task = after(*hooks).get("a")
    assert (task.running, task.reports_due) == state


def test_a_list_that_misses_them_ends_another_turns_workflow_but_not_its_subagent():
    tasks = after(starts("a"), leaves("w", "workflow"), lists(), own=False)
    assert (tasks.is_running("a"), tasks.is_running("w")) == (True, False)


def test_a_foreground_subagent_is_forgotten_with_its_result():
    assert after(starts("a"), sig.ToolEnded(tool_use_id="u", waited_for="a")).get("a") is None


def test_only_a_subagents_shell_is_ended_by_the_transcript_and_no_late_list_revives_it():
    tasks = after(*PARENT, leaves("s", by="a"), leaves("m"))
    for task in "bsm":
        tasks.shell_ended(task)
    assert [tasks.is_running(task) for task in "bsm"] == [True, False, True]
    assert not after(lists("s"), tasks=tasks).is_running("s")


@pytest.mark.parametrize(
    ("before", "by_call", "own"),
    [
        ([stops("a")], True, True),
        ([stops("a")], False, False),
        ([], True, False),
        ([leaves("s", by="a"), stops("a")], True, False),
    ],
)
def test_only_new_work_for_an_idle_agent_changes_its_owner(before, by_call, own):
    tasks = after(starts("a"), *before, own=False)
    assert after(starts("a"), tasks=tasks, by_call=by_call).get("a").own is own


def test_the_end_of_a_turn_writes_off_its_agents_and_keeps_its_shells():
    tasks = after(starts("a"), leaves("s"))
    tasks.end_turn()
    assert (tasks.unfinished(), tasks.get("a").unfinished, tasks.is_running("s")) == ([], False, True)


def test_at_the_limit_a_finished_task_is_forgotten_first(monkeypatch):
    monkeypatch.setattr(module, "MAX_TASKS", 2)
    tasks = after(leaves("a"), leaves("b"), reports("b"), leaves("c"))
    assert [bool(tasks.get(task)) for task in "abc"] == [True, False, True]
