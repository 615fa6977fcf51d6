"""A turn's result does not wait for the timer on which claude writes its transcript."""

from tests.support.agent import TOOLS_ALLOWED, until
from tests.support.mod import users_mod
from wrapper.scripted.script import call, script


def test_claude_has_written_the_whole_turn_once_the_mod_has_made_it_look_for_a_subagent(agent):
    code = """let turns = 0;
    on("turn.complete", ($, e, next) => (turns++, next(e)));
    on("session.messages", async ($, e, next) => {
        const found = await next(e);
        if (!e.agentId) return found;
        const transcript = await $.fs.read((await $.session.info()).transcriptPath);
        if (turns && transcript.split('"turn_duration"').length > turns) await $.fs.write("whole", "");
        return found;
    });"""
    agent.start(claude=[*TOOLS_ALLOWED, *users_mod(agent, code)])
    # On a busy machine claude can rest before it has made its last record, so it gets further turns.
    until(lambda: agent.ask("hello") and (agent.work / "whole").exists(), "a turn's last record")


def test_results_are_right_on_a_claude_that_writes_only_on_its_timer(agent):
    code = """on("session.messages", async ($, e, next) => {
        if (!e.agentId) return next(e);
        await $.fs.write("asked", "");
        throw new Error("not in this release");
    }).catch(() => ({ deny: "not in this release" }));"""
    agent.start(claude=[*TOOLS_ALLOWED, *users_mod(agent, code)])
    for answer in ("one", "two"):
        turn = agent.ask(script(call("Bash", command="true"), {"text": answer}))
        assert (turn["state"], turn["finalText"]) == ("complete", answer)
        assert agent.events(turn_id=turn["turnId"], stream_type="text")[-1]["text"] == answer
        assert turn["costUsd"] > 0
    until((agent.work / "asked").exists, "the mod's call")
