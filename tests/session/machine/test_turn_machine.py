"""The turn state machine, fed signals in every order."""

import random
from typing import get_args

import pytest

from tests.session.machine.rig import BUSY, DIALOG, REST, SUBAGENT, Rig, closed, stop
from tests.transcript.made import ROUNDS
from wrapper.claude import signals as sig
from wrapper.session.machine import messages as msg
from wrapper.transcript.parse.facts import Fact, Kind


def interleavings(*streams):
    """Every order in which sources can arrive that each keep their own order."""
    if not any(streams):
        yield []
    for index, stream in enumerate(streams):
        if stream:
            for rest in interleavings(*streams[:index], stream[1:], *streams[index + 1 :]):
                yield [stream[0], *rest]


STORIES = {
    "a normal Stop": ([sig.Prompted(prompt_id="p"), stop("p", "right")], [BUSY, REST]),
    "a blocked Stop": ([sig.Prompted(prompt_id="p"), stop("p", "draft"), stop("p", "right")], [BUSY, REST]),
    "a subagent": (
        [
            sig.Prompted(prompt_id="p"),
            sig.SubagentStarted(prompt_id="p", agent_id="a"),
            stop("p", "interim", SUBAGENT),
            sig.SubagentStopped(prompt_id="p", agent_id="a"),
            sig.Prompted(prompt_id="n", notifies=frozenset("a")),
            stop("n", "right"),
        ],
        [BUSY, REST, BUSY, REST],
    ),
    "a subagent that ends before the first Stop": (
        [
            sig.Prompted(prompt_id="p"),
            sig.SubagentStarted(prompt_id="p", agent_id="a"),
            sig.SubagentStopped(prompt_id="p", agent_id="a"),
            stop("p", "interim"),
            sig.Prompted(prompt_id="n", notifies=frozenset("a")),
            stop("n", "right"),
        ],
        [BUSY, REST, BUSY, REST],
    ),
    "a late steer": (
        [sig.Prompted(prompt_id="p"), sig.Prompted(prompt_id="p"), stop("p", "interim"), stop("q", "right")],
        [BUSY, REST, BUSY, REST],
    ),
}


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize("story", STORIES)
def test_the_right_answer_in_every_order_of_arrival(story, recorded):
    hooks, statuses = STORIES[story]
    last_stops = {hook.prompt_id: hook for hook in hooks if isinstance(hook, sig.Stopped)}.values()
    records = [closed(hook.prompt_id) for hook in last_stops if recorded]
    tried = 0
    for order in interleavings(hooks, statuses, records):
        place = {id(message): index for index, message in enumerate(order)}
        # claude waits for a Stop's answer, so only what follows from it cannot come first.
        if place[id(REST)] < place[id(hooks[-1])] or any(
            place[id(record)] < place[id(hook)] for record, hook in zip(records, last_stops, strict=False)
        ):
            continue
        tried += 1
        assert Rig().deliver().send(*order).wait(5).results() == [("end_turn", "right")], order
    assert tried >= 3


def test_a_plain_turn_ends_with_no_wait():
    rig = Rig().deliver().send(sig.Prompted(prompt_id="p"), BUSY, stop("p", "done"), REST)
    assert rig.results() == []
    assert rig.send(closed("p")).results() == [("end_turn", "done")]


def test_a_rest_from_before_a_blocked_stop_ends_nothing():
    rig = Rig().deliver().send(sig.Prompted(prompt_id="p"), stop("p", "draft"))
    assert rig.send(sig.Status("rest", age=0.5), BUSY).wait(100).results() == []


def test_a_command_that_leaves_no_trace_in_the_status_is_confirmed_by_the_transcript():
    rig = Rig().deliver(is_command=True).send(Fact("output", "Unknown command")).wait(2)
    assert rig.results() == [("command", "Unknown command")]


def test_a_silent_status_alone_does_not_end_a_turn_at_once():
    rig = Rig().deliver().send(sig.Prompted(prompt_id="p"))
    assert rig.wait(20).results() == []
    assert rig.send(BUSY, stop("p", "slow"), REST).wait(2).results() == [("end_turn", "slow")]


def test_a_persons_next_prompt_ends_the_turn_before_it():
    rig = Rig().deliver().send(sig.Prompted(prompt_id="p"), BUSY, stop("p", "first"))
    rig.send(msg.PersonTyped(), sig.Prompted(prompt_id="q"))
    assert (rig.machine.turn_of("p", ""), rig.machine.turn_of("q", "")) == ("t", "")
    assert rig.send(closed("p")).results() == [("end_turn", "first")]
    assert rig.effects[-1] == msg.Begin("0", "terminal")
    assert (rig.machine.turn_of("p", ""), rig.machine.turn_of("q", "")) == ("", "0")


def test_a_claude_that_ignores_escape_is_restarted():
    rig = Rig().deliver().send(sig.Prompted(prompt_id="p"), BUSY, msg.Interrupt()).wait(60)
    assert isinstance(rig.effects[-1], msg.Restart)
    assert rig.send(msg.Down(False), msg.Gone("crashed")).results() == [("interrupted", "")]


def test_a_question_that_fires_no_hook_is_declined_unless_a_person_is_there():
    rig = Rig().deliver().send(sig.Prompted(prompt_id="p"), DIALOG, msg.Attended(True)).wait(2000)
    assert not [effect for effect in rig.effects if isinstance(effect, msg.PressEscape)]
    assert isinstance(rig.send(msg.Attended(False)).effects[-1], msg.PressEscape)


def test_a_steer_with_no_receipt_holds_the_turn_only_briefly():
    rig = (
        Rig()
        .deliver()
        .send(sig.Prompted(prompt_id="p"), BUSY, Fact("prompted", "", "p"), msg.Steer("more"), msg.Entered())
    )
    assert rig.send(stop("p", "done"), REST, closed("p")).wait(3).results() == []
    assert rig.wait(4).results() == [("end_turn", "done")]


def random_input(pick, number):
    ids = {"prompt_id": pick.choice(["p", "q", f"r{number}", ""]), "agent_id": pick.choice(["", "", "", "a"])}
    return pick.choice(
        [
            msg.Submit(f"t{number}", "words", pick.random() < 0.3, pick.choice([None, 0.5, 20])),
            msg.Submit(f"t{number}", "words", fresh=pick.random() < 0.5, schema=pick.choice(["", "{}"])),
            msg.Cancel(f"t{pick.randrange(number + 1)}"),
            *[msg.Entered(), REST, BUSY, sig.Prompted(**ids), sig.Stopped(text="x", **ids)] * 2,
            *[DIALOG, sig.Status("rest", age=3), closed("p"), msg.Progress(), msg.PersonTyped()],
            *[msg.Steer("s"), msg.Interrupt(), msg.Attended(pick.random() < 0.5), msg.Ready(), msg.Ready()],
            *[msg.Down(pick.random() < 0.1), msg.Gone(pick.choice(["crashed", "shutdown", "quit"]))],
            sig.Prompted(notifies=frozenset("a"), **ids),
            sig.Stopped(text="x", tasks=SUBAGENT, **ids),
            sig.ApiFailed(error="", **ids),
            sig.ToolStarted(tool_use_id="u", tool="Bash", **ids),
            sig.ToolEnded(tool_use_id="u", **ids),
            Fact(pick.choice(get_args(Kind)), prompt_id=ids["prompt_id"]),
            sig.ToolEnded(
                tool_use_id="u", left_running=(pick.choice("ab"), pick.choice(get_args(sig.TaskKind))), **ids
            ),
            msg.Request(f"a{number}", sig.Asked(tool="Bash", input={}, **ids)),
            sig.SessionStarted(**ids),
            *[kind(**ids) for kind in (sig.SubagentStarted, sig.SubagentStopped, sig.Compacting)],
        ]
    )


@pytest.mark.parametrize("block", range(4))
def test_every_turn_ends_exactly_once_whatever_arrives(block):
    for seed in range(block, 10 * ROUNDS, 4):
        pick = random.Random(seed)
        rig = Rig()
        for number in range(60):
            rig.send(random_input(pick, number), catch_up=pick.random() < 0.7)
            if pick.random() < 0.3:
                rig.check_answers(pick.choice(["", "wrong"]))
                rig.wait(pick.choice([0.05, 0.5, 2, 40]))
            assert rig.machine.turn_of(pick.choice(["p", "q", ""]), "") in ("", rig.running), seed
        # Once claude is at rest, or has been restarted on request, time alone must end every turn.
        for _ in range(4 * len(rig.owed) + 4):
            rig.check_answers("wrong").send(REST).wait(600)
            if rig.machine.phase != "up" or rig.restart_wanted:
                rig.send(msg.Down(False), msg.Gone("crashed"), msg.Ready())
        assert not rig.owed, seed


@pytest.mark.parametrize("order", ["ba", "ab"], ids=["the child stops first", "the parent stops first"])
def test_a_subagent_that_wakes_for_its_own_subagent_reports_only_once(order):
    """A second report that never comes would keep the turn open for whatever claude answers next."""

    def launched(child, by=""):
        ids = {"prompt_id": "p", "agent_id": by}
        left = sig.ToolEnded(tool_use_id=child, left_running=(child, "subagent"), **ids)
        return sig.SubagentStarted(prompt_id="p", agent_id=child), left

    rig = Rig().deliver().send(BUSY, sig.Prompted(prompt_id="p"), *launched("a"), *launched("b", by="a"))
    rig.send(*(sig.SubagentStopped(prompt_id="p", agent_id=agent) for agent in order))
    rig.send(*(kind(prompt_id="p", agent_id="a") for kind in (sig.SubagentStarted, sig.SubagentStopped)))
    rig.send(sig.Prompted(prompt_id="p", notifies=frozenset("a"), outcome="completed"))
    rig.send(stop("p", "no"), Fact("objected", "no", "p"), closed("p"), REST)
    assert rig.results() == [("blocked", "")]


def test_an_answer_that_runs_out_of_tokens_four_times_fails_and_is_kept():
    rig = Rig().deliver().send(sig.Prompted(prompt_id="p"), BUSY)
    for part in "abc":
        rig.send(Fact("answered", part, "p", message_id=part), Fact("continued", "", "p"))
    rig.send(Fact("answered", "d ", "p", message_id="d"), Fact("api_error", "too long", "p"))
    rig.send(sig.ApiFailed(prompt_id="p", error="too long"), REST).wait(1)
    assert rig.ends == [msg.End("t", "api_error", "abcd", "too long")]


def test_words_before_a_tool_call_are_no_answer_of_a_failed_turn():
    rig = (
        Rig()
        .deliver()
        .send(sig.Prompted(prompt_id="p"), BUSY, Fact("working", "Looking.", "p", message_id="m"))
    )
    rig.send(Fact("api_error", "down", "p"), sig.ApiFailed(prompt_id="p", error="down"), REST).wait(1)
    assert rig.results() == [("api_error", "")]
