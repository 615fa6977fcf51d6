"""Every way for a turn to end, and every timer. A number in a story is that many seconds of silence."""

import pytest

from tests.session.rig import BUSY, DIALOG, REST, SUBAGENT, Rig, closed, stop
from wrapper.claude import signals as sig
from wrapper.session import messages as msg
from wrapper.transcript.facts import Fact

TYPED = [msg.Submit("t", "words")]
ENTERED = [*TYPED, msg.Entered()]
RUNNING = [*ENTERED, sig.Prompted(prompt_id="p"), BUSY]
LIMITED = [msg.Submit("t", "words", timeout=60), *RUNNING[1:]]
COMMAND = [msg.Submit("t", "/x", is_command=True), msg.Entered()]
ANSWERED = [*RUNNING, stop("p", "done"), closed("p")]
DELEGATED = [*RUNNING, sig.SubagentStarted(prompt_id="p", agent_id="a"), stop("p", "soon", SUBAGENT)]
REPORTED = [sig.SubagentStopped(agent_id="a"), sig.Prompted(prompt_id="n", notifies=frozenset("a"))]
FAILED = sig.ApiFailed(prompt_id="p", error="overloaded")
CRASH = [msg.Down(for_good=False), msg.Gone("crashed", "it died")]
SHUTDOWN = [msg.Down(for_good=True), msg.Gone("shutdown", "stopped")]

# The story, and the turn's stop reason with its text or its error.
ENDINGS = {
    "an answer": ([*ANSWERED, REST], "end_turn", "done"),
    "an answer with no Stop": ([*RUNNING, REST, Fact("answered", "read", "p")], "end_turn", "read"),
    "a subagent's report": ([*DELEGATED, 99, *REPORTED, stop("n", "all"), REST], "end_turn", "all"),
    "a command": ([*COMMAND, BUSY, REST, Fact("output", "said")], "command", "said"),
    "a command that exits": ([*COMMAND, msg.Down(True), msg.Gone("quit")], "command", ""),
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
    "timeoutSeconds": (LIMITED, msg.PressEscape, 60),
    "a stall": (RUNNING, msg.Stalled, 300),
    "a stall, from the last progress": ([*RUNNING, 200, msg.Progress()], msg.Stalled, 300),
    "typing": (TYPED, msg.End, 20),
    "a prompt's receipt": (ENTERED, msg.Restart, 20),
    "a receipt, from when claude last rested": ([*ENTERED, BUSY, 100, REST], msg.Restart, 20),
    "a steer's receipt": ([*RUNNING, msg.Steer("s"), msg.Entered(), *ANSWERED[-2:], REST], msg.End, 5),
    "the next Escape": ([*RUNNING, msg.Interrupt()], msg.PressEscape, 1),
    "an Escape that is ignored": ([*RUNNING, msg.Interrupt(), 14.5], msg.Restart, 0.5),
    "a command's dialog": ([*COMMAND, DIALOG], msg.PressEscape, 0.4),
    "a dialog that nobody answers": ([*RUNNING, DIALOG, 301], msg.PressEscape, 602),
    "the flush after an API error": ([*RUNNING, FAILED, REST], msg.End, 0.4),
    "the flush after an interrupt": ([*RUNNING, msg.Interrupt(), REST], msg.End, 0.4),
    "an answer that is not on disk": ([*RUNNING, stop("p", "x"), REST], msg.End, 1),
    "a rest with no Stop": ([*RUNNING, REST], msg.End, 1),
    "a rest while a subagent runs": ([*DELEGATED, closed("p"), REST], msg.End, 30),
    "a report that does not come": ([*DELEGATED, closed("p"), REPORTED[0], REST], msg.End, 1),
    "a status that stays silent": ([*ENTERED, sig.Prompted(prompt_id="p")], msg.End, 30),
    "the next prompt, with the answer not on disk": (
        [*RUNNING, stop("p", "x"), sig.Prompted(prompt_id="q")],
        msg.End,
        0.4,
    ),
}


@pytest.mark.parametrize("name", ENDINGS)
def test_ending(name):
    story, stop_reason, said = ENDINGS[name]
    (end,) = Rig().play(story).wait(5).ends
    assert end.stop_reason == stop_reason
    if stop_reason in ("end_turn", "command"):
        assert (end.final_text, end.error) == (said, "")
    else:
        assert said in end.error and not end.final_text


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


def test_a_running_subagent_holds_the_turn():
    assert Rig().play([*DELEGATED, closed("p"), 1000]).ends == []


@pytest.mark.parametrize("news", [BUSY, sig.ToolStarted(prompt_id="p", tool_use_id="u", tool="Bash")])
def test_a_look_at_the_transcript_is_void_after_any_sign_of_life(news):
    rig = Rig().play(RUNNING).send(stop("p", "draft"), closed("p"), REST, catch_up=False)
    assert rig.reading and rig.send(news, msg.CaughtUp(), catch_up=False).ends == []
