"""The judge finds each kind of wrong result, when one is planted in what ccw said about a real story."""

import dataclasses

import pytest

from tests.stories.judge import judge
from tests.stories.stage import Stage
from tests.stories.story import Prompt, Setup, Step, Story, Task
from tests.stories.teller import StoryModel


def step(number, block, ending="", launches=()):
    usage = {"input_tokens": 2**number, "output_tokens": 3**number}
    return Step(f"s0-r{number}", {"blocks": [block], "usage": usage}, ending, list(launches))


def answer(number):
    return step(number, {"text": f"s0-r{number} answers."}, "end_turn")


def two_turns():
    """The first has a subagent, and the second is plain."""
    call = {"tool": {"name": "Agent", "input": {"description": "s0-t1", "prompt": "Job s0-t1."}}}
    plans = {"s0-p1": [step(1, call, launches=["s0-t1"]), answer(2)], "s0-p2": [answer(5)]}
    prompts = [Prompt(name, f"Job {name}.", steps, False, 0, []) for name, steps in plans.items()]
    return Story(0, Setup(), prompts, {"s0-t1": Task("subagent", [answer(3)], reaction=[answer(4)])})


@pytest.fixture
def show(tmp_path):
    with StoryModel() as model:
        stage = Stage(tmp_path, model, Setup())
        try:
            return stage.play(two_turns())
        finally:
            stage.agent.close()


def find(events, **fields):
    return [event for event in events if event.items() >= fields.items()]


def first_end(events):
    return find(events, action="turn_end")[0]


def subagents_text(events):
    return find(events, text="s0-r3 answers.")[0]


def invent_a_turn(events):
    start, end = find(events, action="turn_start")[0], first_end(events)
    events += [event | {"turn_id": "made-up", "origin": "agent"} for event in (start, end)]


def move_to_the_next_turn(events):
    subagents_text(events)["turn_id"] = find(events, action="turn_end")[1]["turn_id"]


PLANTED = {
    "wrong text": lambda events: first_end(events).update(final_text="s0-r1 will report."),
    "wrong ending": lambda events: first_end(events).update(state="failed", stop_reason="interrupted"),
    "wrong usage": lambda events: first_end(events).update(usage=find(events, action="turn_end")[1]["usage"]),
    "lost or changed": lambda events: events.remove(subagents_text(events)),
    "doubled": lambda events: events.insert(events.index(text := subagents_text(events)), dict(text)),
    "tool result": lambda events: events.remove(find(events, stream_type="tool_result")[0]),
    "order": lambda events: events.append(events.pop(events.index(subagents_text(events)))),
    "invented turn": invent_a_turn,
    "left its turn": move_to_the_next_turn,
}


@pytest.mark.claude
def test_the_judge_passes_a_right_story_and_finds_each_planted_fault(show):
    assert judge(show) == []
    for kind, plant in PLANTED.items():
        events = [dict(event) for event in show.events]
        plant(events)
        for seq, event in enumerate(events, 1):
            event["seq"] = seq
        faults = judge(dataclasses.replace(show, events=events))
        assert kind in [fault.partition(":")[0] for fault in faults], faults
