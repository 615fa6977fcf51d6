"""A turn as Markdown."""

import pytest
from msgspec.structs import replace

from tests.client.support import ending
from wrapper.protocol import events as ev
from wrapper.protocol.turns import Denial, Turn, Verification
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


def section(text, title):
    """The lines inside its code block."""
    return text.partition(f"### {title}\n\n```text\n")[2].partition("\n```")[0].splitlines()


@pytest.mark.parametrize(
    ("passed", "tries", "exit_code", "verdict", "shown"),
    [
        (True, 1, 0, "**The check passed** at the first try.", 5),
        (False, 2, 1, "**The check failed** at try 2, with status 1.", 40),
        (False, 1, None, "**The check did not finish** at the first try.", 40),
    ],
)
def test_a_check_shows_its_verdict_and_the_end_of_its_output(passed, tries, exit_code, verdict, shown):
    lines = [f"line {n}" for n in range(50)]
    text = summary([], Verification(passed, tries, exit_code, "\n".join(lines) + "\n\n"))
    assert text.split("\n\n")[1] == verdict
    assert section(text, "Check") == lines[-shown:]


def test_the_time_the_cost_and_the_tokens():
    usage = ev.Usage(1, 20, 300, 400)
    text = summary([replace(ending(1), duration_ms=42_000)], cost_usd=1.5, usage=usage)
    assert text.split("\n\n")[:2] == [
        "\n## Claude Code: complete (`end_turn`)",
        "42s · $1.50 · 701 tokens in, 20 out",
    ]
    assert "· $1.50\n" not in summary([], cost_usd=1.5, unknown_price=True)


def test_a_denied_call_is_a_warning_and_no_failure():
    text = summary(ran("1", "rm -r x", fails=True), denials=[Denial("Bash", "1"), Denial("Write", "unseen")])
    assert "> [!WARNING]\n> 2 tool calls were denied" in text
    assert (section(text, "Denied tools"), section(text, "Failed tools")) == (["Bash: rm -r x", "Write"], [])


def test_an_error_and_a_gap_in_the_transcript_are_told():
    text = summary([], state="failed", error="overloaded", transcript_gap="disk full")
    assert (section(text, "Error"), section(text, "Answer")) == (["overloaded"], ["An answer."])
    assert "> [!WARNING]\n> claude could not write its transcript (disk full)" in text


def test_only_without_a_repository_do_the_calls_say_what_changed():
    events = []
    for key, path in enumerate(["b.py", "a.py", "b.py"]):
        use, result = ran(str(key), path, fails=False)
        events += [use, replace(result, change=ev.FileChange(created=False))]
    calls = Calls.of([*events, *ran("9", "ls", fails=False)])
    assert section(markdown(Turn(turn_id="t"), "", calls, None), "Files changed") == ["b.py", "a.py"]
    assert markdown(Turn(turn_id="t"), "", calls, "").endswith("\n\nNo files were changed.\n")


@pytest.mark.parametrize(("files", "end"), [(100, ["f99"]), (101, ["f99", "… and 1 more"])])
def test_a_long_list_says_how_much_is_left_out(files, end):
    text = markdown(Turn(turn_id="t"), "", Calls(), "\n".join(f"f{n}" for n in range(files)))
    assert section(text, "Files changed")[99:] == end


def test_a_long_answer_is_cut_and_has_no_escapes():
    assert section(markdown(Turn(turn_id="t"), "x" * 30_001, Calls(), ""), "Answer") == [
        "x" * 30_000,
        "… cut here",
    ]
    assert "\x1b" not in markdown(Turn(turn_id="t"), "\x1b[2J", Calls(), "")
