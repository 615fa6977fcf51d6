import msgspec

from tests.client.support import ending
from wrapper.protocol import events as ev
from wrapper.sinks.metrics import Metrics


def series(prefix, *events):
    """Those that are not 0, by the rest of their name."""
    metrics = Metrics({})
    metrics.count(events)
    lines = (
        line.rpartition(" ") for line in metrics.render().decode().splitlines() if line.startswith(prefix)
    )
    return {name.removeprefix(prefix): float(value) for name, _, value in lines if float(value)}


def test_turns_by_result():
    failed = ending(2, state="failed", stop_reason="interrupted", error="stopped")
    assert series("ccw_turns_total", ending(1), failed) == {
        '{result="complete"}': 1,
        '{result="interrupted"}': 1,
    }


def test_tokens_by_kind():
    assert series("ccw_tokens_total", ending(1, usage=ev.Usage(1, 2, 3, 4))) == {
        '{kind="input_tokens"}': 1,
        '{kind="output_tokens"}': 2,
        '{kind="cache_creation_input_tokens"}': 3,
        '{kind="cache_read_input_tokens"}': 4,
    }


def test_a_duration_is_in_every_bucket_from_its_own_up():
    half_an_hour = msgspec.structs.replace(ending(1), duration_ms=1_800_000)
    buckets = {f'bucket{{le="{edge}"}}': 1 for edge in ("1800.0", "3600.0", "+Inf")}
    assert series("ccw_turn_duration_seconds_", half_an_hour) == buckets | {"count": 1, "sum": 1800}


def test_only_an_unexpected_exit_is_a_restart():
    exits = [ev.ClaudeExit(exit_code=1, expected=expected) for expected in (True, False, False)]
    assert series("ccw_restarts_total", *exits) == {"": 2}


def test_runs_of_the_check_by_result():
    ids = {"turn_id": "t", "tool_use_id": "v", "attempt": 1, "duration_ms": 1, "text": ""}
    passed = ev.VerifyEnd(**ids, passed=True, exit_code=0)
    failed = ev.VerifyEnd(**ids, passed=False, exit_code=1)
    stopped = ev.VerifyEnd(**ids, passed=False)
    assert series("ccw_checks_total", passed, failed, failed, stopped) == {
        '{result="passed"}': 1,
        '{result="failed"}': 2,
        '{result="stopped"}': 1,
    }
