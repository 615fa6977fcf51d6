"""Whose a prompt is that brings the news of one task, or of several at once."""

import pytest

from wrapper.session.machine.ownership import joins_turn, source_of_news
from wrapper.session.machine.tasks import Task

STAGES = ["no_turn", "waiting", "command", "complete"]
IN_A_TURN = STAGES[1:]
OWN_AGENT, OTHER_AGENT = Task("subagent", own=True), Task("subagent", own=False)
OWN_SHELL, OTHER_SHELL = Task("shell", own=True), Task("shell", own=False)
UNKNOWN = None


def stages_joined(sources):
    return [stage for stage in STAGES if joins_turn(sources, stage)]


@pytest.mark.parametrize(
    ("tasks", "stages"),
    [
        ([OWN_AGENT], IN_A_TURN),
        ([Task("workflow", own=True)], IN_A_TURN),
        ([OWN_SHELL], ["waiting"]),
        ([UNKNOWN], ["waiting"]),
        ([OTHER_AGENT], []),
        ([OTHER_AGENT, OTHER_SHELL], []),
        ([OTHER_AGENT, OWN_AGENT], IN_A_TURN),
        ([OWN_AGENT, OWN_SHELL], IN_A_TURN),
        ([OWN_SHELL, OTHER_SHELL], ["waiting"]),
        ([OTHER_AGENT, UNKNOWN], ["waiting"]),
    ],
)
def test_news_is_the_turns_if_any_of_it_is(tasks, stages):
    assert stages_joined([source_of_news(task) for task in tasks]) == stages


@pytest.mark.parametrize(
    ("source", "stages"),
    [("words", ["waiting", "command"]), ("schedule", []), ("awaited_schedule", IN_A_TURN)],
)
def test_a_prompt_that_is_no_news(source, stages):
    assert stages_joined([source]) == stages
