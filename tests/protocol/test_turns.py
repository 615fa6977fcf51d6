import pytest

from wrapper.protocol import events as ev
from wrapper.protocol.summaries import cut_summary
from wrapper.protocol.turns import Denial, Turn, valid_traceparent

PARENT = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
ENDING = {"turn_id": "t", "origin": "api", "final_text": "Done.", "error": "", "background_tasks": []}


@pytest.mark.parametrize(
    ("state", "ended"), [("queued", False), ("running", False), ("complete", True), ("failed", True)]
)
def test_which_states_are_ends(state, ended):
    assert Turn(turn_id="t", state=state).ended is ended


def test_a_turn_is_completed_from_its_ending():
    told = {"state": "complete", "stop_reason": "end_turn", "usage": ev.Usage(1, 2, 3, 4), "cost_usd": 0.5}
    end = ev.TurnEnd(**ENDING, **told, time="noon", duration_ms=5, denials=[ev.DeniedCall("Bash", "c")])
    assert Turn(turn_id="t", text="Go.", started_at="dawn").ended_by(end) == Turn(
        **ENDING, **told, text="Go.", denials=[Denial("Bash", "c")], started_at="dawn", completed_at="noon"
    )


@pytest.mark.parametrize(("duration_ms", "started_at"), [(0, None), (5, "noon")])
def test_only_a_turn_that_ran_gets_a_start(duration_ms, started_at):
    end = ev.TurnEnd(**ENDING, state="failed", stop_reason="shutdown", time="noon", duration_ms=duration_ms)
    assert Turn(turn_id="t").ended_by(end).started_at == started_at


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        (f" {PARENT}\n", PARENT),
        (f"{PARENT}-later", PARENT),
        (PARENT.upper(), ""),
        (PARENT[:-1], ""),
        ("", ""),
    ],
)
def test_a_malformed_traceparent_is_ignored(given, kept):
    assert valid_traceparent(given) == kept


@pytest.mark.parametrize(("code", "how"), [(0, "exited with status 0"), (-9, "was killed by signal 9")])
def test_how_claude_ended(code, how):
    assert ev.ClaudeExit(exit_code=code, expected=False).how == how


@pytest.mark.parametrize(("length", "cut"), [(500, "x" * 500), (501, "x" * 499 + "…")], ids=["fits", "over"])
def test_a_summary_has_500_characters_at_most(length, cut):
    assert cut_summary("x" * length) == cut
