"""Whose each piece of work is, what a turn is doing, and the rarer rules of Escape and of requests."""

import pytest

from tests.session.machine.rig import BUSY, DIALOG, REST, SUBAGENT, Rig, closed, stop
from tests.session.machine.test_tables import (
    ANSWERED,
    AT_LIMIT,
    BESIDE_AN_OLD_SUBAGENT,
    CLEARED,
    CLEARING,
    COMMAND,
    CRASH,
    DELEGATED,
    ENTERED,
    FAILED,
    HUNG_UP,
    IN_WORKFLOW,
    PAUSED,
    RUNNING,
    TYPED,
    asking,
    left_running,
    notified,
)
from wrapper.claude import signals as sig
from wrapper.protocol.events import BackgroundTask
from wrapper.session.machine import messages as msg
from wrapper.session.machine.turn_machine import Machine
from wrapper.transcript.parse.facts import Fact, Ruling

PROMPTED = Fact("prompted", "", "p")
LIMIT_HIT = [*RUNNING, FAILED, Fact("api_error", "", "p", limited_until=60)]
# An ended turn's shell has news, and claude answers it while the prompt of turn `u` is being typed.
OLD_NEWS = [*RUNNING, stop("p", "on", (BackgroundTask("s", "shell"),)), closed("p"), REST]
OLD_NEWS += [msg.Submit("u", "next"), notified("n"), BUSY]
QUEUED_BEHIND_IT = [*OLD_NEWS, msg.Entered(), sig.Prompted(prompt_id="n")]
SCHEDULED = sig.Stopped(prompt_id="p", text="", tasks=SUBAGENT, schedules=(sig.Schedule("c", "job", True),))


def call(name="u", tool="Bash", prompt_id="p", **more):
    return sig.ToolStarted(prompt_id=prompt_id, tool_use_id=name, tool=tool, **more)


# The story, a record's prompt id, agent id and whether it follows a steer, and that record's turn.
RECORDS = {
    "words that nobody is known to have sent": (
        [*DELEGATED, sig.Prompted(prompt_id="q")],
        ("q", "", False),
        "t",
    ),
    "a subagent that another turn's has started": (
        [
            *BESIDE_AN_OLD_SUBAGENT,
            call(prompt_id="q", agent_id="a", starts_agent=True),
            sig.SubagentStarted(prompt_id="q", agent_id="b"),
        ],
        ("q", "b", False),
        "",
    ),
    "news of an ended turn's shell": (OLD_NEWS, ("n", "", False), ""),
    "the same, after someone else's steer": (OLD_NEWS, ("n", "", True), ""),
    "the same, before the model sees the queued prompt": (QUEUED_BEHIND_IT, ("n", "", False), ""),
    "the same, once it does": (QUEUED_BEHIND_IT, ("n", "", True), "u"),
    "the rest of that round": ([*QUEUED_BEHIND_IT, Fact("steered", "", "n")], ("n", "", False), "u"),
    "a round that was shown only a notification": (
        [*OLD_NEWS, Fact("steered", "", "n")],
        ("n", "", False),
        "",
    ),
    "an ended turn's record": (OLD_NEWS, ("p", "", False), ""),
    "a command's, under the id of the turn before": ([*ANSWERED, REST, *COMMAND], ("p", "", False), "t"),
    "what a command turns into": ([*COMMAND, BUSY, sig.Prompted(prompt_id="p")], ("p", "", False), "t"),
    "a shell's news while a subagent runs": ([*DELEGATED, notified("n")], ("n", "", False), "t"),
    "a shell's news after the answer": ([*RUNNING, stop("p", ""), notified("n")], ("n", "", False), ""),
    "old news that is answered with the turn's": (
        [*OLD_NEWS[:-2], sig.Prompted(prompt_id="m", notifies=frozenset("x")), notified("n")],
        ("n", "", False),
        "u",
    ),
    "a prompt after a crash, under an old id": (
        [*OLD_NEWS, *CRASH, msg.Ready(), *ENTERED],
        ("n", "", False),
        "t",
    ),
    "a steer that claude takes up late, beside a schedule": (
        [
            *DELEGATED,
            PROMPTED,
            SCHEDULED,
            msg.Steer("more"),
            msg.Entered(),
            6,
            sig.Prompted(prompt_id="q", text="more"),
        ],
        ("q", "", False),
        "t",
    ),
    "a prompt that claude has trimmed, beside a schedule": (
        [
            *DELEGATED,
            SCHEDULED,
            msg.Steer("more\u200b"),
            msg.Entered(),
            sig.Prompted(prompt_id="q", text="more"),
        ],
        ("q", "", False),
        "t",
    ),
    "going on after a usage limit, beside a schedule": (
        [*RUNNING, SCHEDULED, *AT_LIMIT[len(RUNNING) :], sig.Prompted(prompt_id="q", text="go on")],
        ("q", "", False),
        "t",
    ),
}


@pytest.mark.parametrize("name", RECORDS)
def test_whose_a_record_is(name):
    story, record, turn_id = RECORDS[name]
    assert Rig().play(story).machine.turn_of(*record) == turn_id


ORIGINS = {
    "a person's prompt": ([msg.PersonTyped(), sig.Prompted(prompt_id="p")], ["terminal"]),
    "a prompt after a key that is not Enter": (
        [msg.PersonTyped(False), sig.Prompted(prompt_id="p")],
        ["agent"],
    ),
    "a prompt long after Enter": ([msg.PersonTyped(), 5, sig.Prompted(prompt_id="p")], ["agent"]),
    "a notification just after Enter": ([msg.PersonTyped(), notified("n")], ["agent"]),
    "two prompts after one Enter": (
        [msg.PersonTyped(), *ANSWERED[2:], REST, sig.Prompted(prompt_id="q")],
        ["terminal", "agent"],
    ),
    "a person's command": ([msg.PersonTyped(), BUSY], ["terminal"]),
    "a person's Enter that starts nothing": ([msg.PersonTyped(), REST], []),
    "a busy status alone": ([BUSY], []),
    "a compaction": ([sig.Compacting()], ["agent"]),
    "a round whose first hook is lost": ([*ANSWERED, REST, call(prompt_id="q")], ["api", "agent"]),
}


@pytest.mark.parametrize("name", ORIGINS)
def test_which_turns_begin(name):
    story, origins = ORIGINS[name]
    assert [begin.origin for begin in Rig().play(story).all(msg.Begin)] == origins


ACTIVITIES = [
    ([*ENTERED, notified("n")], "delivering"),
    (ENTERED, "delivering"),
    ([*CLEARING, BUSY], "delivering"),
    (RUNNING, "model"),
    ([*RUNNING, msg.Interrupt()], "interrupting"),
    ([*RUNNING, call("u", "Read"), call("v", "Bash"), call("w", "Grep", agent_id="a")], "tool: Bash"),
    ([*RUNNING, call(), sig.ToolEnded(prompt_id="p", tool_use_id="u")], "model"),
    ([*RUNNING, call(), stop("p", "")], "model"),
    (DELEGATED[:-1], "model"),
    (DELEGATED, "subagents: 1"),
    (left_running("shell"), "background: 1"),
    (left_running("shell")[:-3], "model"),
    ([*RUNNING, sig.Compacting(prompt_id="p")], "compacting"),
    ([*RUNNING, sig.Compacting(prompt_id="p"), sig.SessionStarted()], "model"),
    ([*RUNNING, sig.Compacting(prompt_id="p", agent_id="a")], "model"),
    ([*COMMAND, BUSY], "command"),
    ([*COMMAND, sig.SessionStarted()], "command"),
    ([*ENTERED, PROMPTED], "model"),
    ([*ENTERED, Fact("notice")], "delivering"),
]


@pytest.mark.parametrize(("story", "activity"), ACTIVITIES)
def test_what_a_turn_is_doing(story, activity):
    assert Rig().play(story).machine.turn.activity() == activity


# The story, and the turn's stop reason with its text or its error.
ENDINGS = {
    "an API error that claude got over": (
        [*RUNNING, Fact("api_error", "cut", "p"), stop("p", "done"), REST],
        ("end_turn", "done"),
    ),
    "an interrupt while a Stop hook runs": (
        [*RUNNING, stop("p", "draft"), msg.Interrupt(), REST],
        ("interrupted", "the turn was interrupted"),
    ),
    "an interrupt after a Stop that was overruled": (
        [*RUNNING, stop("p", "draft"), call(), REST],
        ("interrupted", "claude stopped without an answer"),
    ),
    "an interrupt of the wait for background work": (
        [*left_running("overrun"), msg.Interrupt()],
        ("interrupted", "the turn was interrupted"),
    ),
    "a refused prompt, with words queued behind it": (
        [*RUNNING, sig.Prompted(prompt_id="p"), Fact("blocked", "no"), REST],
        ("blocked", "no"),
    ),
    "a shutdown that gives no cause": (
        [*RUNNING, msg.Down(True), msg.Gone("shutdown")],
        ("shutdown", "shutdown"),
    ),
    "an objection that claude got over": (
        [*RUNNING, Fact("objected", "no", "p"), stop("p", "fixed"), REST],
        ("end_turn", "fixed"),
    ),
    "a person's command in the middle of the work": (
        [*RUNNING, stop("p", "done"), Fact("blocked", "no"), REST],
        ("end_turn", "done"),
    ),
    "two messages, of which only the last is the answer": (
        [
            *RUNNING,
            Fact("working", "Looking.", "p", message_id="m"),
            Fact("answered", "Found.", "p", message_id="n"),
            REST,
        ],
        ("end_turn", "Found."),
    ),
    "an API error with no words": (
        [*RUNNING, sig.ApiFailed(prompt_id="p", error=""), REST],
        ("api_error", "the API call failed"),
    ),
    "a subagent's work with no prompt": (
        [*PAUSED, BUSY, sig.SubagentStarted(agent_id="a"), sig.SubagentStopped(agent_id="a"), REST],
        ("end_turn", ""),
    ),
    "a command with arguments and no dialog": (
        [msg.Submit("t", "/x y", True), msg.Entered(), BUSY, REST, Fact("output", "ok")],
        ("command", "ok"),
    ),
    "a command that leaves only a hook": ([*COMMAND, sig.SessionStarted()], ("command", "")),
    "a person's key, and then an interrupt": (
        [*RUNNING, msg.PersonTyped(False), Fact("interrupted", "", "p"), REST],
        ("interrupted", "a person at the terminal stopped claude, or refused a call"),
    ),
    "a person's key, and then only silence": (
        [*RUNNING, msg.PersonTyped(False), REST],
        ("interrupted", "claude stopped without an answer"),
    ),
    "a late word of a failed attachment": ([*ANSWERED, msg.NotTaken("no"), REST], ("end_turn", "done")),
    "a second reason to abort": (
        [*RUNNING, msg.OverBudget(), msg.Interrupt(), REST],
        ("budget", "the turn reached a cost cap"),
    ),
    "an abort between two steps": (
        [*CLEARED, stop("", ""), msg.OverBudget()],
        ("budget", "the turn reached a cost cap"),
    ),
    "a prompt with no record, and a steer behind it": (
        [*RUNNING, msg.Steer("s"), REST],
        ("interrupted", "claude stopped without an answer"),
    ),
    "a refusal that follows the prompt's record": (
        [*RUNNING, PROMPTED, Fact("blocked", "no"), REST],
        ("blocked", "no"),
    ),
    "a restart for a dialog that stays": (
        [msg.Submit("t", "words", asks_nobody=True), *RUNNING[1:], DIALOG, 30, *CRASH],
        ("crashed", "it died"),
    ),
}


@pytest.mark.parametrize("name", ENDINGS)
def test_ending(name):
    story, ending = ENDINGS[name]
    end = Rig().play(story).wait(5).ends[-1]
    assert (end.stop_reason, end.error or end.final_text) == ending


STILL_OPEN = {
    "a prompt that has only left a notice": [*ENTERED, Fact("notice", "hm")],
    "words that claude has queued": [
        *RUNNING,
        PROMPTED,
        sig.Prompted(prompt_id="p"),
        Fact("notice"),
        stop("p", ""),
        sig.Prompted(prompt_id="q"),
    ],
    "a dialog, beside an earlier turn's subagent": [
        *BESIDE_AN_OLD_SUBAGENT,
        stop("q", "", SUBAGENT),
        closed("q"),
        DIALOG,
    ],
    "a command that claude has not confirmed": COMMAND,
    "a compaction that leaves no trace in the status": [*COMMAND, sig.Compacting()],
    "a wait at the usage limit that claude has not cancelled": AT_LIMIT,
}


@pytest.mark.parametrize("name", STILL_OPEN)
def test_what_keeps_a_turn_open(name):
    assert Rig().play(STILL_OPEN[name]).wait(10).running


AFTER_A_SUBAGENTS_FAILURE = [*DELEGATED, sig.ApiFailed(agent_id="a", error="")]
# The story, and how often Escape is pressed in the next 2.5 seconds.
ESCAPES = {
    "a turn that claude has left for the next": ([*RUNNING, msg.Interrupt(), sig.Prompted(prompt_id="q")], 1),
    "a usage limit with no wait": ([*LIMIT_HIT, REST], 1),
    "a wait that is not confirmed as cancelled": (AT_LIMIT, 2),
    "the limit's dialog, with a person there": ([*LIMIT_HIT, msg.Attended(True), DIALOG], 0),
    "a wait in a person's turn": ([msg.PersonTyped(), *AT_LIMIT[2:]], 0),
    "the same, once it is interrupted": ([msg.PersonTyped(), *AT_LIMIT[2:], msg.Interrupt()], 2),
    "a dialog just after a failure": ([*AFTER_A_SUBAGENTS_FAILURE, DIALOG], 2),
    "the same, if it is a request": ([*AFTER_A_SUBAGENTS_FAILURE, *asking()[-2:]], 0),
    "the same, once that is decided": (
        [*AFTER_A_SUBAGENTS_FAILURE, *asking()[-2:], 2, msg.Decide("r", "allow", "api")],
        0,
    ),
    "the same, before the request's hook": (
        [
            *AFTER_A_SUBAGENTS_FAILURE,
            sig.ToolStarted(prompt_id="p", tool_use_id="u", tool="Bash", input={}),
            DIALOG,
        ],
        0,
    ),
    "an interrupt before claude's receipt": ([*ENTERED, BUSY, msg.Interrupt()], 0),
    "a paused subagent": ([*left_running("shell", agent_id="a"), msg.Interrupt()], 1),
}


@pytest.mark.parametrize("name", ESCAPES)
def test_escape(name):
    story, presses = ESCAPES[name]
    assert len(Rig().play(story).wait(2.5).all(msg.PressEscape)) == presses


def test_a_turn_that_is_set_to_wait_says_until_when():
    rig = Rig()
    rig.machine = Machine(str, stall_seconds=300, approval_seconds=900, waits_for_limit=True)
    rig.play([REST, msg.Ready(), *LIMIT_HIT, Fact("will_continue"), REST, 100])
    assert rig.machine.turn.activity() == "usage_limit: until 1970-01-01T00:01:00Z"


def test_each_of_a_commands_dialogs_is_read_once_before_it_is_closed():
    rig = Rig().play([*COMMAND, DIALOG, 1.6, BUSY, DIALOG, 1.2])
    assert [key.read_dialog for key in rig.all(msg.PressEscape)] == [True, False, True]


def test_a_steer_does_not_wait_for_the_record_of_a_notification():
    assert Rig().play([*DELEGATED, notified("n"), msg.Steer("more")]).typed() == ["words", "more"]


def test_a_stall_is_reported_once():
    assert [round(stall.quiet_seconds) for stall in Rig().play([*RUNNING, 1000]).all(msg.Stalled)] == [300]


def test_a_prompt_that_is_interrupted_while_it_is_typed_presses_no_key():
    assert Rig().play([*TYPED, msg.Interrupt(), 5]).all(msg.PressEscape) == []


FORM = msg.Request("r", sig.Asked(prompt_id="p", tool="mcp__s", input={}, is_form=True))
DECISIONS = {
    "a hang-up, and then a rest": ([*asking(), HUNG_UP, DIALOG], [("withdrawn", "claude")]),
    "a key from before the dialog": (
        [*RUNNING, msg.PersonTyped(), *asking()[len(RUNNING) :], BUSY],
        [("allow", "hook")],
    ),
    "a hang-up of an unknown request": ([*asking(), msg.Decide("other", "withdrawn", "claude")], []),
    "a dialog that goes as claude dies": ([*asking(), CRASH[0], BUSY], []),
    "a hook that refuses and stops claude": (
        [*asking(), HUNG_UP, Ruling("u", "deny", None)],
        [("deny", "hook")],
    ),
    "a plain interrupt of the call": ([*asking(), Ruling("u", "deny", None)], []),
    "a person's key during an abort": (
        [*asking(), msg.Interrupt(), msg.PersonTyped(), HUNG_UP],
        [("withdrawn", "claude")],
    ),
    "a key long before the dialog goes": ([*asking(), msg.PersonTyped(), 2, BUSY], [("allow", "hook")]),
    "a dialog that comes back": ([*asking(), BUSY, DIALOG], []),
    "the end of a form's call": (
        [*RUNNING, call(tool="mcp__s__ask"), FORM, BUSY, sig.ToolEnded(tool_use_id="u")],
        [],
    ),
}


@pytest.mark.parametrize("name", DECISIONS)
def test_decision(name):
    story, decisions = DECISIONS[name]
    assert [(made.decision, made.by) for made in Rig().play(story).wait(5).all(msg.Decide)] == decisions


def test_each_request_is_matched_with_its_own_agents_call_of_the_same_input():
    calls = [
        call("one", input={"n": 1}),
        call("two", input={"n": 2}),
        call("other", agent_id="a", input={"n": 1}),
    ]
    calls.append(call("read", "Read", input={"n": 1}))
    requests = [msg.Request(name, sig.Asked(prompt_id="p", tool="Bash", input={"n": 1})) for name in "rs"]
    rig = Rig().play([*RUNNING, *calls, *requests])
    assert [approval.tool_use_id for approval in rig.all(msg.Approval)] == ["one", "two"]


@pytest.mark.parametrize(("then", "stops_agents"), [([], False), ([msg.Interrupt()], True)])
def test_at_a_usage_limit_only_an_abort_stops_the_subagents(then, stops_agents):
    rig = Rig().play([*DELEGATED, *AT_LIMIT[len(RUNNING) : -1], *then, 1])
    assert rig.all(msg.PressEscape)[0].subagents is stops_agents


def test_a_crash_does_not_fail_a_turn_that_claude_had_left_for_the_next():
    rig = Rig().play([*RUNNING, stop("p", "done"), sig.Prompted(prompt_id="q"), *CRASH])
    assert rig.results() == [("end_turn", "done"), ("crashed", "")]


@pytest.mark.parametrize(
    ("story", "shows"), [([*COMMAND, DIALOG], True), ([*RUNNING, DIALOG], False), (COMMAND, False)]
)
def test_only_a_commands_dialog_is_watched_for_changes(story, shows):
    assert Rig().play(story).machine.shows_command_dialog is shows


def test_a_workflow_is_not_restarted_to_close_a_dialog():
    assert not Rig().play([*IN_WORKFLOW, FAILED, DIALOG, 2]).restart_wanted


def test_an_abort_goes_on_counting_when_the_status_changes():
    assert Rig().play([*RUNNING, msg.Interrupt(), 10, BUSY, 6]).restart_wanted


@pytest.mark.parametrize(
    ("outcomes", "renews"),
    [(("running", "running"), False), (("running", "completed"), True), (("completed", "running"), True)],
)
def test_only_an_answer_to_more_than_ticks_renews_the_wait_for_background_work(outcomes, renews):
    news = [
        sig.Prompted(prompt_id=name, notifies=frozenset("x"), outcome=outcome)
        for name, outcome in zip("mn", outcomes, strict=True)
    ]
    still_running = (BackgroundTask("s", "shell"),)
    rig = Rig().play(
        [*left_running("shell"), 20, *news, BUSY, stop("n", "", still_running), closed("n"), REST, 15]
    )
    assert bool(rig.running) is renews
