"""A check passes on what a sound session gives, and names each departure from it."""

from unittest.mock import Mock

import pytest

from wrapper.base.errors import CcwError
from wrapper.claude import probes
from wrapper.doctor import checks, mod_checks

ENDING = {"subtype": probes.LAST_RECORD}
CALL = probes.shell("")["name"]
STEPS = [
    {"turn_id": "t", "stream_type": "thinking", "text": "A sum."},
    {"turn_id": "t", "stream_type": "tool_use", "tool": CALL},
    {"turn_id": "t", "stream_type": "tool_result", "tool": CALL, "content": "42"},
]


def trial_with(events):
    trial = Mock(events=lambda **fields: [event for event in events if fields.items() <= event.items()])
    trial.answer_to.return_value = {"turn_id": "t", "cost_usd": 0.5}
    return trial


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ([], "record ends a turn"),
        ([ENDING, {"stream_type": "raw", "parse_error": "odd"}], "1 lines were not understood: odd"),
        ([ENDING, {"action": "turn_start", "origin": "terminal"}], "1 turns began that nobody asked for"),
        ([ENDING, {"stream_type": "message_end", "turn_id": ""}], "belong to no turn"),
    ],
)
def test_the_transcript(events, cause):
    assert checks.transcript(trial_with([ENDING, {"action": "turn_start", "origin": "api"}]))
    with pytest.raises(CcwError, match=cause):
        checks.transcript(trial_with(events))


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        (STEPS[1:], "0 thinking events"),
        ([*STEPS, STEPS[1]], "2 tool_use events"),
        ([*STEPS[:2], STEPS[2] | {"content": "41"}], "the tool's result was '41'"),
    ],
)
def test_a_tools_events(events, cause):
    assert checks.tool(trial_with(STEPS))
    with pytest.raises(CcwError, match=cause):
        checks.tool(trial_with(events))


@pytest.mark.parametrize(
    ("name", "value", "error", "cause"),
    [
        ("cost_usd", 0.4, CcwError, "less than a turn's"),
        ("context_percent", None, CcwError, "no figure for its context"),
        ("mod", False, mod_checks.FeatureAbsent, "did not load ccw's mod"),
    ],
)
def test_the_cost(name, value, error, cause):
    trial = trial_with([])
    view = trial.client().describe()
    view.cost_usd = 0.5
    assert mod_checks.cost(trial)
    setattr(view, name, value)
    with pytest.raises(error, match=cause):
        mod_checks.cost(trial)
