"""Every way for a turn or a request to end, and every timer. A number in a story is seconds of silence."""

import inspect

import msgspec
import pytest

from tests.session.machine.rig import BUSY, DIALOG, REST, SUBAGENT, Rig, closed, stop
from wrapper.claude import signals as sig
from wrapper.protocol.events import BackgroundTask
from wrapper.session.machine import messages as msg
from wrapper.session.machine.endings import ending
from wrapper.session.machine.over import over_at
from wrapper.transcript.parse.facts import Fact, Ruling

TYPED = [msg.Submit("t", "words")]
ENTERED = [*TYPED, msg.Entered()]
RUNNING = [*ENTERED, sig.Prompted(prompt_id="p"), BUSY]
LIMITED = [msg.Submit("t", "words", timeout=60), *RUNNING[1:]]
COMMAND = [msg.Submit("t", "/x", is_command=True), msg.Entered()]
WITH_ARGUMENT = [msg.Submit("t", "/x y", is_command=True), msg.Entered()]
ANSWERED = [*RUNNING, stop("p", "done"), closed("p")]
DELEGATED = [*RUNNING, sig.SubagentStarted(prompt_id="p", agent_id="a"), stop("p", "soon", SUBAGENT)]
REPORTED = [sig.SubagentStopped(agent_id="a"), sig.Prompted(prompt_id="n", notifies=frozenset("a"))]
IN_WORKFLOW = [
    *RUNNING,
    sig.ToolEnded(prompt_id="p", tool_use_id="u", left_running=("w", "workflow")),
    stop("p", "soon", (BackgroundTask("w", "workflow"),)),
    closed("p"),
]
# A first turn has ended, and its subagent wakes while a second one runs.
PAUSED = [*DELEGATED, closed("p"), *REPORTED, stop("n", "paused"), closed("n"), REST, 5]
WAKES = [msg.Entered(), sig.Prompted(prompt_id="q"), BUSY, sig.SubagentStarted(prompt_id="q", agent_id="a")]
BESIDE_AN_OLD_SUBAGENT = [*PAUSED, msg.Submit("later", "words", timeout=60), *WAKES]
FAILED = sig.ApiFailed(prompt_id="p", error="overloaded")
CRASH = [msg.Down(for_good=False), msg.Gone("crashed", "it died")]
SHUTDOWN = [msg.Down(for_good=True), msg.Gone("shutdown", "stopped")]
IN_PIECES = [
    Fact("working", "a", "p", message_id="m"),
    Fact("answered", "b", "p", message_id="m"),
    Fact("continued", "", "p"),
    Fact("answered", "c", "p", message_id="n"),
]
AT_LIMIT = [*RUNNING, FAILED, Fact("api_error", "", "p", limited_until=1), Fact("will_continue"), REST]
ASKED = [*RUNNING, msg.Request("r", sig.Asked(prompt_id="p", tool="Bash", input={})), DIALOG]
CLEARING = [msg.Submit("t", "words", fresh=True), msg.Entered()]
CLEARED = [*CLEARING, sig.SessionStarted(), BUSY, REST, Fact("output")]
WITH_IMAGE = [msg.Submit("t", "words", images=("1.png",))]
CHECKING = [msg.Submit("t", "words", schema="{}"), *ANSWERED[1:], REST]
WRONG, RIGHT = msg.Validated("t", "done", "no luck"), msg.Validated("t", "done", output={})


def tried_again(prompt_id):
    return [
        WRONG,
        msg.Entered(),
        sig.Prompted(prompt_id=prompt_id),
        BUSY,
        stop(prompt_id, "done"),
        closed(prompt_id),
        REST,
    ]


def notified(prompt_id):
    return sig.Prompted(prompt_id=prompt_id, notifies=frozenset("s"))


def left_running(kind, agent_id=""):
    return [
        msg.Submit("t", "words", lingers=msg.Linger(600, 30)),
        *RUNNING[1:],
        sig.ToolEnded(prompt_id="p", agent_id=agent_id, tool_use_id="u", left_running=("s", kind)),
        stop("p", "on", (BackgroundTask("s", "shell", "make"),)),
        closed("p"),
        REST,
    ]


# The story, and the turn's stop reason with its text or its error.
ENDINGS = {
    "an answer": ([*ANSWERED, REST], "end_turn", "done"),
    "a cancelled running turn": ([*RUNNING, msg.Cancel("t"), REST], "interrupted", "interrupted"),
    "a cancelled queued turn": (
        [msg.Down(for_good=False), *TYPED, msg.Cancel("t")],
        "cancelled",
        "was cancelled",
    ),
    "another turn's cancellation": ([*RUNNING, msg.Cancel("u"), *ANSWERED[-2:], REST], "end_turn", "done"),
    "a prompt in a new conversation": ([*CLEARED, 2, *ANSWERED[1:], REST], "end_turn", "done"),
    "no new conversation": ([*CLEARING, BUSY, REST, Fact("output")], "not_delivered", "new conversation"),
    "an interrupt before the new conversation's prompt": ([*CLEARED, msg.Interrupt()], "interrupted", ""),
    "a crash before the new conversation's prompt": ([*CLEARED, *CRASH], "crashed", "it died"),
    "a valid output": ([*CHECKING, 99, RIGHT], "end_turn", "done"),
    "a valid output at the last try": (
        [*CHECKING, *tried_again("q"), *tried_again("r"), RIGHT],
        "end_turn",
        "done",
    ),
    "no valid output": (
        [*CHECKING, *tried_again("q"), *tried_again("r"), WRONG],
        "invalid_output",
        "no luck",
    ),
    "a check that gives up": (
        [*CHECKING, msg.Validated("t", "done", "slow", is_hopeless=True)],
        "invalid_output",
        "slow",
    ),
    "an interrupt between two tries": ([*CHECKING, msg.Interrupt(), WRONG], "interrupted", ""),
    "a crash before the check": ([*CHECKING, *CRASH, RIGHT], "crashed", "it died"),
    "an attachment that is not taken": ([*WITH_IMAGE, msg.NotTaken("no image")], "blocked", "no image"),
    "an image that is dropped after Enter": (
        [*WITH_IMAGE, *ANSWERED[1:-1], REST, Fact("prompted", prompt_id="p"), closed("p")],
        "blocked",
        "attached image",
    ),
    "an answer with no Stop": (
        [*RUNNING, REST, Fact("answered", "read", "p", message_id="m")],
        "end_turn",
        "read",
    ),
    "a subagent's report": ([*DELEGATED, 99, *REPORTED, stop("n", "all"), REST], "end_turn", "all"),
    "a command": ([*COMMAND, BUSY, REST, Fact("output", "said")], "command", "said"),
    "an answer in several blocks and messages": (
        [*RUNNING, *IN_PIECES, stop("p", "c"), closed("p"), REST],
        "end_turn",
        "abc",
    ),
    "an answer whose continuation opens with a thought": (
        [*RUNNING, *IN_PIECES[:3], Fact("working", "", "p", message_id="n"), IN_PIECES[3], REST],
        "end_turn",
        "abc",
    ),
    "a pause": (
        [*RUNNING, Fact("paused", "so far", "p", message_id="m"), *ANSWERED[-2:], REST],
        "pause_turn",
        "so far",
    ),
    "a Stop hook that never passes": (
        [*RUNNING, stop("p", "x"), Fact("objected", "no", "p"), closed("p"), REST],
        "blocked",
        "no",
    ),
    "a Stop hook that ends the work": (
        [*RUNNING, stop("p", "x"), Fact("blocked", "no", "p"), closed("p"), REST],
        "blocked",
        "no",
    ),
    "a declined confirmation": ([*COMMAND, DIALOG, msg.DialogRead("Sure?", True), REST], "blocked", "Sure?"),
    "a dialog in place of an action": (
        [*WITH_ARGUMENT, DIALOG, msg.DialogRead("Pick"), REST],
        "blocked",
        "Pick",
    ),
    "a side question that the API refuses": (
        [
            msg.Submit("t", "/btw y", True),
            msg.Entered(),
            DIALOG,
            msg.DialogRead("/btw y\n  (API error: 400)"),
            REST,
        ],
        "api_error",
        "API error: 400",
    ),
    "a usage limit that claude goes on after": (
        [*AT_LIMIT, sig.Prompted(prompt_id="q"), BUSY, stop("q", "at last"), closed("q"), REST],
        "end_turn",
        "at last",
    ),
    "a usage limit": ([*AT_LIMIT, 1, Fact("will_not_continue")], "api_error", "overloaded"),
    "background work that is needed": ([*left_running("overrun"), 600], "timeout", "make"),
    "background work that is not": ([*left_running("shell"), 30], "end_turn", "on"),
    "a subagent's shell whose end nobody is told of": (
        [*left_running("shell", agent_id="a"), 9, Fact("task_ended", "s")],
        "end_turn",
        "on",
    ),
    "a late notice, between two notifications that are answered together": (
        [notified("m"), BUSY, Fact("notice", "A hook blocked"), notified("n"), stop("n", "both"), REST],
        "end_turn",
        "both",
    ),
    "a prompt whose hooks are lost": (
        [*ENTERED, Fact("prompted", "", "p"), BUSY, 99, Fact("answered", "x", "p", message_id="m"), REST],
        "end_turn",
        "x",
    ),
    "a refused prompt, with a steer behind it": (
        [*RUNNING, msg.Steer("s"), Fact("blocked", "no"), REST],
        "blocked",
        "no",
    ),
    "a refused prompt, and a steer just after that": (
        [*RUNNING, Fact("blocked", "no"), msg.Steer("s"), REST],
        "blocked",
        "no",
    ),
    "a command that exits": ([*COMMAND, msg.Down(True), msg.Gone("quit")], "command", ""),
    "a command that ccw refuses": ([*COMMAND, msg.Down(False), msg.Gone("blocked", "no")], "blocked", "no"),
    "an API error": ([*RUNNING, FAILED, REST], "api_error", "overloaded"),
    "an API error after an answer": ([*RUNNING, stop("p", "x"), FAILED, REST], "api_error", "overl"),
    "an API error with no hook": ([*RUNNING, REST, Fact("api_error", "500", "p")], "api_error", "500"),
    "a hook's refusal": ([*RUNNING, REST, Fact("blocked", "no")], "blocked", "no"),
    "claude's own refusal": ([*RUNNING, REST, Fact("output", "no")], "blocked", "no"),
    "an interrupt": ([*RUNNING, msg.Interrupt(), REST], "interrupted", "was interrupted"),
    "an interrupt before Enter": ([*TYPED, msg.Interrupt()], "interrupted", "was interrupted"),
    "an interrupt that comes too late": (
        [*RUNNING, stop("p", "x"), REST, msg.Interrupt()],
        "end_turn",
        "x",
    ),
    "a person's Escape": ([*RUNNING, REST], "interrupted", "without an answer"),
    "a person's Escape after a Stop": (
        [*RUNNING, stop("p", "draft"), REST, Fact("interrupted", "", "p")],
        "interrupted",
        "without an answer",
    ),
    "a timeout": ([*LIMITED, 61, REST], "timeout", "timeoutSeconds"),
    "a timeout while a subagent runs": ([*LIMITED, *DELEGATED[-2:], 61, REST], "timeout", "timeoutS"),
    "a timeout in a new conversation": (
        [msg.Submit("t", "words", timeout=60, fresh=True), *CLEARED[1:], 2, *RUNNING[1:], 59, REST],
        "timeout",
        "timeoutSeconds",
    ),
    "a cost cap": ([*RUNNING, msg.OverBudget(), REST], "budget", "cost cap"),
    "a command that fails": ([*COMMAND, BUSY, REST, Fact("command_failed", "no")], "blocked", "no"),
    "a hook that denies a call and stops claude": (
        [*RUNNING, Ruling("u", "deny", None), Fact("interrupted", "", "p"), REST],
        "blocked",
        "a hook denied",
    ),
    "an answer of which only an earlier message is on disk": (
        [*RUNNING, Fact("working", "Looking.", "p", message_id="m"), stop("p", "Found it."), REST],
        "end_turn",
        "Found it.",
    ),
    "a box that takes nothing": ([*TYPED, 21], "not_delivered", "input box"),
    "a prompt that is not confirmed": ([*ENTERED, 21, *CRASH], "not_delivered", "did not confirm"),
    "an unknown command": ([*COMMAND, Fact("not_delivered", "Unknown")], "not_delivered", "Unknown"),
    "a crash": ([*RUNNING, *CRASH], "crashed", "it died"),
    "a crash after the answer": ([*ANSWERED, *CRASH], "end_turn", "done"),
    "a crash before the answer is on disk": (
        [*RUNNING, stop("p", "x"), *CRASH],
        "crashed",
        "it died",
    ),
    "a crash while a subagent runs": ([*DELEGATED, closed("p"), *CRASH], "crashed", "it died"),
    "a crash during an interrupt": (
        [*RUNNING, msg.Interrupt(), *CRASH],
        "interrupted",
        "interrupted",
    ),
    "a shutdown": ([*RUNNING, *SHUTDOWN], "shutdown", "stopped"),
    "a shutdown while queued": ([*CRASH, *TYPED, *SHUTDOWN], "shutdown", "stopped"),
    "a prompt after the end": ([*SHUTDOWN, *TYPED], "shutdown", "has ended"),
    "a claude that cannot be kept running, while queued": (
        [*CRASH, *TYPED, msg.Down(True), msg.Gone("crashed", "gave up")],
        "not_delivered",
        "gave up",
    ),
}

# The story, and the first effect that silence then has, with the seconds that it takes.
TIMERS = {
    "a dialog in a turn that asks nobody": (
        [msg.Submit("t", "words", asks_nobody=True), *RUNNING[1:], DIALOG],
        msg.PressEscape,
        10,
    ),
    "an image that is never pasted": (WITH_IMAGE, msg.End, 50),
    "two such images": ([msg.Submit("t", "words", images=("1.png", "2.png"))], msg.End, 80),
    "timeoutSeconds": (LIMITED, msg.PressEscape, 60),
    "needed background work": ([*left_running("overrun"), 301], msg.End, 299),
    "other background work": (left_running("shell"), msg.End, 30),
    "cancelling the wait for a usage limit": (AT_LIMIT, msg.PressEscape, 0.8),
    "an approval": ([*ASKED, 301], msg.Decide, 599),
    "an approval whose dialog has gone": ([*ASKED, BUSY], msg.Decide, 1.5),
    "a stall": (RUNNING, msg.Stalled, 300),
    "a stall, from the last progress": ([*RUNNING, 200, msg.Progress()], msg.Stalled, 300),
    "typing": (TYPED, msg.End, 20),
    "a prompt's receipt": (ENTERED, msg.Restart, 20),
    "a receipt, from when claude last rested": ([*ENTERED, BUSY, 100, REST], msg.Restart, 20),
    "a steer's receipt": (
        [*RUNNING, Fact("prompted", "", "p"), msg.Steer("s"), msg.Entered(), *ANSWERED[-2:], REST],
        msg.End,
        5,
    ),
    "the next Escape": ([*RUNNING, msg.Interrupt()], msg.PressEscape, 1),
    "an Escape that is ignored": ([*RUNNING, msg.Interrupt(), 14.5], msg.Restart, 0.5),
    "a command's dialog": ([*COMMAND, DIALOG], msg.PressEscape, 0.4),
    "a dialog in which a command works": (
        [*WITH_ARGUMENT, DIALOG, 1, msg.DialogDrawn()],
        msg.PressEscape,
        1.5,
    ),
    "a dialog that nobody answers": ([*RUNNING, DIALOG, 301], msg.PressEscape, 602),
    "the flush after an API error": ([*RUNNING, FAILED, REST], msg.End, 0.4),
    "an interrupted message that is not wound up": (
        [*RUNNING, IN_PIECES[0], msg.Interrupt(), REST],
        msg.End,
        1.8,
    ),
    "an interrupted message that is": (
        [*RUNNING, IN_PIECES[0], msg.Interrupt(), REST, Fact("interrupted", "", "p")],
        msg.End,
        0.4,
    ),
    "the flush after an interrupt": ([*RUNNING, msg.Interrupt(), REST], msg.End, 0.4),
    "an answer that is not on disk": ([*RUNNING, stop("p", "x"), REST], msg.End, 1.8),
    "a command whose output is not on disk": ([*COMMAND, BUSY, REST], msg.End, 1.8),
    "a command whose output is": ([*COMMAND, BUSY, REST, Fact("output", "ok")], msg.End, 0.4),
    "a rest with no Stop": ([*RUNNING, REST], msg.End, 1),
    "a rest while a subagent runs": ([*DELEGATED, closed("p"), REST], msg.End, 30),
    "a report that does not come": ([*DELEGATED, closed("p"), REPORTED[0], REST], msg.End, 1),
    "a status that stays silent": ([*ENTERED, sig.Prompted(prompt_id="p")], msg.End, 30),
    "the next prompt, with only an error that claude got over on disk": (
        [*RUNNING, Fact("api_error", "cut", "p"), stop("p", "x"), sig.Prompted(prompt_id="q")],
        msg.End,
        1.8,
    ),
    "the next prompt, with the answer not on disk": (
        [*RUNNING, stop("p", "x"), sig.Prompted(prompt_id="q")],
        msg.End,
        1.8,
    ),
}


def asking(agent_id=""):
    ids = {"prompt_id": "p", "agent_id": agent_id}
    call = sig.ToolStarted(tool_use_id="u", tool="Bash", **ids)
    return [*RUNNING, call, msg.Request("r", sig.Asked(tool="Bash", input={}, **ids)), DIALOG]


HUNG_UP = msg.Decide("r", "withdrawn", "claude")
# The story, and the decision on its request with who made it. None for a request that still waits.
REQUESTS = {
    "a caller's yes": ([*asking(), msg.Decide("r", "allow", "api")], ("allow", "api")),
    "a caller's no": ([*asking(), msg.Decide("r", "deny", "api")], ("deny", "api")),
    "a yes to another request": ([*asking(), msg.Decide("other", "allow", "api")], None),
    "silence": ([*asking(), 900], ("deny", "timeout")),
    "a person's yes": ([*asking(), msg.PersonTyped(), BUSY], ("allow", "terminal")),
    "a person's no": ([*asking(), msg.PersonTyped(), HUNG_UP], ("deny", "terminal")),
    "a hook's yes": ([*asking(), BUSY], ("allow", "hook")),
    "a hook's no": ([*asking(), BUSY, 1, Ruling("u", "deny", "hook")], ("deny", "hook")),
    "the end of its call": ([*asking(), sig.ToolEnded(prompt_id="p", tool_use_id="u")], ("allow", "hook")),
    "the end of another call": ([*asking(), sig.ToolEnded(prompt_id="p", tool_use_id="v")], None),
    "a status from before the request": ([*asking(), sig.Status("busy", age=1)], None),
    "a subagent's request, which has no dialog": ([*asking("a"), BUSY], None),
    "claude hangs up": ([*asking(), HUNG_UP], ("withdrawn", "claude")),
    "the end of its turn": ([*asking(), msg.Interrupt(), REST], ("withdrawn", "claude")),
    "a crash": ([*asking(), *CRASH], ("withdrawn", "claude")),
    "a crash, with a request of no turn's": (
        [*BESIDE_AN_OLD_SUBAGENT, *asking("a")[len(RUNNING) :], *CRASH],
        ("withdrawn", "claude"),
    ),
}


@pytest.mark.parametrize("name", REQUESTS)
def test_request(name):
    story, decided = REQUESTS[name]
    rig = Rig().play(story).wait(5)
    assert [(x.decision, x.by) for x in rig.all(msg.Decide)] == ([decided] if decided else [])
    assert len(rig.machine.approvals.waiting) == (not decided)


@pytest.mark.parametrize("name", ENDINGS)
def test_ending(name):
    story, stop_reason, said = ENDINGS[name]
    (end,) = Rig().play(story).wait(5).ends
    assert end.stop_reason == stop_reason
    if stop_reason in ("end_turn", "pause_turn", "command"):
        assert (end.final_text, end.error) == (said, "")
    else:
        assert said in end.error and bool(end.final_text) == (stop_reason == "invalid_output")


@pytest.mark.parametrize("name", TIMERS)
def test_timer(name):
    story, effect, seconds = TIMERS[name]
    rig = Rig().play(story)
    rig.effects.clear()

    def seen():
        return [type(seen) for seen in rig.effects if not isinstance(seen, msg.CatchUp)][:1]

    rig.wait(seconds - 0.1)
    assert seen() == []
    rig.wait(1.2 if seconds >= 30 else 0.3)
    assert seen() == [effect]


def state_of(value):
    if isinstance(value, dict):
        return {key: state_of(item) for key, item in value.items()}
    if isinstance(value, msgspec.Struct):
        return state_of(msgspec.structs.asdict(value))
    return state_of(vars(value)) if hasattr(value, "__dict__") else repr(value)


@pytest.mark.parametrize("name", ENDINGS)
def test_no_query_changes_the_machine(name):
    rig = Rig()
    machine = rig.machine
    for step in ENDINGS[name][0]:
        turn, before = rig.play([step]).machine.turn, state_of(machine)
        machine.next_tick(), machine.turn_of("p", ""), machine.turn_of("new", "a", True)
        parts = [machine, machine.approvals]
        if turn:
            turn.activity(), over_at(turn, machine.seen), ending(turn)
            parts += [turn, turn.work, turn.work.answer, turn.delivery, turn.abort, turn.steps]
        for part in parts:
            inspect.getmembers(part)  # reads every property
        assert state_of(machine) == before


def test_time_for_which_ccw_was_frozen_does_not_count_against_a_prompt():
    rig = Rig().play(ENTERED)
    rig.now += 20
    assert rig.send(msg.Tick()).play([*ANSWERED[2:], REST, 2]).results() == [("end_turn", "done")]


def test_a_steer_waits_for_the_prompt_of_a_new_conversation():
    rig = Rig().play(
        [*CLEARING, msg.Steer("more"), *CLEARED[2:], 2, *RUNNING[1:], Fact("prompted", prompt_id="p")]
    )
    assert rig.typed() == ["/clear", "words", "more"]


def test_an_answered_turn_does_not_time_out_while_an_earlier_turns_subagent_works():
    rig = Rig().play([*BESIDE_AN_OLD_SUBAGENT, stop("q", "B", SUBAGENT), closed("q"), 100])
    assert rig.results() == [("end_turn", "paused"), ("end_turn", "B")]


def test_a_running_subagent_holds_the_turn():
    assert Rig().play([*DELEGATED, closed("p"), 1000]).ends == []


@pytest.mark.parametrize("news", [BUSY, sig.ToolStarted(prompt_id="p", tool_use_id="u", tool="Bash")])
def test_a_look_at_the_transcript_is_void_after_any_sign_of_life(news):
    rig = Rig().play(RUNNING).send(stop("p", "draft"), closed("p"), REST, catch_up=False)
    assert rig.reading and rig.send(news, msg.CaughtUp(), catch_up=False).ends == []


def test_a_look_at_the_transcript_is_void_if_it_began_before_the_last_answer():
    rig = Rig().play(RUNNING).send(stop("p", "draft"), closed("p"), REST, catch_up=False)
    assert rig.reading and rig.send(stop("p", "final"), msg.CaughtUp(), catch_up=False).ends == []


def test_a_look_at_the_transcript_ends_nothing_once_claude_has_died():
    rig = Rig().play([*RUNNING, REST])
    rig.now += 1
    assert rig.send(msg.Tick(), catch_up=False).reading
    assert rig.send(CRASH[0], msg.CaughtUp(), CRASH[1]).results() == [("crashed", "")]


def test_silence_while_ccw_was_frozen_does_not_end_a_turn():
    rig = Rig().play([*RUNNING, REST])
    rig.now += 20
    assert rig.play([msg.Tick(), *ANSWERED[-2:], 2]).results() == [("end_turn", "done")]


@pytest.mark.parametrize(
    "stale", [msg.Validated("u", "done", output={}), msg.Validated("t", "draft", output={})]
)
def test_the_check_of_another_turn_or_answer_does_not_count(stale):
    assert Rig().play([*CHECKING, stale, 5]).ends == []


def test_a_subagent_holds_its_turn_while_an_earlier_turns_works_too():
    own = sig.SubagentStarted(prompt_id="q", agent_id="b")
    listed = (*SUBAGENT, BackgroundTask("b", "subagent"))
    rig = Rig().play([*PAUSED, msg.Submit("later", "words"), *WAKES])
    assert rig.play([own, stop("q", "soon", listed), closed("q"), 1000]).running == "later"
    assert (rig.machine.turn_of("q", "a"), rig.machine.turn_of("q", "b")) == ("", "later")


def test_a_subagent_that_wakes_between_turns_gets_a_turn():
    rig = Rig().play([*PAUSED, BUSY, WAKES[-1]])
    assert rig.effects[-1] == msg.Begin("0", "agent")


def test_a_workflow_holds_the_turn_and_only_a_restart_interrupts_it():
    rig = Rig().play([*IN_WORKFLOW, REST, 20])
    assert rig.ends == []
    assert rig.send(msg.Interrupt()).restart_wanted


def test_an_interrupt_stops_its_turns_subagents_and_spares_others_at_first():
    own = Rig().play([*DELEGATED, msg.Interrupt()])
    others = Rig().play([*BESIDE_AN_OLD_SUBAGENT, msg.Interrupt(), 3.5])
    assert [key.subagents for key in own.all(msg.PressEscape)] == [True]
    assert [key.subagents for key in others.all(msg.PressEscape)] == [False, False, False, True]


def test_queued_turns_begin_in_order():
    rig = Rig().play([*RUNNING, msg.Submit("u", "second"), msg.Submit("v", "third"), *ANSWERED[-2:], REST])
    assert rig.typed() == ["words", "second"]


def test_a_prompt_waits_behind_a_dialog_that_a_person_is_looking_at():
    rig = Rig().play([msg.Attended(True), DIALOG, *TYPED, 100])
    assert rig.typed() == []
    assert rig.send(REST).typed() == ["words"]


@pytest.mark.parametrize(
    ("then", "typed"),
    [([], ["more"]), ([msg.CancelSteer(msg.Steer("more"))], []), ([msg.Interrupt()], [])],
    ids=["kept", "taken back", "interrupted"],
)
@pytest.mark.parametrize("question", asking()[-2:], ids=["a request", "a dialog"])
def test_a_steer_waits_while_claude_asks(question, then, typed):
    rig = Rig().play([*RUNNING, Fact("prompted", "", "p"), question, msg.Steer("more"), 5])
    assert rig.typed() == ["words"]
    assert rig.play([*then, msg.Decide("r", "allow", "api"), BUSY]).typed() == ["words", *typed]
