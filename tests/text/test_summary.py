"""A turn as Markdown."""

from wrapper.protocol import events as ev
from wrapper.protocol.turns import Turn, Verification
from wrapper.text.summary import Calls, markdown

IDS = {"session_id": "s", "transcript_uuid": "u", "ts": "", "turn_id": "t"}


def ran(key, command, *, fails):
    call = {"tool": "Bash", "tool_use_id": key}
    return [
        ev.ToolUse(**IDS, **call, input={}, summary=command),
        ev.ToolResult(**IDS, **call, is_error=fails, content="red", attachments=[]),
    ]


def summary(events, verification=None, **fields):
    turn = Turn(
        turn_id="t", verification=verification, **{"state": "complete", "stop_reason": "end_turn"} | fields
    )
    return markdown(turn, "An answer.", Calls.of(events), "a.py | 2 +-")


def test_it_leads_with_the_checks_result_and_the_change():
    started = ev.VerifyStart(turn_id="t", tool_use_id="v", command="make test", attempt=3)
    failed = Verification(False, 3, 2, "```\n1 failed\n")
    assert summary([started], failed, state="failed", stop_reason="unverified").split("\n\n")[:7] == [
        "\n## Claude Code: failed (`unverified`)",
        "**The check failed** at try 3, with status 2.",
        "0s · cost unknown",
        "### Check",
        "````text\n$ make test\n```\n1 failed\n````",
        "### Files changed",
        "```text\na.py | 2 +-\n```",
    ]


def test_a_red_run_on_the_way_to_a_green_one_is_left_out():
    events = [*ran("1", "make test", fails=True), *ran("2", "make lint", fails=True)]
    text = summary([*events, *ran("3", "make test", fails=False)])
    assert text.endswith("### Failed tools\n\n```text\nBash: make lint\n    red\n```\n")


def test_a_red_run_after_a_green_one_is_listed():
    assert "Failed tools" in summary([*ran("1", "make", fails=False), *ran("2", "make", fails=True)])


def test_a_check_that_passes_answers_for_failed_calls():
    assert "Failed tools" not in summary(ran("1", "pytest", fails=True), Verification(True, 1, 0, ""))


def test_a_refused_patch_is_told_ahead_of_the_files():
    turn = Turn(turn_id="t", state="complete", stop_reason="end_turn")
    assert markdown(turn, "", Calls(), "k | 1 +", "it holds a secret").split("\n\n")[2:5] == [
        "> [!CAUTION]\n> No patch was written.",
        "```text\nit holds a secret\n```",
        "### Files changed",
    ]
