"""Prompts that claude gives itself are background work."""

import json

import pytest

from tests.session.machine.rig import BUSY, REST, SUBAGENT, Rig, closed, stop
from wrapper.claude import signals as sig
from wrapper.claude.hooks import payloads
from wrapper.protocol.events import BackgroundTask
from wrapper.session.machine import messages as msg
from wrapper.session.machine.steps import BACK_TO_THE_TURN

WAKEUP = sig.Schedule("w", "Look again", recurs=False, description="at noon")
CRON = sig.Schedule("c", "Look again", recurs=True, description="hourly")
FIRES = sig.Prompted(prompt_id="s", text="Look again")
ANSWERS_IT = [stop("s", "the job's"), closed("s")]
REPORTS = [sig.SubagentStopped(agent_id="a"), sig.Prompted(prompt_id="n", notifies=frozenset("a"))]


def running(**options):
    return Rig().deliver(**options).send(sig.Prompted(prompt_id="p", text="words"), BUSY)


def stop_with(schedule, prompt_id="p", tasks=()):
    return sig.Stopped(prompt_id=prompt_id, text="set", tasks=tasks, schedules=(schedule,))


def waiting_for_a_subagent(schedule=WAKEUP, **options):
    started = sig.SubagentStarted(prompt_id="p", agent_id="a")
    return running(**options).send(started, stop_with(schedule, tasks=SUBAGENT), closed("p"))


def once(schedule):
    return running(lingers=msg.Linger(600, 30)).send(stop_with(schedule), closed("p"), REST)


def hook(**fields):
    return payloads.signal_of(payloads.parse(json.dumps(fields).encode()))


@pytest.mark.parametrize(
    "fires",
    [
        FIRES,
        sig.Prompted(prompt_id="s", text="as claude rewrote it"),
        sig.Prompted(prompt_id="s", is_scheduled=True),
    ],
)
def test_it_does_not_join_a_turn_that_waits_for_a_subagent(fires):
    rig = waiting_for_a_subagent().send(
        fires, msg.Request("r", sig.Asked(prompt_id="s", tool="Bash", input={}))
    )
    assert [approval.turn_id for approval in rig.all(msg.Approval)] == [""]
    assert rig.machine.turn_of("s", "") == ""
    rig.send(stop("s", "the job's", SUBAGENT), closed("s")).wait(60)
    assert rig.send(*REPORTS, stop("n", "all"), closed("n"), REST).results() == [("end_turn", "all")]


def test_its_request_is_not_declined_under_the_policy_of_the_open_turn():
    request = msg.Request("r", sig.Asked(prompt_id="s", tool="Bash", input={}))
    rig = waiting_for_a_subagent(asks_nobody=True).send(FIRES, request, sig.Status("dialog")).wait(30)
    assert rig.all(msg.PressEscape) == []
    assert [approval.id for approval in rig.machine.approvals.waiting] == ["r"]


def test_declining_its_dialog_spares_the_subagents_of_the_open_turn():
    rig = waiting_for_a_subagent().send(FIRES, sig.Status("dialog")).wait(904)
    assert {key.subagents for key in rig.all(msg.PressEscape)} == {False}


def test_a_long_prompt_is_known_although_the_list_has_cut_it():
    rig = waiting_for_a_subagent(sig.Schedule("w", "x" * 1000 + "… [+9 chars]", recurs=False))
    rig.send(msg.PersonTyped(), sig.Prompted(prompt_id="s", text="x" * 1009))
    assert rig.machine.turn_of("s", "") == ""


def test_a_persons_words_still_join_the_turn():
    rig = waiting_for_a_subagent().send(msg.PersonTyped(), sig.Prompted(prompt_id="q", text="and this"))
    assert rig.machine.turn_of("q", "") == "t"


def test_between_turns_it_is_claudes_turn_even_just_after_a_persons_enter():
    rig = running().send(stop_with(WAKEUP), closed("p"), REST, msg.PersonTyped(), FIRES)
    assert rig.effects[-1] == msg.Begin("0", "agent")


def test_a_turn_lists_what_it_scheduled_and_does_not_wait():
    (end,) = running().send(stop_with(WAKEUP), closed("p"), REST).ends
    assert end.tasks == (BackgroundTask("w", "wakeup", "at noon"),)


def test_it_is_no_receipt_for_a_prompt_that_was_entered_at_the_same_moment():
    rig = running().send(stop_with(CRON), closed("p"), REST, msg.Submit("u", "next"), msg.Entered(), FIRES)
    assert rig.machine.turn.awaits_receipt
    rig.send(
        BUSY, sig.Prompted(prompt_id="s", text="next"), *ANSWERS_IT, stop("q", "mine"), closed("q"), REST
    )
    assert rig.results() == [("end_turn", "set"), ("end_turn", "mine")]


def test_a_caller_can_send_the_very_words_that_are_scheduled():
    rig = running().send(
        stop_with(CRON), closed("p"), REST, msg.Submit("u", "Look again"), msg.Entered(), FIRES
    )
    assert rig.machine.turn_of("s", "") == "u"


def test_a_steer_waits_until_the_job_is_done():
    rig = waiting_for_a_subagent().send(FIRES, msg.Steer("more")).wait(5)
    assert rig.typed() == ["words"]
    assert rig.send(stop("s", "the job's", SUBAGENT), closed("s")).typed() == ["words", "more"]


def test_a_turn_whose_subagent_reports_during_the_job_asks_for_its_own_answer():
    report = sig.Prompted(prompt_id="s", notifies=frozenset("a"))
    rig = waiting_for_a_subagent().send(FIRES, REPORTS[0], report, *ANSWERS_IT, REST)
    assert rig.typed() == ["words", BACK_TO_THE_TURN]
    rig.send(
        msg.Entered(), sig.Prompted(prompt_id="q", text=BACK_TO_THE_TURN), stop("q", "mine"), closed("q")
    )
    assert rig.results() == [("end_turn", "mine")]


def test_a_report_in_the_middle_of_the_answer_to_the_jobs_subagent_makes_that_answer_the_turns():
    rig = waiting_for_a_subagent().send(FIRES, sig.SubagentStarted(prompt_id="s", agent_id="b"))
    rig.send(stop("s", "the job's", (*SUBAGENT, BackgroundTask("b", "subagent"))), closed("s"))
    rig.send(sig.SubagentStopped(agent_id="b"), sig.Prompted(prompt_id="m", notifies=frozenset("b")))
    rig.send(sig.ToolStarted(prompt_id="m", tool_use_id="u", tool="Bash", input={}))
    rig.send(REPORTS[0], sig.Prompted(prompt_id="m", notifies=frozenset("a"))).wait(5)
    assert rig.send(stop("m", "both"), closed("m"), REST).results() == [("end_turn", "both")]


def test_the_last_turn_of_a_session_waits_for_its_wakeup():
    rig = once(WAKEUP).wait(120)
    assert rig.ends == []
    assert rig.send(FIRES, BUSY, *ANSWERS_IT, REST).wait(2).results() == [("end_turn", "the job's")]


@pytest.mark.parametrize("fires", [FIRES, sig.Prompted(prompt_id="s", text="as claude rewrote it")])
def test_it_ends_at_once_if_the_api_fails_that_wakeup(fires):
    rig = once(WAKEUP).wait(60).send(fires, BUSY, sig.ApiFailed(prompt_id="s", error="down"), REST)
    assert [end.stop_reason for end in rig.wait(2).ends] == ["api_error"]


def test_it_also_waits_for_one_that_fell_due_before_any_stop_listed_it():
    call = sig.ToolEnded(prompt_id="p", tool_use_id="u", scheduled=WAKEUP, left_running=("u", "wakeup"))
    rig = running(lingers=msg.Linger(600, 30)).send(call, stop("p", "set"), closed("p"), REST)
    assert rig.send(FIRES, BUSY, *ANSWERS_IT, REST).wait(2).results() == [("end_turn", "the job's")]


def test_a_wakeup_that_is_too_far_off_fails_it():
    (end,) = once(WAKEUP).wait(601).ends
    assert end.stop_reason == "timeout"
    assert end.error == "background work ran past CCW_BACKGROUND_SECONDS, and is ended: at noon"


def test_a_cron_does_not_keep_it_open_for_ever():
    rig = once(CRON).wait(20).send(FIRES, BUSY, stop_with(CRON, "s"), closed("s"), REST).wait(11)
    assert [(end.stop_reason, end.tasks) for end in rig.ends] == [
        ("end_turn", (BackgroundTask("c", "cron", "hourly"),))
    ]


def test_a_stop_hook_lists_the_schedules_without_their_prompts():
    crons = [
        {"id": "w", "schedule": "0 0 * * *", "recurring": False, "prompt": "a", "next_fire_at": 86_400_000},
        {"id": "c", "schedule": "0 * * * *", "recurring": True, "prompt": "b", "next_fire_at": 1.5},
    ]
    assert hook(hook_event_name="Stop", session_crons=crons).background_work() == (
        BackgroundTask("w", "wakeup", "a wake-up at 1970-01-02T00:00:00.000Z"),
        BackgroundTask("c", "cron", "a prompt on the schedule 0 * * * *"),
    )


@pytest.mark.parametrize(
    ("tool", "response", "left_running"),
    [
        ("CronCreate", {"id": "c", "recurring": True}, ("c", "cron")),
        ("CronCreate", {"id": "c", "recurring": False}, ("c", "wakeup")),
        ("ScheduleWakeup", {"scheduledFor": 60_000}, ("u", "wakeup")),
        ("ScheduleWakeup", {"scheduledFor": 0}, None),
    ],
)
def test_the_call_that_sets_a_schedule_leaves_a_task(tool, response, left_running):
    call = {"tool_name": tool, "tool_use_id": "u", "tool_input": {"prompt": "a"}, "tool_response": response}
    assert hook(hook_event_name="PostToolUse", **call).left_running == left_running


def test_a_schedule_is_known_from_its_call_when_no_stop_has_listed_it():
    call = sig.ToolEnded(prompt_id="p", tool_use_id="u", scheduled=WAKEUP)
    rig = running().send(
        call, sig.SubagentStarted(prompt_id="p", agent_id="a"), stop("p", "", SUBAGENT), FIRES
    )
    assert rig.machine.turn_of("s", "") == ""


def test_a_release_that_marks_a_scheduled_prompt_is_believed():
    marked = hook(hook_event_name="UserPromptSubmit", prompt_id="s", prompt="words", source="loop_wakeup")
    assert Rig().deliver().send(marked).machine.turn_of("s", "") == ""
