"""The checks of the cap, the live words and the shield each notice a claude that departs from them."""

import json
from contextlib import nullcontext
from unittest.mock import Mock

import pytest

from wrapper.base.errors import CcwError
from wrapper.claude.home import Home
from wrapper.doctor import mod_checks
from wrapper.doctor.checks import SECRET_NAME

SECRET = "meadowlark"
PLACEHOLDER = f"[REDACTED:{SECRET_NAME}:ab12]"
CONVERSATION = "11111111-2222-3333-4444-555555555555"


def capped(stop_reason="budget", requests=1, next_turn=None):
    trial = Mock()
    trial.model.sent = ["of an earlier check"]

    def end_of(_):
        trial.model.sent += ["dear"] * requests
        return {"stop_reason": stop_reason}

    trial.end_of = end_of
    trial.answer_to.side_effect = next_turn
    return trial


@pytest.mark.parametrize(
    ("departure", "cause"),
    [
        ({"stop_reason": "end_turn"}, "ended as `end_turn`"),
        ({"requests": 2}, "another request after the cap"),
        ({"next_turn": CcwError("the next turn failed")}, "the next turn failed"),
    ],
)
def test_the_cap(departure, cause):
    assert mod_checks.cap(capped())
    with pytest.raises(CcwError, match=cause):
        mod_checks.cap(capped(**departure))


def speaking(*pieces):
    trial = Mock(environ={SECRET_NAME: SECRET}, live_words=lambda: nullcontext(pieces))
    trial.answer_to.return_value = {"final_text": f"Live {PLACEHOLDER}"}
    return trial


@pytest.mark.parametrize(
    ("pieces", "cause"),
    [([f"Live {PLACEHOLDER}"], "did not arrive in pieces"), (["Live ", SECRET], "do not join")],
)
def test_the_live_words(pieces, cause):
    assert mod_checks.words(speaking("Live ", PLACEHOLDER))
    with pytest.raises(CcwError, match=cause):
        mod_checks.words(speaking(*pieces))


def shielding(work, seen=(PLACEHOLDER, PLACEHOLDER), restored=SECRET, recorded=PLACEHOLDER, is_ready=True):
    shielded = Mock(is_ready=lambda: is_ready, last_words=lambda: "this claude cannot shield")
    shielded.client().describe().session_id = CONVERSATION
    trial = Mock(work=work, environ={SECRET_NAME: SECRET, "HOME": str(work)})
    trial.beside.return_value = nullcontext(shielded)
    trial.model.requests = [{"messages": []}, {"messages": seen}]
    (work / "restored").write_text(f"{restored}\n")
    transcript = Home(trial.environ).transcript_for(work, CONVERSATION)
    transcript.parent.mkdir(parents=True, exist_ok=True)
    transcript.write_text(json.dumps({"text": recorded}))
    return trial


@pytest.mark.parametrize(
    ("departure", "error", "cause"),
    [
        ({"is_ready": False}, mod_checks.FeatureAbsent, "this claude cannot shield"),
        ({"seen": [PLACEHOLDER, PLACEHOLDER, SECRET]}, CcwError, "reached the model"),
        ({"seen": [PLACEHOLDER]}, CcwError, "have no placeholders"),
        ({"restored": PLACEHOLDER}, CcwError, "did not get the real value"),
        ({"recorded": SECRET}, CcwError, "is in claude's transcript"),
    ],
)
def test_the_shield(tmp_path, departure, error, cause):
    assert mod_checks.shield(shielding(tmp_path))
    with pytest.raises(error, match=cause):
        mod_checks.shield(shielding(tmp_path, **departure))


@pytest.mark.parametrize("check", mod_checks.CHECKS)
def test_without_the_mod_each_gives_the_last_cause_and_sends_nothing(check):
    trial = Mock()
    trial.client().describe().mod = False
    trial.events.return_value = [{"cause": "the mod is late"}, {"cause": "mods are off"}, {"cause": "other"}]
    with pytest.raises(mod_checks.FeatureAbsent, match="mods are off"):
        check(trial)
    trial.submit.assert_not_called()
