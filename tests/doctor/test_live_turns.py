"""Each way in which a real model or a gateway can fall short has its own words."""

from unittest.mock import MagicMock

import pytest

from wrapper.base.errors import CcwError
from wrapper.claude.api_failures import cause
from wrapper.doctor.live import LiveTurns

SAID = {"turn_id": "t", "stream_type": "text", "role": "assistant"}
CALL = {"turn_id": "t", "stream_type": "tool_use", "summary": "ls"}
RESULT = {"turn_id": "t", "stream_type": "tool_result", "content": "note.txt"}


def trial_with(work, events=(SAID,), answer="Blue light.", pieces=("Blue ", "light."), **view):
    trial = MagicMock(work=work, events=lambda **fields: [e for e in events if fields.items() <= e.items()])
    end = {"turn_id": "t", "stop_reason": "end_turn", "final_text": answer}
    trial.end_of.return_value = trial.answer_to.return_value = end
    trial.live_words().__enter__.return_value = list(pieces)
    trial.client().describe().configure_mock(**{"mod": True, "cost_usd": 0.01, "model": "tiny"} | view)
    return trial


@pytest.mark.parametrize(
    ("check", "given", "words"),
    [
        ("answer", {"answer": ""}, "tiny gave an empty answer"),
        ("answer", {"events": []}, "transcript gave no event"),
        ("words", {"pieces": []}, "it may not stream"),
        ("words", {"pieces": ["Blue "]}, "do not join"),
        ("tool", {}, 'tiny called no tool.* It said "Blue light."'),
        ("tool", {"events": [SAID, CALL, RESULT]}, 'It ran "ls", and got "note.txt"'),
        ("cost", {"cost_usd": 0}, "it reported no tokens"),
    ],
)
def test_a_shortfall_is_named(tmp_path, check, given, words):
    turns = LiveTurns(trial_with(tmp_path, **given), "it")
    if check != "answer":
        turns.answer()
    with pytest.raises(CcwError, match=words):
        getattr(turns, check)()


@pytest.mark.parametrize(
    ("view", "words"), [({"mod": False}, "only the mod"), ({"cost_usd": 0.25}, r"\$0.25")]
)
def test_nothing_is_sent_without_a_cap_or_past_it(tmp_path, view, words):
    trial = trial_with(tmp_path, **view)
    with pytest.raises(CcwError, match=words):
        LiveTurns(trial, "it").answer()
    trial.client().submit.assert_not_called()


def test_a_turn_that_outlasts_its_time_is_interrupted(tmp_path):
    trial = trial_with(tmp_path)
    trial.end_of.side_effect = CcwError("too late")
    with pytest.raises(CcwError, match="too late"):
        LiveTurns(trial, "it").tool()
    trial.client().interrupt.assert_called_once()


@pytest.mark.parametrize(
    ("error", "words"),
    [
        ("Not logged in · Please run /login", "no login or key"),
        ("Please run /login · API Error: 401 No.", "refused your login or key"),
        ("API Error: 403 No.", "refused your login or key"),
        ("API Error: 400 No connected db.", "refused your login or key"),
        ("Credit balance is too low", "no credit"),
        ("There's an issue with the selected model (x). It may not exist", "does not offer that model"),
        ("API Error: Request rejected (429) · No.", "limiting your requests"),
        ("API Error: 500 Connection error. Check the api key.", "failed, or cannot reach its model"),
        ("API Error: 400 No.", "refused claude's request"),
        ("Prompt is too long", "context is too small"),
        ("API Error: Connection refused (ECONNREFUSED)", "cannot be reached"),
        ("API Error: Unable to connect to API (EPROTO)", "cannot be reached"),
        ("API Error: Invalid URL", "not a URL"),
        ("API Error: API returned an empty or malformed response (HTTP 200)", "as the Messages API does"),
        ("Something {new}", "the request to it failed"),
    ],
)
def test_the_cause_of_an_api_error(error, words):
    assert words in cause(error, "it")
