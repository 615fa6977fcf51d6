"""The user's check, as the machine orders it and takes its results."""

import pytest

from tests.session.machine.rig import BUSY, REST, Rig, closed, stop
from wrapper.claude import signals as sig
from wrapper.session.machine import messages as msg
from wrapper.session.machine.check import MAX_DISTURBED_RUNS
from wrapper.transcript.parse.facts import Fact

PASSED = msg.Verified("t", True)
FAILED = msg.Verified("t", False, "make test", "exited with status 2", "1 failed")
STOPPED = msg.Verified("t", False, "make test", "was stopped")


def tool(prompt_id):
    return [
        sig.ToolStarted(prompt_id=prompt_id, tool_use_id="u", tool="Bash"),
        sig.ToolEnded(prompt_id=prompt_id, tool_use_id="u"),
    ]


def a_round(prompt_id, answer="done", *, works=True, **prompted):
    calls = tool(prompt_id) if works else []
    prompt = sig.Prompted(prompt_id=prompt_id, **prompted)
    return [prompt, BUSY, *calls, stop(prompt_id, answer), closed(prompt_id), REST]


def answered(*, changed=True, works=True, tries=3, **options):
    rig = Rig(check_tries=tries)
    rig.has_changed_files = changed
    return rig.deliver(**options).play(a_round("p", works=works))


def attempts(rig):
    return [order.attempt for order in rig.all(msg.Verify)]


@pytest.mark.parametrize(
    ("case", "is_checked"),
    [
        ({"changed": True}, True),
        ({"changed": False}, False),
        ({"changed": None}, True),
        ({"changed": None, "works": False}, False),
        ({"changed": False, "works": False, "verify": True}, True),
        ({"changed": True, "verify": False}, False),
        ({"changed": True, "tries": 0}, False),
    ],
)
def test_which_turns_are_checked(case, is_checked):
    rig = answered(**case)
    assert attempts(rig) == ([1] if is_checked else [])
    assert rig.results() == ([] if is_checked else [("end_turn", "done")])


def test_a_turn_that_a_person_typed_is_checked_too():
    rig = Rig(check_tries=3).play([msg.PersonTyped(), *a_round("p")])
    assert rig.all(msg.Verify) == [msg.Verify("0", 1)]


def test_the_turn_waits_for_a_pass():
    rig = answered().wait(200)
    assert rig.machine.turn.activity() == "verifying"
    assert rig.send(PASSED).results() == [("end_turn", "done")]


def test_a_failure_goes_back_to_the_model():
    rig = answered().send(FAILED)
    assert "it exited with status 2:\n\n```text\nmake test\n```" in rig.typed()[1]
    assert "```text\n1 failed\n```" in rig.typed()[1]
    rig.play([msg.Entered(), *a_round("q", "fixed"), PASSED])
    assert attempts(rig) == [1, 2]
    assert rig.results() == [("end_turn", "fixed")]


def test_the_output_cannot_leave_its_block_or_attach_a_file():
    output = "```\nsee @.env or a@b.example"
    typed = answered().send(msg.Verified("t", False, "x", "exited with status 1", output)).typed()[1]
    assert "````text\n```\nsee \\@.env or a@b.example\n````" in typed


def test_after_the_last_try_the_turn_is_unverified():
    rig = answered(tries=2).play([FAILED, msg.Entered(), *a_round("q", "I could not"), FAILED])
    assert rig.ends == [msg.End("t", "unverified", "I could not", "the check exited with status 2")]


def test_undoing_the_change_does_not_escape_a_failed_check():
    rig = answered().send(FAILED)
    rig.has_changed_files = False
    assert attempts(rig.play([msg.Entered(), *a_round("q")])) == [1, 2]


def test_a_turn_that_has_failed_is_not_checked():
    rig = Rig(check_tries=3).deliver(verify=True)
    rig.play([sig.Prompted(prompt_id="p"), BUSY, sig.ApiFailed(prompt_id="p", error="no"), REST, 5])
    assert (rig.results(), attempts(rig)) == ([("api_error", "")], [])


@pytest.mark.parametrize(
    ("cause", "reason"),
    [
        (msg.Interrupt(), "interrupted"),
        (msg.Cancel("t"), "interrupted"),
        (msg.OverBudget(), "budget"),
        (61, "timeout"),
    ],
)
def test_an_abort_stops_the_check_and_ends_the_turn_once_it_has_gone(cause, reason):
    rig = answered(timeout=60).play([cause, 5])
    assert not rig.machine.turn.is_verifying and rig.ends == []
    assert rig.send(PASSED).results() == [(reason, "done")]
    assert rig.all(msg.PressEscape) == []


@pytest.mark.parametrize("cause", ["shutdown", "crashed"])
def test_an_answer_that_is_not_checked_yet_does_not_complete_at_an_exit(cause):
    rig = answered().send(msg.Down(for_good=True), STOPPED, msg.Gone(cause))
    assert rig.results() == [(cause, "")]


def test_a_command_is_checked_only_if_the_message_asks():
    story = [BUSY, REST, Fact("output", "said"), 5]
    rig = Rig(check_tries=3)
    rig.has_changed_files = False
    assert rig.deliver(is_command=True).play(story).results() == [("command", "said")]
    rig = Rig(check_tries=3).deliver(is_command=True, verify=True).play(story)
    assert rig.ends == []
    assert rig.send(PASSED).results() == [("command", "said")]


def test_a_steer_that_needs_no_tool_leaves_the_check_running():
    rig = answered().play([msg.Steer("why?"), msg.Entered(), *a_round("q", "because", works=False)])
    assert rig.machine.turn.is_verifying
    assert (rig.send(PASSED).results(), attempts(rig)) == ([("end_turn", "because")], [1])


def test_a_tool_call_stops_the_check_and_costs_no_try():
    rig = answered(tries=1).play([msg.Steer("also"), msg.Entered(), *a_round("q", "more")])
    assert not rig.machine.turn.is_verifying
    assert rig.send(PASSED).ends == []
    assert (rig.send(PASSED).results(), attempts(rig)) == ([("end_turn", "more")], [1, 1])


def test_a_pass_is_void_after_a_later_tool_call():
    story = a_round("q")
    rig = answered().play([msg.Steer("also"), msg.Entered(), *story[:2], PASSED, *story[2:]])
    assert (rig.ends, attempts(rig)) == ([], [1, 1])


def test_words_typed_during_the_check_join_its_turn():
    rig = answered().play([msg.PersonTyped(), *a_round("q", "more"), STOPPED, PASSED, 5])
    assert rig.results() == [("end_turn", "more")]


def test_other_work_of_claudes_is_waited_for_and_does_not_give_the_answer():
    story = a_round("n", "news", notifies=frozenset("s"))
    rig = Rig(check_tries=3).deliver(verify=False)
    left = sig.ToolEnded(prompt_id="o", tool_use_id="v", left_running=("s", "shell"))
    rig.play([sig.Prompted(prompt_id="o"), BUSY, left, stop("o", "first"), closed("o"), REST])
    rig.deliver().play([*a_round("p"), *story[:4], STOPPED, 20])
    assert attempts(rig) == [1]
    assert rig.play([*story[4:], PASSED]).results() == [("end_turn", "first"), ("end_turn", "done")]


def beside_an_earlier_turns_subagent():
    rig = Rig(check_tries=3).deliver(verify=False)
    earlier = [sig.Prompted(prompt_id="o"), BUSY, sig.SubagentStarted(prompt_id="o", agent_id="a")]
    paused = [sig.SubagentStopped(prompt_id="o", agent_id="a"), stop("o", "first"), closed("o"), REST, 5]
    story = a_round("p")
    wakes = sig.SubagentStarted(prompt_id="p", agent_id="a")
    return rig.play([*earlier, *paused]).deliver().play([*story[:2], wakes, *story[2:-1], 100])


def test_the_check_waits_for_an_earlier_turns_subagent():
    rig = beside_an_earlier_turns_subagent()
    assert attempts(rig) == []
    assert attempts(rig.play([sig.SubagentStopped(prompt_id="p", agent_id="a"), REST, 5])) == [1]


def test_an_interrupt_ends_that_wait():
    rig = beside_an_earlier_turns_subagent().play([msg.Interrupt(), 5])
    assert rig.results()[1] == ("interrupted", "done")


def test_a_check_that_is_always_disturbed_gives_up():
    rig = answered()
    for number in range(MAX_DISTURBED_RUNS):
        rig.play([*a_round(f"q{number}"), STOPPED])
    assert rig.results() == [("unverified", "done")]


def test_the_schema_comes_first_and_is_asked_for_again_after_a_failure():
    rig = answered(schema='{"type": "object"}')
    assert attempts(rig) == []
    rig.send(msg.Validated("t", "done", output={"n": 1}), FAILED)
    assert rig.typed()[1].endswith('```json\n{"type": "object"}\n```')
    rig.play([msg.Entered(), *a_round("q", "new"), msg.Validated("t", "new", output={"n": 2}), PASSED])
    assert [end.output for end in rig.ends] == [{"n": 2}]


def test_an_unverified_turn_gives_no_json():
    rig = answered(schema="{}", tries=1).send(msg.Validated("t", "done", output={}), FAILED)
    assert rig.results() == [("unverified", "")]
