"""Every way for a turn to end, and every timer. A number in a story is that many seconds of silence."""

import pytest

from tests.session.rig import BUSY, DIALOG, REST, SUBAGENT, Rig, stop
from wrapper.claude import signals as sig
from wrapper.session import messages as msg

TYPED = [msg.Submit("t", "words")]
ENTERED = [*TYPED, msg.Entered()]
RUNNING = [*ENTERED, sig.Prompted(prompt_id="p"), BUSY]
LIMITED = [msg.Submit("t", "words", timeout=60), *RUNNING[1:]]
COMMAND = [msg.Submit("t", "/x", is_command=True), msg.Entered()]
ANSWERED = [*RUNNING, stop("p", "done"), sig.Recorded()]
DELEGATED = [*RUNNING, sig.SubagentStarted(prompt_id="p", agent_id="a"), stop("p", "soon", SUBAGENT)]
REPORTED = [sig.SubagentStopped(agent_id="a"), sig.Prompted(prompt_id="n", notifies=frozenset("a"))]
FAILED = sig.ApiFailed(prompt_id="p", error="overloaded")
CRASH = [msg.Down(for_good=False), msg.Buried("crashed", "it died")]
SHUTDOWN = [msg.Down(for_good=True), msg.Buried("shutdown", "stopped")]
SILENT = sig.Verdict()

# The story, how the transcript ends, and the turn's stop reason with its text or its error.
ENDINGS = {
    "an answer": ([*ANSWERED, REST], SILENT, "end_turn", "done"),
    "an answer with no Stop": ([*RUNNING, REST], sig.Verdict("answered", "read"), "end_turn", "read"),
    "a subagent's report": ([*DELEGATED, 99, *REPORTED, stop("n", "all"), REST], SILENT, "end_turn", "all"),
    "a command": ([*COMMAND, BUSY, REST], sig.Verdict("output", "said"), "command", "said"),
    "a command that exits": ([*COMMAND, msg.Down(True), msg.Buried("quit")], SILENT, "command", ""),
    "an API error": ([*RUNNING, FAILED, REST], SILENT, "api_error", "overloaded"),
    "an API error after an answer": ([*RUNNING, stop("p", "x"), FAILED, REST], SILENT, "api_error", "overl"),
    "an API error with no hook": ([*RUNNING, REST], sig.Verdict("api_error", "500"), "api_error", "500"),
    "a hook's refusal": ([*RUNNING, REST], sig.Verdict("blocked", "no"), "blocked", "no"),
    "claude's own refusal": ([*RUNNING, REST], sig.Verdict("output", "no"), "blocked", "no"),
    "an interrupt": ([*RUNNING, msg.Interrupt(), REST], SILENT, "interrupted", "was interrupted"),
    "an interrupt before Enter": ([*TYPED, msg.Interrupt()], SILENT, "interrupted", "was interrupted"),
    "an interrupt that comes too late": (
        [*RUNNING, stop("p", "x"), REST, msg.Interrupt()],
        SILENT,
        "end_turn",
        "x",
    ),
    "a person's Escape": ([*RUNNING, REST], SILENT, "interrupted", "without an answer"),
    "a person's Escape after a Stop": (
        [*RUNNING, stop("p", "draft"), REST],
        sig.Verdict("interrupted"),
        "interrupted",
        "without an answer",
    ),
    "a timeout": ([*LIMITED, 61, REST], SILENT, "timeout", "timeoutSeconds"),
    "a timeout while a subagent runs": ([*LIMITED, *DELEGATED[-2:], 61, REST], SILENT, "timeout", "timeoutS"),
    "a box that takes nothing": ([*TYPED, 21], SILENT, "not_delivered", "input box"),
    "a prompt that is not confirmed": ([*ENTERED, 21, *CRASH], SILENT, "not_delivered", "did not confirm"),
    "an unknown command": (COMMAND, sig.Verdict("not_delivered", "Unknown"), "not_delivered", "Unknown"),
    "a crash": ([*RUNNING, *CRASH], SILENT, "crashed", "it died"),
    "a crash after the answer": ([*ANSWERED, *CRASH], SILENT, "end_turn", "done"),
    "a crash before the answer is on disk": (
        [*RUNNING, stop("p", "x"), *CRASH],
        SILENT,
        "crashed",
        "it died",
    ),
    "a crash while a subagent runs": ([*DELEGATED, sig.Recorded(), *CRASH], SILENT, "crashed", "it died"),
    "a crash during an interrupt": (
        [*RUNNING, msg.Interrupt(), *CRASH],
        SILENT,
        "interrupted",
        "interrupted",
    ),
    "a shutdown": ([*RUNNING, *SHUTDOWN], SILENT, "shutdown", "stopped"),
    "a shutdown while queued": ([*CRASH, *TYPED, *SHUTDOWN], SILENT, "shutdown", "stopped"),
    "a prompt after the end": ([*SHUTDOWN, *TYPED], SILENT, "shutdown", "has ended"),
    "a claude that cannot be kept running, while queued": (
        [*CRASH, *TYPED, msg.Down(True), msg.Buried("crashed", "gave up")],
        SILENT,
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
    "a rest while a subagent runs": ([*DELEGATED, sig.Recorded(), REST], msg.End, 30),
    "a report that does not come": ([*DELEGATED, sig.Recorded(), REPORTED[0], REST], msg.End, 1),
    "a status that stays silent": ([*ENTERED, sig.Prompted(prompt_id="p")], msg.End, 30),
    "the next prompt, with the answer not on disk": (
        [*RUNNING, stop("p", "x"), sig.Prompted(prompt_id="q")],
        msg.End,
        0.4,
    ),
}


@pytest.mark.parametrize("name", ENDINGS)
def test_ending(name):
    story, verdict, stop_reason, said = ENDINGS[name]
    (end,) = Rig(verdict=verdict).play(story).wait(5).ends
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
        return [type(seen) for seen in rig.effects if not isinstance(seen, msg.Settle)][:1]

    rig.wait(seconds - 0.1)
    assert seen() == []
    rig.wait(1.2 if seconds >= 30 else 0.3)
    assert seen() == [effect]


def test_a_running_subagent_holds_the_turn():
    assert Rig().play([*DELEGATED, sig.Recorded(), 1000]).ends == []


@pytest.mark.parametrize("news", [BUSY, sig.ToolStarted(prompt_id="p", tool_use_id="u", tool="Bash")])
def test_a_look_at_the_transcript_is_void_after_any_sign_of_life(news):
    rig = Rig().play(RUNNING).send(stop("p", "draft"), sig.Recorded(), REST, settle=False)
    (order,) = rig.settles
    rig.settles.clear()
    assert rig.send(news, msg.Settled(order.ticket, SILENT)).ends == []
